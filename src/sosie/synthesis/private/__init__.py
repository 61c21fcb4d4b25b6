"""Differentially private synthesis. docs/private.md has the argument, to be read before any change.

Only `curator` holds real rows. From its noisy answers, `margins` finds each column's bins, `pairs`
fits made-up records to two-way tables, and `model` draws the synthetic rows from those records.
"""
