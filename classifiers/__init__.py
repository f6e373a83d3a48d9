"""Five scikit-learn classifiers over `lpcore.learn`, and the model file that they share."""

from classifiers.art import CategoryART
from classifiers.gaussian import Gaussian
from classifiers.mlp import MLP
from classifiers.persistence import Saveable, State, load, save
from classifiers.pnn import PNN
from classifiers.rbf import RBF

__all__ = ["MLP", "PNN", "RBF", "CategoryART", "Gaussian", "Saveable", "State", "load", "save"]
