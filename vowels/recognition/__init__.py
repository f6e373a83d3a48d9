"""The vowel recogniser: features, speaker adaptation and one Fusion, to train, save, use and score."""

from vowels.recognition.demonstration import demo
from vowels.recognition.evaluation import Evaluation, evaluate
from vowels.recognition.recognizer import Recognizer, predict, train

__all__ = ["Evaluation", "Recognizer", "demo", "evaluate", "predict", "train"]
