"""Results in, self-contained HTML out. Nothing is computed here."""
