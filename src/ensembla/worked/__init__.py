"""Small ensemble problems, solved step by step in exact arithmetic."""
