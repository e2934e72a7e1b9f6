"""Formulas shared by the estimators (on floats) and the worked solutions (on fractions)."""
