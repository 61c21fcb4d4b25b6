"""Read, describe and write tables."""
