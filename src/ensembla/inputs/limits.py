"""Sizes past which input is refused."""

MAX_CLASSES = 10_000
MAX_COLUMNS = 10_000_000
MAX_LEVELS = 1_000_000
MAX_ROWS = 1_000_000_000
