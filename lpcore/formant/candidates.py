"""The automatic tracker's first step: many analyses of each vowel, and what each one costs."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lpcore import checks
from lpcore.checks import Floats
from lpcore.formant.praat import gaussian_window
from lpcore.kernels.formant.ceiling_costs import ceiling_costs
from lpcore.kernels.formant.robust_lp import robust_rows
from lpcore.kernels.formant.selective_lp import LAGS, selective_rows
from lpcore.kernels.signal.fft import plan
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.lp.framing import Indices, checked_spans, readable
from lpcore.lp.poles import resonances, starting_circle
from lpcore.lp.prediction import Status, Statuses
from lpcore.parallel import run_blocks
from lpcore.signal.resampling import new_sampling, resample_stretches

# In Praat's sense: the frequency below which five formants are expected.
CEILINGS = np.geomspace(4400, 7600, 12).round(-1)
MIN_RATE = 6000
MAX_POINTS = 1000

_PRIOR = 17 * np.log(CEILINGS / 5500) ** 2
_PADDED = np.resize(CEILINGS, padded(len(CEILINGS)))
# Where in a vowel the costs are taken, whatever points are asked for. The first three get robust poles too.
_GRID = (0.2, 0.5, 0.8, 0.1, 0.35, 0.65, 0.9)
_SMOOTH = np.cos(np.pi * np.outer(_GRID, range(3)))
_SMOOTHER = _SMOOTH @ np.linalg.pinv(_SMOOTH)

_WINDOW_SECONDS = 0.05
_EMPHASIS_HZ = 100
_FLOOR = 1e-4  # of the mean power below 4 kHz, so that no pole is spent on an empty band
_ROBUST_RATE, _ROBUST_ORDER, _ROBUST_SECONDS = 9000, 10, 0.035
_ROBUST_WIDEST = 700  # Hz; a broader pole only shapes the slope


class Candidates(NamedTuple):
    """Arrays with a row for each token; those of several signals can be concatenated field by field.

    costs: (n, ceilings). frequencies, bandwidths: (n, points, 3, ceilings) in hertz.
    poles: (n, points, 5), the frequencies from robust prediction. rate: (n,) in hertz. status: (n,).
    """

    costs: Floats
    frequencies: NDArray[np.float32]
    bandwidths: NDArray[np.float32]
    poles: NDArray[np.float32]
    rate: Floats
    status: Statuses


@lru_cache(4)
def _tables(rate: float) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    size = 1 << math.ceil(math.log2(0.03 * rate))
    spacing = rate / size
    # Five formants and a real pole for the slope, or as many of them as fit below half the rate.
    orders = np.minimum(LAGS - 1, (5 * rate / CEILINGS).astype(np.int64))
    tops = orders * CEILINGS / 10
    counts = np.minimum(np.ceil(tops / spacing + 0.5).astype(np.int64), size // 2 + 1)
    frequencies = np.arange(counts.max()) * spacing
    inside = np.clip((tops[:, None] - frequencies) / spacing + 0.5, 0, 1)
    inside[:, 0] = 0.5
    cosines = inside[..., None] * np.cos(np.pi * (frequencies / tops[:, None])[..., None] * np.arange(LAGS))
    circles = np.array([np.resize(starting_circle(order), 2 * LAGS) for order in orders.tolist()])
    emphasis, low = 1 + (frequencies / _EMPHASIS_HZ) ** 2, frequencies < 4000
    window = gaussian_window(round(_WINDOW_SECONDS * rate))
    spectrum = window, plan(size // 2), emphasis, _FLOOR * emphasis * low / low.sum(), window.sum()
    return spectrum, (counts, orders, tops, cosines, circles)


@lru_cache(4)
def _taper(length: int) -> Floats:
    taper = np.hanning(length + 2)[1:-1] ** 2
    return checks.frozen(taper / taper.sum())


def _robust_poles(signal: NDArray[Any], rate: float, centres: NDArray[Any]) -> Floats:
    """The frequencies of the sharp poles around positions in samples: (*centres.shape, 5)."""
    sampling = new_sampling(len(signal), rate, min(rate, _ROBUST_RATE))
    order, length = round(_ROBUST_ORDER * sampling.rate / _ROBUST_RATE), int(_ROBUST_SECONDS * sampling.rate)
    starts = (centres.ravel() * (sampling.rate / rate)).astype(np.int64) - (length + order) // 2
    resampled = np.zeros(sampling.size + 2 * length)
    emphasis = math.exp(-2 * math.pi * 50 / sampling.rate)
    resample_stretches(signal, rate, sampling, np.sort(starts), length, emphasis, resampled[length:-length])
    source, predictor = checks.frozen(resampled), np.empty((len(starts), order))

    def work(start: int, stop: int) -> None:
        scratch = aligned(5, length * LANES, zeroed=False), np.empty(LANES, np.int64)
        robust_rows(
            source, starts[start:stop] + length, _taper(length - order), predictor[start:stop], *scratch
        )

    run_blocks(work, len(starts), 4000, multiple=LANES)
    frequencies, bandwidths = resonances(predictor, sampling.rate)
    poles = np.full((len(starts), _ROBUST_ORDER // 2), np.nan)
    np.copyto(poles[:, : order // 2], frequencies, where=bandwidths < _ROBUST_WIDEST)
    return poles.reshape(*centres.shape, _ROBUST_ORDER // 2)


@lru_cache(8)
def _layout(points: tuple[float, ...]) -> tuple[Floats, Indices, Floats, Indices]:
    """The frames of a token and the points' places among them, and the same for its robust frames."""
    if not 0 < len(points) <= MAX_POINTS or not all(0 <= point <= 1 for point in points):
        raise ValueError(f"points must be 1 to {MAX_POINTS:,} shares of the span, each from 0 to 1")
    every, robust = list(dict.fromkeys(_GRID + points)), list(dict.fromkeys(_GRID[:3] + points))
    places = [np.array([frames.index(point) for point in points]) for frames in (every, robust)]
    return np.array(every), places[0], np.array(robust), places[1]


def _extended(samples: NDArray[Any], length: int) -> NDArray[Any]:
    """Half a window more at each end, at the level of the samples there, so that an offset makes no step."""
    half = length // 2
    source = np.empty(len(samples) + length, samples.dtype)
    source[half : half + len(samples)] = samples
    with np.errstate(all="ignore"):
        source[:half], source[half + len(samples) :] = (
            np.add.reduce(end, dtype=float) / (len(end) or 1) for end in (samples[:half], samples[-half:])
        )
    return readable(source)


def formant_candidates(
    signal: ArrayLike, rate: float, spans: ArrayLike, *, points: ArrayLike = (0.2, 0.5, 0.8)
) -> Candidates:
    """Analyse vowels at every ceiling, for `choose_formants`. The arguments are those of `auto_formants`."""
    samples = readable(checks.mono(signal))
    rate = checks.number(rate, "rate (in hertz)", MIN_RATE, checks.MAX_RATE)
    bounds = checked_spans(spans, len(samples))
    shares, places, robust_shares, robust_places = _layout(
        tuple(checks.numbers(points, "points").ravel().tolist())
    )
    spectrum, bands = _tables(rate)
    count, length = len(bounds), len(spectrum[0])
    firsts, lengths = bounds[:, :1], bounds[:, 1:] - bounds[:, :1]

    poles = _robust_poles(samples, rate, firsts + lengths * robust_shares)
    source, starts = _extended(samples, length), (firsts + lengths * shares + 0.5).astype(np.int64)
    costs, levels = np.zeros((count, len(_PADDED))), np.empty(starts.shape)
    frequencies, bandwidths = np.empty((2, count, len(places), 3, len(CEILINGS)), np.float32)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        tracks = np.zeros((stop - start, len(shares), 2, 3, len(_PADDED)))
        scratch = aligned(2, (max(length, 2 * spectrum[1][1].size) + 8) * LANES, zeroed=False)
        flat = (
            starts[rows].ravel(),
            spectrum,
            bands,
            tracks.reshape(-1, *tracks.shape[2:]),
            levels[rows].ravel(),
        )
        selective_rows(source, *flat, scratch, np.empty(LANES, np.int64))
        ceiling_costs(tracks, poles[rows], _SMOOTHER, _PADDED, costs[rows], scratch[0])
        frequencies[rows], bandwidths[rows] = tracks[:, places, ..., : len(CEILINGS)].transpose(2, 0, 1, 3, 4)

    run_blocks(work, count, 9000 * len(shares), multiple=LANES)
    loudest = levels[:, : len(_GRID)].max(axis=1)
    status = np.where(loudest < np.inf, (loudest == 0) * Status.SILENT, Status.NONFINITE).astype(np.int8)
    costs = costs[:, : len(CEILINGS)] + _PRIOR
    poles32 = poles[:, robust_places].astype(np.float32)
    return Candidates(costs, frequencies, bandwidths, poles32, np.full(count, rate), status)
