"""What the page shows and plays of each token, made where its audio is read."""

import base64
import io
from typing import NamedTuple

import numpy as np
import soundfile

import lpcore
from lpcore.checks import Array, Floats
from lpcore.formant.candidates import MIN_RATE
from vowels.corpus import Clip
from vowels.measurement.measures.base import FORMANTS

CONTEXT = 0.25  # seconds on each side of a token, to hear
TOP = 5500  # hertz, of the spectrogram

_RATE = 16_000
_SEEN_CONTEXT = 0.08  # seconds on each side of a token, to see
_WINDOW, _SIZE, _COLUMNS = 112, 512, 240  # a 7 ms window shows formants and not harmonics
_RANGE, _GREYS = 50.0, 32  # decibels from black to white; few greys compress well


class Excerpt(NamedTuple):
    """Times are in seconds from the start of the sound.

    sound, picture: a WAV and a PNG file in base 64. span: the token. seen: what the picture covers.
    readings: (n, places, FORMANTS) in hertz, the tracker's best and its runners-up.
    """

    sound: str
    picture: str
    span: tuple[float, float]
    seen: tuple[float, float]
    readings: Floats


def _wav(sound: Floats) -> str:
    file = io.BytesIO()
    soundfile.write(file, 0.9 * sound / (np.abs(sound).max() or 1), _RATE, "PCM_16", format="WAV")
    return base64.b64encode(file.getvalue()).decode()


def _spectrogram(sound: Floats, seen: tuple[float, float], span: tuple[float, float]) -> str:
    """Rows are bands of equal height from TOP down to 0, and the token's own loudest point is black."""
    from PIL import Image

    times = seen[0] + (np.arange(_COLUMNS) + 0.5) / _COLUMNS * (seen[1] - seen[0])
    frames = lpcore.frames(np.pad(lpcore.pre_emphasize(sound), _WINDOW // 2), _WINDOW, 1)
    centres = np.rint(times * _RATE).astype(int).clip(0, len(sound))
    power = lpcore.power_spectrum(frames[centres], window="hann", size=_SIZE)[:, : TOP * _SIZE // _RATE + 1]
    decibels = 10 * np.log10(power[:, :-1] + power[:, 1:] + 1e-30)  # at the middle of each band
    inside = slice(max(0, times.searchsorted(span[0]) - 1), times.searchsorted(span[1]) + 1)
    lightness = np.clip((decibels[inside].max() - decibels) / _RANGE, 0, 1)
    greys = np.rint(lightness * (_GREYS - 1)) * 255 / (_GREYS - 1)
    file = io.BytesIO()
    Image.fromarray(greys.T[::-1].astype(np.uint8)).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _readings(signal: Floats, rate: int, span: Floats, shares: Floats) -> Floats:
    if rate < MIN_RATE:
        return np.empty((0, len(shares), FORMANTS))
    samples = np.rint(span * rate).astype(int).clip(0, len(signal))
    found = lpcore.auto_formants(signal, rate, [samples], points=shares)
    return np.concatenate([found.frequencies, found.alternatives[0]])


def excerpts(shares: Floats, clip: Clip) -> dict[str, Array]:
    """The work of a `walk`. shares: (all tokens, places), where in each token the table's values lie."""
    made = np.empty(len(clip.rows), object)
    for index, (row, (start, end)) in enumerate(zip(clip.rows, clip.spans, strict=True)):
        first = max(0, round((start - CONTEXT) * clip.rate))
        signal = np.nan_to_num(clip.signal[first : round((end + CONTEXT) * clip.rate)], posinf=0, neginf=0)
        span = start - first / clip.rate, end - first / clip.rate
        sound = lpcore.resample(signal - signal.mean(), clip.rate, _RATE)
        seen = max(0, span[0] - _SEEN_CONTEXT), min(len(sound) / _RATE, span[1] + _SEEN_CONTEXT)
        readings = _readings(signal, clip.rate, np.array(span), shares[row])
        made[index] = Excerpt(_wav(sound), _spectrogram(sound, seen, span), span, seen, readings)
    return {"excerpt": made}
