"""Sounds that are no vowels. Each is a function of a random generator and a number of samples."""

import numpy as np

RATE = 16_000


def _coloured(slope):
    def noise(random, length):
        hertz = np.maximum(np.fft.rfftfreq(length, 1 / RATE), 20)
        signal = np.fft.irfft(np.fft.rfft(random.normal(size=length)) * hertz**-slope, length)
        return 0.05 * signal / signal.std()

    return noise


def _tone(pitch, harmonics, hiss):
    def tone(random, length):
        orders = np.arange(1, harmonics + 1)[:, None]
        phases = 2 * np.pi * (pitch * orders * np.arange(length) / RATE + random.random(orders.shape))
        return 0.1 * ((np.sin(phases) / orders).sum(axis=0) + random.normal(0, hiss, length))

    return tone


SOUNDS = {
    "white noise": _coloured(0),
    "pink noise": _coloured(0.5),
    "rumble": _coloured(1),
    "dither": lambda random, length: random.integers(-1, 2, length) / 32768,
    "pure hum": _tone(50, 1, 0),
    "hum": _tone(60, 5, 0.02),
    "buzz": _tone(50, 40, 0.003),
    "beep": _tone(1000, 1, 0.003),
}
