"""What the command and the report say. Each section is a function that yields blocks."""
