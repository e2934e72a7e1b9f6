"""The automatic ensemble: try varied members on shared folds, and combine those that help."""
