"""How vowel-like running speech is from moment to moment.

The constants here and in `vowel_finding` were chosen for the F-score and the overlap of found vowels on the
TIMIT sample's dialect regions 1 to 4, VoxAngeles' languages a to g, and a tenth of Hillenbrand's words.
"""

from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats
from lpcore.kernels.signal.decimation import decimate, lowpass_taps, new_buffer
from lpcore.lp.framing import frames
from lpcore.lp.spectra import power_spectrum
from lpcore.parallel import run_blocks
from lpcore.signal.f0 import HIGHEST, LOWEST, pitch

STEP = 0.005  # seconds from one frame to the next

_RATE, _WINDOW, _SIZE = 8000, 192, 256
# Each band's lower edge in hertz, and its weight. The weights favour F1 and F2-F3, which nasals, laterals and
# voiced stops lack.
_EDGES = np.array([60, 250, 400, 600, 850, 1150, 1500, 1900, 2400, 3000])
_WEIGHTS = np.array([0, 0.4, 1.3, 1.2, 1, 0.5, 1, 2.4, 2.4, 0.1])
_COMPRESSION = 0.19  # of band power: so strong that no one band can stand for a vowel
_SMOOTHING = 2.5  # frames
_HISS_ALLOWED, _HISS_COST = -10.0, 0.5  # dB of the top band over the F1 bands; cost for each dB more
_VOICELESS_COST = 3.0  # dB
_TINY = 1e-12  # of the loudest band


class Sonority(NamedTuple):
    """Curves with a value every STEP from time 0.

    level: dB. voicing: from 0 to 1. murmur: dB of the power below 400 Hz over that of the formants.
    """

    level: Floats
    voicing: Floats
    murmur: Floats


def _band_powers(signal: Array, rate: float) -> Floats:
    """(frames, bands), the loudest at 1. Frames with samples that are not finite count as silent."""
    low_rate = np.empty(int(len(signal) * _RATE / rate) + _WINDOW)
    taps, step = lowpass_taps(rate, _RATE / 2), rate / _RATE
    decimate(signal, taps, step, 1.0, _WINDOW // 2, new_buffer(taps, step), low_rate)
    low_rate -= np.median(np.nan_to_num(low_rate[::101]))
    stack = frames(low_rate, _WINDOW, round(STEP * _RATE))
    first_bins = np.rint(_EDGES * _SIZE / _RATE).astype(int)

    def pool(first: int, stop: int) -> Floats:
        return np.add.reduceat(
            power_spectrum(stack[first:stop], window="hann", size=_SIZE), first_bins, axis=1
        )

    powers = np.concatenate(run_blocks(pool, len(stack), 1000))
    powers[~np.isfinite(powers)] = 0
    return powers / (powers.max() or 1) + _TINY


def _smoothed(curve: Floats, deviation: float) -> Floats:
    """Under a Gaussian with this standard deviation in frames."""
    reach = round(4 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return np.convolve(np.pad(curve, reach, "edge"), weights / weights.sum(), "valid")


def _decibels(powers: Floats, low: float, high: float) -> Floats:
    """The level of the bands between two edges."""
    return 10 * np.log10(_smoothed(powers @ ((low <= _EDGES) & (high > _EDGES)), 2))


def sonority(signal: Array, rate: float) -> Sonority:
    """The curves of a checked signal."""
    powers = _band_powers(signal, rate)
    times = np.arange(len(powers)) * STEP
    voiced = np.isfinite(pitch(signal, rate, times[::2], floor=LOWEST, ceiling=HIGHEST))
    voicing = _smoothed(np.interp(times, times[::2], voiced), 1.6)
    loudness = 10 / _COMPRESSION * np.log10(_smoothed(powers**_COMPRESSION @ _WEIGHTS, _SMOOTHING))
    hiss = _decibels(powers, 3000, 4000) - _decibels(powers, 250, 1150)
    level = loudness - _HISS_COST * np.maximum(hiss - _HISS_ALLOWED, 0) - _VOICELESS_COST * (1 - voicing)
    return Sonority(level, voicing, murmur=_decibels(powers, 60, 400) - _decibels(powers, 400, 3000))
