"""Tables in which people have several rows: how they hang together, and whose each row is."""
