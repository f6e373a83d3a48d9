"""Vowels one at a time, through SciPy's filters."""

import numpy as np
from scipy.signal import lfilter


def vowel(formants, bandwidths, pitch, rate, length, source):
    poles = np.exp((-np.pi * bandwidths + 2j * np.pi * formants) / rate)
    denominator = np.poly(np.concatenate([poles, poles.conj()])).real
    if source == "impulse":
        pulses = np.floor(np.arange(length * pitch / rate + 1) * rate / pitch + 0.5).astype(int)
        excitation = np.zeros(length)
        excitation[pulses[pulses < length]] = 1
        return lfilter([1], denominator, excitation)
    phase = 2 * np.pi * (np.arange(length) * pitch / rate + 0.5)
    train = np.cos(np.outer(phase, np.arange(1, rate / 2 / pitch))).sum(axis=1)
    flow = lfilter([1, -1], np.poly([np.exp(-np.pi * 100 / rate)] * 2), train - train[0])
    signal = lfilter([1], denominator, flow)
    return signal / (2 * np.abs(signal).max())


def vowels(formants, bandwidths, pitch, rate, length, source):
    return np.array(
        [vowel(*token, rate, length, source) for token in zip(formants, bandwidths, pitch, strict=True)]
    )
