"""Table files, in three steps.

``opening`` turns any supported file into a ``RawTable``: column names and batches of untouched
cells. ``training`` works out what each column holds, and ``matching`` reads the columns as a
fitted model expects them. ``writing`` saves predictions.
"""
