"""The whole job with no download: audio synthesised from Peterson and Barney's measurements."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

import lpcore
from lpcore.files import StrPath
from vowels.recognition.evaluation import evaluate
from vowels.recognition.extractors.acoustic import AudioFeatures
from vowels.recognition.members import MEMBERS
from vowels.recognition.recognizer import Recognizer
from vowels.recognition.results import Evaluation

_RATE = 16_000
_VOWEL = 3200  # samples. The table has no durations, so they carry no information here.
# Samples on each side. The vowels come in a fixed order, so their context must not reach their neighbours.
_PAUSE = 1600
_BANDWIDTHS = (70, 90, 150, 200, 250)  # hertz, of F1 to F5
_BACKGROUND_SNR = 40  # decibels
_RAMP = 0.02  # seconds at each end of a vowel
_COPIES = 6  # so many speakers need few, and the demonstration should be quick


def synthesize_corpus(folder: StrPath, speakers: int = 76) -> Path:
    """Write a recording for each of so many speakers, from all three groups, and return its token table."""
    with files("vowels").joinpath("data", "peterson_barney.csv").open("rb") as file:
        table = pd.read_csv(file)
    table = table[table["speaker"].isin(np.linspace(1, table["speaker"].max(), speakers).round())]
    ramp = np.minimum(1, np.arange(_VOWEL) / (_RAMP * _RATE))
    tokens, random = [], np.random.default_rng(0)
    for speaker, rows in table.groupby("speaker"):
        measured = rows[["F1", "F2", "F3"]].to_numpy(float)
        # F4 and F5 were not measured. In a uniform tube F3 : F4 : F5 is 5 : 7 : 9; but F4 keeps clear of F3.
        f4 = np.maximum(measured[:, 2].mean() * 7 / 5, measured[:, 2] + 300)
        formants = np.column_stack([measured, f4, f4 * 9 / 7])
        vowels = lpcore.synthesize_vowels(formants, _BANDWIDTHS, rows["F0"], rate=_RATE, length=_VOWEL)
        signal = np.pad(vowels * ramp * ramp[::-1], ((0, 0), (_PAUSE, _PAUSE))).ravel()
        name = f"speaker{speaker}.wav"
        soundfile.write(
            Path(folder, name), lpcore.add_noise(signal, _BACKGROUND_SNR, random_state=random), _RATE
        )
        starts = _PAUSE + np.arange(len(rows)) * (_VOWEL + 2 * _PAUSE)
        tokens.append(
            rows[["label", "speaker"]].assign(file=name, start=starts / _RATE, end=(starts + _VOWEL) / _RATE)
        )
    pd.concat(tokens).to_csv(path := Path(folder, "tokens.csv"), index=False)
    return path


def compile_members(*names: str) -> None:
    """Train and use a small recogniser of these members, which puts their kernels in the cache."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 12))).add_prefix("x")
    table = table.assign(label=np.arange(400) % 10, speaker=np.arange(400) // 100)
    Recognizer(members=[member for member in MEMBERS if member.name in names]).fit(table).predict(table)


def demo(*, progress: Callable[[str, int, int], None] | None = None) -> Evaluation:
    """`evaluate`, in three folds, on 1,520 synthetic vowels with 76 real speakers' pitch and formants.

    It does without the formant tracker, whose kernels would lengthen a first run by a third.

    Parameters
    ----------
    progress : callable, optional
        Called with "tokens" or "folds", how many are done, and how many there are.

    Returns
    -------
    Evaluation
    """
    with TemporaryDirectory(prefix="vowels-demo-") as folder:
        corpus = synthesize_corpus(folder)
        features = AudioFeatures(_COPIES, tracker=False, recipe=1)  # the far context would be mere silence
        return evaluate(corpus, folds=3, extractors=[features], progress=progress)
