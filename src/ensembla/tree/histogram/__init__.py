"""Drivers of the histogram grower; `kernels/histogram/terms.py` explains its terms.

`bins.py` chooses cut points, `shards.py` holds rows, `planner.py` holds trees, and `growers.py`
runs a planner over one shard or many.
"""
