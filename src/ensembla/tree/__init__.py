"""The tree format, the drivers that grow and apply trees, and the single-tree estimators."""
