"""Vowels with known formants, by code that made none of the tracker's training data."""

import numpy as np

RATE = 16_000
BANDWIDTHS = [70, 90, 130, 180, 230]


def klatt_vowel(praat, formants, pitch):
    """A vowel from Praat's KlattGrid, with its default glottal pulse."""
    call = praat.call
    grid = call("Create KlattGrid", "vowel", 0, 0.25, len(formants), 0, 0, 0, 0, 0, 0)
    call(grid, "Add pitch point", 0, pitch)
    call(grid, "Add voicing amplitude point", 0, 90)
    for number, (frequency, bandwidth) in enumerate(zip(formants, BANDWIDTHS, strict=True), start=1):
        call(grid, "Add oral formant frequency point", number, 0, frequency)
        call(grid, "Add oral formant bandwidth point", number, 0, bandwidth)
    return call(grid, "To Sound").resample(RATE).values[0]


def triangular_vowel(formants, pitch):
    """A sum of harmonics. The flow is a triangle, which is like no pulse that training had."""
    flow = np.interp(np.arange(1000), [0, 400, 560, 1000], [0, 1, 0, 0])
    numbers = np.arange(1, int(RATE / 2 / pitch))
    s = 2j * np.pi * numbers * pitch
    poles = np.pi * (2j * np.asarray(formants) - BANDWIDTHS)[:, None]
    tract = np.prod(abs(poles) ** 2 / ((s - poles) * (s - poles.conj())), axis=0)
    return (np.exp(np.outer(np.arange(4000) / RATE, s)) @ (s * np.fft.rfft(flow)[numbers] * tract)).real


def five_formants(three, ceiling):
    """(n, 5) from (n, 3), for a speaker with that ceiling."""
    fourth = np.maximum(three[:, 2:] + 400, 0.7 * ceiling)
    return np.hstack([three, fourth, fourth + 0.2 * ceiling])
