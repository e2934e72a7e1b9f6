"""One file per ensemble method."""
