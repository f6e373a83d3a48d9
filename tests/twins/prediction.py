"""Linear prediction from the textbook, one frame at a time, and its batched NumPy form."""

import numpy as np
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter


def speech_like(count, length, seed=0):
    """Noise through three resonances, with a noise floor that keeps frames well conditioned."""
    rng = np.random.default_rng(seed)
    poles = np.array([0.95, 0.93, 0.9]) * np.exp(1j * np.array([0.35, 1.1, 1.9]))
    voiced = lfilter([1], np.poly(np.r_[poles, poles.conj()]).real, rng.normal(size=count * length))
    return (voiced + 0.1 * rng.normal(size=voiced.size)).reshape(count, length)


def toeplitz(x, order):
    r = np.correlate(x, np.r_[x, np.zeros(order)])[::-1]
    predictor = solve_toeplitz(r[:-1], r[1:])
    return predictor, r[0] - predictor @ r[1:]


def burg(x, order):
    f, b, d, error = x[1:], x[:-1], np.zeros(0), x @ x
    for _ in range(order):
        k = 2 * (f @ b) / (f @ f + b @ b)
        d, error = np.r_[d - k * d[::-1], k], error * (1 - k * k)
        f, b = (f - k * b)[1:], (b - k * f)[:-1]
    return d, error


def covariance(x, order):
    past = np.column_stack([x[order - j : len(x) - j] for j in range(1, order + 1)])
    predictor = np.linalg.lstsq(past, x[order:])[0]
    return predictor, ((x[order:] - past @ predictor) ** 2).sum()


METHODS = {"autocorrelation": toeplitz, "burg": burg, "covariance": covariance}


def cepstrum_by_fft(predictor, count):
    return 2 * np.fft.irfft(-np.log(abs(np.fft.rfft(np.r_[1, -predictor], 1 << 15))))[1 : count + 1]


def line_frequencies(predictor):
    a = np.r_[1, -predictor, 0]
    angles = np.angle(np.r_[np.roots(a + a[::-1]), np.roots(a - a[::-1])])
    return np.sort(angles[(angles > 1e-7) & (angles < np.pi - 1e-7)])


def batched_autocorrelation(frames, order, window=1.0):
    length = frames.shape[1]
    r = np.empty((len(frames), order + 1))
    step = max(1, 32_768 // length)
    for start in range(0, len(frames), step):
        x = frames[start : start + step] * window
        for lag in range(order + 1):
            np.vecdot(x[:, : length - lag], x[:, lag:], out=r[start : start + step, lag])
    return r


def in_blocks(recursion):
    """Run a recursion on (coefficients, frames) blocks that stay in the cache."""
    return lambda rows: np.concatenate(
        [
            recursion(np.ascontiguousarray(rows[start : start + 4096].T)).T
            for start in range(0, len(rows), 4096)
        ]
    )


@in_blocks
def batched_levinson(r):
    d, error = np.zeros_like(r[1:]), r[0].copy()
    for m in range(len(d)):
        k = (r[m + 1] - np.einsum("ij,ij->j", d[:m], r[m:0:-1])) / error
        d[:m] -= k * d[:m][::-1]
        d[m] = k
        error *= 1 - k * k
    return d


@in_blocks
def batched_cepstrum(d):
    n = np.arange(1.0, len(d) + 1)[:, None]
    weighted = n * d
    for i in range(1, len(d)):
        weighted[i] += np.einsum("ij,ij->j", weighted[:i], d[:i][::-1])
    return weighted / n


def plain_cepstra(frames, window, order):
    """Loops as one would hand them to Numba, in the precision of the window."""
    real = window.dtype.type
    out, x = np.empty((len(frames), order), window.dtype), np.empty_like(window)
    r, d, spare = (
        np.empty(order + 1, window.dtype),
        np.empty(order, window.dtype),
        np.empty(order, window.dtype),
    )
    for row in range(len(frames)):
        frame = frames[row]
        for n in range(len(x)):
            x[n] = frame[n] * window[n]
        for lag in range(order + 1):
            total, later = real(0), x[lag:]
            for n in range(len(later)):
                total += x[n] * later[n]
            r[lag] = total
        error = r[0]
        for m in range(order):
            total = r[m + 1]
            for j in range(m):
                total -= d[j] * r[m - j]
            k = total / error
            for j in range(m):
                spare[j] = d[j] - k * d[m - 1 - j]
            for j in range(m):
                d[j] = spare[j]
            d[m], error = k, error * (real(1) - k * k)
        for n in range(order):
            total = real(n + 1) * d[n]
            for j in range(n):
                total += spare[j] * d[n - 1 - j]
            spare[n], out[row, n] = total, total / real(n + 1)
    return out


def plain_synthesis(excitation, predictors):
    """A predictor for each sample. The oldest term comes first, which is the quicker way."""
    order = predictors.shape[1]
    out = np.zeros(order + len(excitation))
    for n in range(len(excitation)):
        total, d, past = excitation[n], predictors[n], out[n:]
        for j in range(order):
            total += d[order - 1 - j] * past[j]
        out[n + order] = total
    return out[order:]
