"""Attacks on a release. They are handed tables, never what made them."""
