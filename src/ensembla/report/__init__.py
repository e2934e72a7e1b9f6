"""One offline HTML page on how good a model is, and why."""
