"""Five scikit-learn classifiers on lpcore's kernels, and the model file that they share."""

from classifiers.art import CategoryART
from classifiers.gaussian import Gaussian
from classifiers.mlp import MLP
from classifiers.pnn import PNN
from classifiers.rbf import RBF
from classifiers.storage import Saveable, State, load, save

__all__ = ["MLP", "PNN", "RBF", "CategoryART", "Gaussian", "Saveable", "State", "load", "save"]
