import numpy as np
import pandas as pd
import pytest
import soundfile

import lpcore
import vowels

FORMANTS = {
    "aa": [730, 1090, 2440],
    "iy": [300, 2290, 3010],
    "uw": [330, 870, 2240],
    "</script><b>": [530, 1840, 2480],
}
HOSTILE_WORD = '<img src=x onerror="document.title=1">$style'


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Two speakers' recordings, each with eight tokens of four vowels, and their token table."""
    folder = tmp_path_factory.mktemp("review") / "recordings"
    folder.mkdir()
    random, rows = np.random.default_rng(0), []
    for speaker, size, rate in ("ann", 1.15, 16_000), ("bo & <i>", 1.0, 44_100):
        labels = list(FORMANTS) * 8
        formants = np.array([[*FORMANTS[label], 3500, 4500] for label in labels]) * size
        formants *= random.normal(1, 0.02, formants.shape)
        sounds = lpcore.synthesize_vowels(formants, 90, 110 * size**2, rate=rate, length=rate // 5)
        signal = np.pad(sounds, ((0, 0), (rate // 10, rate // 10))).ravel()
        soundfile.write(folder / f"{speaker[:2]}.wav", signal + random.normal(0, 1e-3, len(signal)), rate)
        rows += [
            (f"{speaker[:2]}.wav", 0.4 * i + 0.1, 0.4 * i + 0.3, label, speaker, HOSTILE_WORD)
            for i, label in enumerate(labels)
        ]
    columns = ["file", "start", "end", "label", "speaker", "word"]
    pd.DataFrame(rows, columns=columns).round(3).to_csv(folder / "tokens.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def table(corpus):
    """The corpus measured, saved outside its folder, and with a wrong F2 in row 5."""
    measured = vowels.measure(corpus).drop(columns="outlier")
    measured.loc[5, ["F2_20", "F2_50", "F2_80"]] = 1200.0
    vowels.write_table(measured, corpus.parent / "vowels.csv")
    return corpus.parent / "vowels.csv"
