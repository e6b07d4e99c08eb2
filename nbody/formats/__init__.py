"""What `file` reads besides a plain table, and the units of a file."""
