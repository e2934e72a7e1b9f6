"""An account of single predictions: by member, by column, and split by split."""
