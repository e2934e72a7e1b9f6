"""The histogram grower, which serves gradient boosting and AdaBoost. Start with `terms.py`."""
