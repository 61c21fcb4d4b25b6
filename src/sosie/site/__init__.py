"""A site where vetted researchers analyse a table that never leaves it."""
