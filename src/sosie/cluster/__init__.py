"""Synthesize a table larger than memory, in random blocks, on Dask."""
