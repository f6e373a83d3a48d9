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
POINTS = (np.arange(16) + 0.5) / 16
CONTEXT = np.array([0.02, 0.04])


@cache
def filter_bank(rate):
    return librosa.filters.mel(sr=rate, n_fft=FRAMING["n_fft"], **MELS)


def plain_mfcc(samples, rate):
    return librosa.feature.mfcc(y=samples, sr=rate, n_mfcc=13, **FRAMING, **MELS)


def tuned_mfcc(samples, rate):
    """The same numbers, without building the filter bank on every call."""
    power = np.abs(librosa.stft(samples, **FRAMING)) ** 2
    return dct(librosa.power_to_db(filter_bank(rate) @ power), axis=0, norm="ortho")[:13]


def pitch(samples, rate):
    """The log pitch at the highest autocorrelation between 60 and 500 Hz: far quicker than `librosa.yin`."""
    lags = np.fft.irfft(np.abs(np.fft.rfft(samples, 2048)))
    return np.log(rate / (rate // 500 + lags[rate // 500 : rate // 60].argmax()))


def features(source, *, snr=None, seed=0, mfcc=tuned_mfcc):
    """Four cosine terms of c1 to c12 over each vowel, its context, duration and pitch. Files are read here.

    Without noise, each file is analysed in one call.
    """
    random, rows = np.random.default_rng(seed), {}
    for file, tokens in _by_file(source.tokens).items():
        clean, rate = soundfile.read(source.root / file, dtype="float32")
        signal, track = clean, None
        for row, start, end in tokens:
            first, last = round(start * rate), round(end * rate)
            if snr is not None:
                signal = clean + random.normal(0, clean[first:last].std() * 10 ** (-snr / 20), len(clean))
            if snr is not None or track is None:
                track = mfcc(signal, rate)
            times = np.concatenate([start + (end - start) * POINTS, start - CONTEXT, end + CONTEXT])
            frames = np.clip(np.rint(times * rate / FRAMING["hop_length"]), 0, track.shape[1] - 1)
            vowel, outside = np.split(track[:, frames.astype(int)], [len(POINTS)], axis=1)
            outside[0] -= vowel[0].mean()
            middle = max((first + last) // 2, 400)
            rows[row] = np.hstack(
                [
                    dct(vowel[1:], norm="ortho")[:, :4].ravel(),
                    outside[:5].reshape(5, 2, -1).mean(axis=2).ravel(),
                    np.log(end - start),
                    pitch(signal[middle - 400 : middle + 400], rate),
                ]
            )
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
