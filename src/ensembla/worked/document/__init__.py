"""The document that every format prints."""
