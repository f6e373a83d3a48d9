"""Damage for measuring the automatic tracker. It shares no code with the damage used in training."""

import io

import numpy as np
import soundfile
from scipy.signal import butter, fftconvolve, lfilter, resample_poly, sosfilt

RATE = 16_000


def _add(signal, span, noise, decibels):
    return signal + noise * (signal[slice(*span)].std() / noise.std() * 10 ** (-decibels / 20))


def _pink(random, length):
    spectrum = np.fft.rfft(random.standard_normal(length))
    return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)).clip(1)), length)


def _babble(random, length, others):
    voices = (np.resize(others[index], length) for index in random.integers(len(others), size=12))
    return sum(np.roll(voice, random.integers(length)) / voice.std() for voice in voices)


def _room(random, signal, decay_time, direct_decibels):
    tail = random.standard_normal(int(decay_time * RATE)) * np.geomspace(1, 1e-3, int(decay_time * RATE))
    tail *= 10 ** (-direct_decibels / 20) / np.linalg.norm(tail)
    return fftconvolve(signal, np.r_[1, tail])[: len(signal)]


def _hum(length):
    return sum(np.sin(2 * np.pi * 50 * k * np.arange(length) / RATE + k) / k for k in range(1, 8))


def _coded(signal, rate, container, subtype, **options):
    file = io.BytesIO()
    soundfile.write(file, 0.7 * signal / abs(signal).max(), rate, subtype, format=container, **options)
    file.seek(0)
    return np.resize(soundfile.read(file)[0], len(signal))


def _mobile(signal):
    return resample_poly(_coded(resample_poly(signal, 1, 2), 8000, "WAV", "GSM610"), 2, 1)[: len(signal)]


_TELEPHONE = butter(8, [300, 3400], "bandpass", fs=RATE, output="sos")

# Each takes a random generator, a signal, its vowel's span, and all the signals.
CONDITIONS = {
    "Clean": lambda r, x, span, _: x,
    "White noise, 20 dB": lambda r, x, span, _: _add(x, span, r.standard_normal(len(x)), 20),
    "White noise, 10 dB": lambda r, x, span, _: _add(x, span, r.standard_normal(len(x)), 10),
    "Pink noise, 15 dB": lambda r, x, span, _: _add(x, span, _pink(r, len(x)), 15),
    "Babble of 12 voices, 15 dB": lambda r, x, span, others: _add(x, span, _babble(r, len(x), others), 15),
    "Room: 0.5 s, direct sound 3 dB above it": lambda r, x, span, _: _room(r, x, 0.5, 3),
    "300–3,400 Hz, stored at 16 kHz": lambda r, x, span, _: sosfilt(_TELEPHONE, x),
    "Clipped at 35% of the peak": lambda r, x, span, _: x.clip(-0.35 * abs(x).max(), 0.35 * abs(x).max()),
    "White noise, 0 dB": lambda r, x, span, _: _add(x, span, r.standard_normal(len(x)), 0),
    "Mains hum, 0 dB": lambda r, x, span, _: _add(x, span, _hum(len(x)), 0),
    "Rumble, 0 dB": lambda r, x, span, _: _add(x, span, lfilter([1], [1, -0.98], _pink(r, len(x))), 0),
    "Muffled: 12 dB an octave above 800 Hz": lambda r, x, span, _: lfilter(*butter(2, 800, fs=RATE), x),
    "GSM 6.10": lambda r, x, span, _: _mobile(x),
    "MP3, smallest setting": lambda r, x, span, _: _coded(x, RATE, "MP3", None, compression_level=0.99),
}
FIELD_CONDITIONS = list(CONDITIONS)[1:7]  # from white noise to the telephone


def damaged(condition, signals, spans):
    random = np.random.default_rng(0)
    return [CONDITIONS[condition](random, x, span, signals) for x, span in zip(signals, spans, strict=True)]
