"""The largest problems accepted. Each limit is far above anything done by hand."""

FILE_BYTES = 500_000
POINTS = 100
QUERIES = 50
FEATURES = 10
CLASSES = 8
POOL = 400
ROUNDS = 50
MEMBERS = 50
STACKED_MEMBERS = 6
FOLDS = 20
DEPTH = 10
VOTERS = 201
BOOTSTRAP_ROWS = 1_000
KEY_PARTS = 30
NAME_LENGTH = 40
RULE_LENGTH = 200

# Digits before, and after, the point of a number in a file.
NUMBER_DIGITS = 20
# AdaBoost's fractions can double in length every round.
WEIGHT_DIGITS = 4_000
# Digits in the common denominator of the numbers that a line is fitted to or sought between.
LINE_DIGITS = 200
# Models fitted x points x features.
FITTING_WORK = 5_000
