"""The tracker's frequency scale: even in log(knee + f), from 19 Hz a band at the bottom to 94 Hz."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lpcore.kernels.simd.compile import Array

BANDS = 128
KNEE, _LOWEST, _HIGHEST = 1400.0, 50.0, 6000.0  # hertz
BOTTOM = KNEE + _LOWEST
STEP = math.log((KNEE + _HIGHEST) / BOTTOM) / (BANDS - 1)


def hertz_to_band(hertz: Array) -> Array:
    """Places on the scale, on which the bands' centres are 0, 1, 2 and so on."""
    return np.log((hertz + KNEE) / BOTTOM) / STEP


def band_to_hertz(band: ArrayLike) -> Array:
    """The inverse of `hertz_to_band`."""
    return BOTTOM * np.exp(STEP * np.asarray(band)) - KNEE
