"""The command line: one file per command, and no learning logic."""
