"""Synthesize people who have several rows: the people by the flat method, then their rows."""
