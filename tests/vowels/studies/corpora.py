"""Corpora for the studies to run on."""

import string
from itertools import cycle, product

import numpy as np
import pandas as pd
import soundfile

from lpcore import synthesize_vowels

FORMANTS = {"iy": (300, 2200, 2900), "aa": (720, 1150, 2500), "uw": (330, 950, 2300), "eh": (540, 1800, 2500)}


def timit_tree(sample, root, train, test):
    """TIMIT's own layout, with so many speakers in each part, from links to the sample's speakers in turn."""
    speakers = cycle(sorted(sample.glob("dr*-*")))
    names = map("".join, product(string.ascii_uppercase, repeat=3))
    for part in ["TRAIN"] * train + ["TEST"] * test:
        speaker = next(speakers)
        region, name = speaker.name.upper().split("-")
        folder = root / part / region / f"{name[0]}{next(names)}0"
        folder.mkdir(parents=True)
        for labels in speaker.glob("*.phn"):
            audio = next(filter(lambda file: file.exists(), map(labels.with_suffix, (".sph", ".wav"))))
            for suffix, file in ("PHN", labels), ("WRD", labels.with_suffix(".wrd")), ("WAV", audio):
                (folder / f"{labels.stem.upper()}.{suffix}").symlink_to(file)
    return root


def synthetic_corpus(root, speakers=8, repeats=3):
    """A token table of men and women in turn, with a file for each."""
    rng, rows = np.random.default_rng(0), []
    labels = list(FORMANTS) * repeats
    for speaker in range(speakers):
        sex, size, pitch = ("woman", 1.15, 190) if speaker % 2 else ("man", 1.0, 110)
        formants = np.array([(*FORMANTS[label], 3500, 4500) for label in labels]) * size
        formants *= rng.uniform(0.96, 1.04, formants.shape)
        audio = synthesize_vowels(
            formants, 90, pitch * rng.uniform(0.9, 1.1, len(labels)), rate=16000, length=3200
        )
        soundfile.write(root / f"{speaker}.wav", audio.ravel(), 16000)
        for i, label in enumerate(labels):
            rows.append((f"{speaker}.wav", 0.2 * i + 0.03, 0.2 * i + 0.17, label, f"s{speaker}", sex))
    table = pd.DataFrame(rows, columns=["file", "start", "end", "label", "speaker", "sex"])
    table.to_csv(root / "tokens.csv", index=False)
    return root / "tokens.csv"
