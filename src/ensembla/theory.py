"""What theory says about ensembles: majority votes, the bootstrap and AdaBoost's bound."""

from ensembla.rules.theory import (
    adaboost_error_bound,
    majority_error,
    out_of_bag_probability,
    voters_needed,
    wrong_voter_distribution,
)

__all__ = [
    "adaboost_error_bound",
    "majority_error",
    "out_of_bag_probability",
    "voters_needed",
    "wrong_voter_distribution",
]
