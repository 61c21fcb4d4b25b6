"""Make a table fit to release: synthesize it, then check it."""
