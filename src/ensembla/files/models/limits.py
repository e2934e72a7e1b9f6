"""Sizes past which a model is neither saved nor loaded."""

MAX_FILE_BYTES = 16 << 30
# Objects and containers, one inside another. An ensemble in an ensemble takes three levels.
MAX_NESTING = 100
# Objects, where one that is used in several places counts each time.
MAX_OBJECTS = 10_000_000

# A file unpacks to at most FREE_BYTES plus MAX_EXPANSION times its size, so a small one cannot
# exhaust the memory. `save` pads a file that would be too small for its content.
FREE_BYTES = 32 << 20
MAX_EXPANSION = 1_000
# What a byte of the JSON document counts for, since parsing multiplies it.
DOCUMENT_WEIGHT = 8
