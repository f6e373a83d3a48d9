"""Pictures of the sound itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import lpcore
from lpcore import checks
from lpcore.checks import Floats
from vowels.plots.style import GREY, axes, color, legend, lighten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 2000
_EMPHASIS_FROM_HERTZ = 50  # as in the formant analysis
_SILENCE_DB = -300
_TRACK_COLORS = ("#e03131", "#1c7ed6", "#f08c00", "#2f9e44", "#ae3ec9")


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, 10 ** (_SILENCE_DB / 10)))


def _transform_size(length: int) -> int:
    return max(1024, 1 << (2 * length - 1).bit_length())


def spectrogram(
    signal: ArrayLike,
    rate: float,
    formants: lpcore.Formants | None = None,
    *,
    top: float = 5500.0,
    window_length: float = 0.005,
    dynamic_range: float = 55.0,
    ax: Axes | None = None,
) -> Axes:
    """A broad-band spectrogram, pre-emphasised, with formant tracks as dots.

    Parameters
    ----------
    signal : (samples,) array
        One channel.
    rate : float
        Samples per second.
    formants : Formants, optional
        The tracks to draw. None draws the first three of `lpcore.formants`, except in pauses.
    top : float
        The highest frequency shown, in Hz.
    window_length : float
        In seconds; the Gaussian window spans twice this. 0.03 shows harmonics.
    dynamic_range : float
        Decibels from black to white.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    samples, rate = checks.mono(signal), checks.sample_rate(rate)
    length = round(2 * window_length * rate)
    if not 4 <= length <= len(samples):
        raise ValueError(
            f"the window has {length} samples; it needs 4 or more, and the signal has {len(samples)}"
        )
    if not (top > 0 and dynamic_range > 0):
        raise ValueError("top and dynamic_range must be positive")
    hop = max(length // 10, len(samples) // _MOST_COLUMNS, 1)
    size, top = _transform_size(length), min(top, rate / 2)
    emphasized = lpcore.pre_emphasize(samples, np.exp(-2 * np.pi * _EMPHASIS_FROM_HERTZ / rate))
    window = np.exp(-12 * np.linspace(-1, 1, length) ** 2)  # ends 104 dB down, so no side lobes show
    power = lpcore.power_spectrum(lpcore.frames(emphasized, length, hop), size=size, window=window)
    levels = _decibels(np.nan_to_num(power[:, : int(np.ceil(top / rate * size)) + 1]))
    centres = (np.arange(len(levels)) * hop + length / 2) / rate
    white = max(levels.max() - dynamic_range, _SILENCE_DB + 1)
    if formants is None:
        formants = lpcore.formants(samples, rate, step=max(0.005, hop / rate))
        loud = np.interp(formants.times, centres, levels.max(axis=1)) > white + dynamic_range / 2
        times, tracks = formants.times[loud], formants.frequencies[loud, :3]
    else:
        times, tracks = formants.times, formants.frequencies

    ax = axes(ax)
    half_hop, step = hop / rate / 2, rate / size
    extent = (centres[0] - half_hop, centres[-1] + half_hop, -step / 2, (levels.shape[1] - 0.5) * step)
    ax.imshow(
        levels.T,
        origin="lower",
        aspect="auto",
        extent=extent,
        cmap="Greys",
        vmin=white,
        vmax=white + dynamic_range,
    )
    dots = []
    for i, track in enumerate(tracks.T):
        ink = _TRACK_COLORS[i % len(_TRACK_COLORS)]
        dots += ax.plot(times, track, "o", color=ink, markersize=2.5, markeredgewidth=0)
    names = [f"F{i + 1}" for i in range(len(dots))]
    legend(
        ax, dots, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(dots), markerscale=2.5,
        borderaxespad=0, handletextpad=0, columnspacing=0.6,
    )  # fmt: skip
    ax.set(xlim=(0, len(samples) / rate), ylim=(0, top), xlabel="Time (s)", ylabel="Frequency (Hz)")
    return ax


def lp_envelope(
    frame: ArrayLike, rate: float, order: int = 12, *, window: str | None = "hamming", ax: Axes | None = None
) -> Axes:
    """The envelope of one frame's LP filter over the frame's own spectrum, with each peak's frequency.

    Parameters
    ----------
    frame : (samples,) array
        The samples of one frame.
    rate : float
        Samples per second.
    order : int
        The order of the filter.
    window : str or None
        The name of a SciPy window.
    ax : Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    Axes
    """
    samples, rate = checks.mono(frame, "frame"), checks.sample_rate(rate)
    fit = lpcore.lpc(samples, order, window=window)
    if fit.status != lpcore.Status.OK:
        raise ValueError(f"the frame has no envelope: it is {lpcore.Status(int(fit.status)).name.lower()}")
    size = _transform_size(2 * len(samples))
    spectrum = _decibels(lpcore.power_spectrum(samples, size=size, window=window))
    smooth = _decibels(lpcore.envelope(fit.predictor, fit.error, points=len(spectrum)))
    hertz = np.linspace(0, rate / 2, len(spectrum))

    ax = axes(ax)
    lines = ax.plot(hertz, spectrum, color=GREY, linewidth=0.7, alpha=0.7)
    lines += ax.plot(hertz, smooth, color=color(0), linewidth=2.2)
    for peak in np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])) + 1:
        ax.annotate(
            f"{hertz[peak]:.0f}", (hertz[peak], smooth[peak]), (0, 6), textcoords="offset points",
            ha="center", color=color(0), size="small", bbox={"color": "white", "alpha": 0.8, "pad": 0.5},
        )  # fmt: skip
    limits = (smooth.min() - 15, max(spectrum.max(), smooth.max()) + 6)
    ax.set(xlim=(0, rate / 2), ylim=limits, xlabel="Frequency (Hz)", ylabel="Power (dB)")
    legend(ax, lines, ["spectrum", f"LP envelope, order {order}"], loc="upper right")
    lighten(ax)
    return ax
