"""What sosie's servers share: listening on a port, limits on calls, and durable SQLite files."""
