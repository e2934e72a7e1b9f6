"""AdaBoost.

`classifier.py` and `regressor.py` hold the estimators, over `base.py`. `rounds.py` is the loop,
which draws its members from `trees.py` (the histogram grower) or `models.py` (any other source).
"""
