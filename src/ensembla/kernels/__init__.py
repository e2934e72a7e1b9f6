"""Numba loops: arrays in, arrays out. They check no bounds; their callers do."""
