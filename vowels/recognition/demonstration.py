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
from vowels.recognition.evaluation import Evaluation, evaluate

_RATE = 16_000
_VOWEL, _PAUSE = 3200, 1280  # samples. The table has no durations, so they carry no information here.
_BANDWIDTHS = (70, 90, 150, 200, 250)
_BACKGROUND_SNR = 40


def synthesize_corpus(folder: StrPath, speakers: int = 76) -> Path:
    """Write a recording for each of so many speakers, from all three groups, and return its token table."""
    with files("vowels").joinpath("data", "peterson_barney.csv").open("rb") as file:
        table = pd.read_csv(file)
    table = table[table["speaker"].isin(np.linspace(1, table["speaker"].max(), speakers).round())]
    ramp = np.minimum(1, np.arange(_VOWEL) / (0.02 * _RATE))
    tokens, random = [], np.random.default_rng(0)
    for speaker, rows in table.groupby("speaker"):
        measured = rows[["F1", "F2", "F3"]].to_numpy(float)
        # Higher formants were not measured. They are put where a uniform tube with the speaker's F3 has them.
        higher = np.maximum(measured[:, 2].mean() * 1.4, measured[:, 2:] + 300) * (1, 9 / 7)
        formants = np.hstack([measured, higher])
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


def demo(*, progress: Callable[[str, int, int], None] | None = None) -> Evaluation:
    """`evaluate`, in three folds, on 1,520 synthetic vowels with 76 real speakers' pitch and formants."""
    with TemporaryDirectory(prefix="vowels-demo-") as folder:
        return evaluate(synthesize_corpus(folder), folds=3, progress=progress)
