"""Exact tests for the few people whom a release exposes, whatever its averages are."""
