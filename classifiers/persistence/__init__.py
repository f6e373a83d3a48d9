"""Saving and loading models. docs/model-format.md describes the format."""

from classifiers.persistence.models import Saveable, load, save
from classifiers.persistence.state import MAX_CLASSES, State

__all__ = ["MAX_CLASSES", "Saveable", "State", "load", "save"]
