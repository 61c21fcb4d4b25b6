"""Find the rows of a table that are one person, since every privacy floor counts people.

`persons` asks the identifier columns first. Without one that repeats, `histories` looks for a table
in which most people have several rows, and `frequent` for single people with many rows.
`histories` takes candidate groups of rows from `groupings`, `patterns` and `panels`. It rates them
with `score`, against the baseline in `traits`, and rejects those that are `different_people`.
"""
