"""Make synthetic rows from real ones."""
