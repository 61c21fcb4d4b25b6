"""How true a synthetic table is to the real one."""
