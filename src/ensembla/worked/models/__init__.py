"""Models small enough to fit by hand, in exact arithmetic."""
