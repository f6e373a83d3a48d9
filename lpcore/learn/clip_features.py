"""One row of features for each clip: LP cepstra along its loud part, and the length of that."""

import numpy as np

from lpcore import resample, signal_features
from lpcore.checks import Array, Floats

# Faster audio is brought down to this rate, or the poles would be spent above the vowels' band.
_HIGHEST_RATE = 16_000
_FRAME_SECONDS, _HOP_SECONDS, _PRE_EMPHASIS = 0.025, 0.005, 0.97
# Loudness is the LP envelope at these frequencies, in hertz, where vowels are strong and fricatives weak.
_LOUDNESS_BAND = np.arange(250.0, 3001, 125)
# A frame counts as much as its amplitude, less this share of the clip's greatest, which shuts out silence.
_GATE = 0.1


def _amplitudes(cepstra: Floats, rate: float) -> Floats:
    """The loudness of each frame of (frames, 1 + order) cepstra, with the pre-emphasis undone."""
    angles = 2 * np.pi * np.minimum(_LOUDNESS_BAND / rate, 0.5)
    log_envelope = np.einsum("fn,nb->fb", cepstra, np.cos(np.outer(np.arange(cepstra.shape[1]), angles)))
    emphasis = np.abs(1 - _PRE_EMPHASIS * np.exp(1j * angles))
    amplitudes = np.einsum("fb,b->f", np.exp(log_envelope), 1 / emphasis)
    return np.where(cepstra[:, 1:].any(axis=1), amplitudes, 0)  # digital silence has no poles


def clip_features(clips: list[Array], rate: float, order: int, parts: int) -> Floats:
    """(clips, parts * order + 1): the mean cepstra of each part, then the log of the duration in seconds.

    The parts hold equal shares of a clip's loudness, so silence around it moves nothing. A clip without sound
    is NaN.
    """
    if rate > _HIGHEST_RATE:
        clips, rate = resample(clips, rate, _HIGHEST_RATE), _HIGHEST_RATE
    length, hop = max(round(_FRAME_SECONDS * rate), 2 * order), max(round(_HOP_SECONDS * rate), 1)
    each = signal_features(
        clips, length, hop, order, window="hamming", pre_emphasis=_PRE_EMPHASIS, center=True, gain=True
    )
    each = [frames if len(frames) else np.zeros((1, order + 1)) for frames in each]  # as if silent
    counts = np.array([len(frames) for frames in each])
    cepstra, firsts = np.nan_to_num(np.concatenate(each)), np.cumsum(counts) - counts
    amplitudes = _amplitudes(cepstra, rate)
    gates = _GATE * np.maximum.reduceat(amplitudes, firsts)
    weights = np.maximum(amplitudes - gates.repeat(counts), 0)
    totals = np.add.reduceat(weights, firsts)
    totals[totals == 0] = np.nan

    # Each frame spans an interval of its clip's summed weight, and gives each part what overlaps that.
    widths = weights * (parts / totals).repeat(counts)
    ends = np.concatenate([own.cumsum() for own in np.split(widths, firsts[1:])])
    shares = (np.clip(ends - part, 0, 1) - np.clip(ends - widths - part, 0, 1) for part in range(parts))
    means = [np.add.reduceat(cepstra[:, 1:] * share[:, None], firsts) for share in shares]
    seconds = totals / np.maximum.reduceat(weights, firsts) * hop / rate  # as if all were as loud as the peak
    return np.column_stack([*means, np.log(seconds)])
