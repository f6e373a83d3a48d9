"""Decision fusion: combination rules, the search for weights, and an estimator that does both."""

from fusion.estimator import Fusion
from fusion.rules import linear, majority_vote, weighted_majority_vote
from fusion.search import search_weights
from lpcore.weights.result import WeightSearch

__all__ = ["Fusion", "WeightSearch", "linear", "majority_vote", "search_weights", "weighted_majority_vote"]
