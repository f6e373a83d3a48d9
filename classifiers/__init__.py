"""Five scikit-learn classifiers over `lpcore.learn`, a step from audio to them, and their model file."""

from classifiers.art import CategoryART
from classifiers.gaussian import Gaussian
from classifiers.lp_features import LPFeatures
from classifiers.mlp import MLP
from classifiers.persistence import Saveable, State, load, save
from classifiers.pnn import PNN
from classifiers.rbf import RBF

__all__ = ["MLP", "PNN", "RBF", "CategoryART", "Gaussian", "LPFeatures", "Saveable", "State", "load", "save"]
