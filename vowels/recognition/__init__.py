"""The vowel recogniser: extractors of features, speaker adaptation and one Fusion."""

from vowels.recognition.commands import predict, train
from vowels.recognition.demonstration import demo
from vowels.recognition.evaluation import evaluate
from vowels.recognition.extractors.acoustic import AudioFeatures
from vowels.recognition.extractors.audio import AudioExtractor
from vowels.recognition.extractors.base import Examples, Extractor, Request
from vowels.recognition.extractors.encoder import EncoderFeatures
from vowels.recognition.extractors.tables import MeasuredFormants, TableFeatures
from vowels.recognition.members import MEMBERS, Member
from vowels.recognition.recognizer import Recognizer
from vowels.recognition.results import Evaluation

__all__ = [
    "MEMBERS",
    "AudioExtractor",
    "AudioFeatures",
    "EncoderFeatures",
    "Evaluation",
    "Examples",
    "Extractor",
    "MeasuredFormants",
    "Member",
    "Recognizer",
    "Request",
    "TableFeatures",
    "demo",
    "evaluate",
    "predict",
    "train",
]
