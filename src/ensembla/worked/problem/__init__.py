"""Reading and checking problem files."""
