"""What depends on the operating system: access rights, stopping, and temporary folders."""
