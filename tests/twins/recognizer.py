"""The usual recogniser from other libraries: MFCC trajectories by librosa, and scikit-learn's SVC."""

from functools import cache

import librosa
import numpy as np
import pandas as pd
import soundfile
from scipy.fft import dct
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FRAMING = {"n_fft": 512, "win_length": 400, "hop_length": 160}
MELS = {"n_mels": 40, "fmax": 5500}
POINTS = np.linspace(0, 1, 16)


@cache
def filter_bank(rate):
    return librosa.filters.mel(sr=rate, n_fft=FRAMING["n_fft"], **MELS)


def plain_mfcc(samples, rate):
    return librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=13, **FRAMING, **MELS)


def tuned_mfcc(samples, rate):
    """The same numbers, without building the filter bank on every call."""
    power = np.abs(librosa.stft(samples, **FRAMING)) ** 2
    return dct(librosa.power_to_db(filter_bank(rate) @ power), axis=0, norm="ortho")[:13]


def features(source, *, snr=None, seed=0, mfcc=tuned_mfcc):
    """Four cosine terms of c1 to c12 over each vowel, and its log duration. Files are read here."""
    random, rows = np.random.default_rng(seed), {}
    for file, tokens in _by_file(source.tokens).items():
        signal, rate = soundfile.read(source.root / file, dtype="float32")
        for row, start, end in tokens:
            vowel = signal[round(start * rate) : round(end * rate)]
            if snr is not None:
                vowel = vowel + random.normal(0, vowel.std() * 10 ** (-snr / 20), len(vowel))
            if len(vowel) < FRAMING["n_fft"]:
                vowel = np.pad(vowel, (FRAMING["n_fft"] - len(vowel) + 1) // 2)
            track = mfcc(vowel, rate)[1:]
            track = track[:, np.rint(POINTS * (track.shape[1] - 1)).astype(int)]
            rows[row] = np.append(dct(track, norm="ortho")[:, :4], np.log(end - start))
    return np.array([rows[row] for row in range(len(rows))])


def _by_file(tokens):
    files = {}
    for row, (file, start, end) in enumerate(
        zip(tokens["file"], tokens["start"], tokens["end"], strict=True)
    ):
        files.setdefault(file, []).append((row, start, end))
    return files


def centred(values, speakers):
    return values - pd.DataFrame(values).groupby(np.asarray(speakers)).transform("mean").to_numpy()


def fit(copies, labels):
    return make_pipeline(StandardScaler(), SVC(C=3)).fit(np.vstack(copies), np.tile(labels, len(copies)))


def accuracy(copies, tested, labels, folds):
    """The share right, training on each of `copies` (tokens, features) outside the tested token's fold."""
    right = 0
    for fold in np.unique(folds):
        held = folds == fold
        model = fit([copy[~held] for copy in copies], labels[~held])
        right += (model.predict(tested[held]) == labels[held]).sum()
    return right / len(labels)
