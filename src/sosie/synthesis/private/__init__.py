"""The private method. `curator` alone holds the rows, and docs/private.md has the argument."""
