"""What happens to speech between the lips and the file. One draw serves all the tokens of a recording."""

import io
from collections.abc import Callable
from enum import IntFlag, auto

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft
from scipy.signal import fftconvolve, istft, stft

from lpcore.checks import Array, Floats
from tools.tracker import noises
from tools.tracker.recording import Recording, log_uniform


class Damage(IntFlag):
    """What may be done to a recording."""

    COLOUR = auto()
    ROOM = auto()
    NOISE = auto()
    TAPE = auto()
    DENOISER = auto()
    NARROW_BAND = auto()
    CLIPPING = auto()
    LOW_RATE = auto()
    CODEC = auto()


_CHANCES = {
    Damage.COLOUR: 0.55,
    Damage.ROOM: 0.33,
    Damage.NOISE: 0.78,
    Damage.TAPE: 0.08,
    Damage.DENOISER: 0.03,
    Damage.NARROW_BAND: 0.27,
    Damage.CLIPPING: 0.09,
    Damage.LOW_RATE: 0.1,
    Damage.CODEC: 0.09,
}
_ONE_KIND = 0.2  # of the recordings; else the rarer kinds would hardly ever be heard alone
# Format, subtype and share. The slow encoders are drawn less often.
_CODECS = [
    ("WAV", "GSM610", 0.27),
    ("WAV", "ULAW", 0.1),
    ("WAV", "PCM_U8", 0.13),
    ("WAV", "IMA_ADPCM", 0.1),
    ("MP3", "MPEG_LAYER_III", 0.22),
    ("OGG", "VORBIS", 0.08),
    ("OGG", "OPUS", 0.1),
]
_TAPS = 2048  # of a filter


def _filtered(random: Generator, samples: Array, rate: float, response: Callable[[Floats], Floats]) -> Array:
    """With the least phase, as in a microphone or a line, or with none, as in an audio editor."""
    log_gain = np.log(response(fft.rfftfreq(_TAPS, 1 / rate)) + 1e-6)
    if random.random() < 0.7:
        cepstrum = fft.irfft(log_gain)
        folded = np.r_[cepstrum[0], 2 * cepstrum[1 : _TAPS // 2]]
        taps, delay = fft.irfft(np.exp(fft.rfft(folded, _TAPS))), 0
    else:
        taps, delay = fft.fftshift(fft.irfft(np.exp(log_gain))), _TAPS // 2
    return fftconvolve(samples.astype(np.float32), taps.astype(np.float32))[delay : delay + len(samples)]


def _colour(random: Generator, hertz: Floats) -> Floats:
    """A microphone's response: ripples, a tilt, and perhaps no bass, a resonance or a table's echo."""
    gain = noises.smooth_gain(random, hertz, random.uniform(0, 5), terms=8)
    gain *= (1 + hertz / log_uniform(random, 200, 2000)) ** random.normal(0, 0.5)
    if random.random() < 0.5:
        gain *= (1 + (log_uniform(random, 20, 150) / (hertz + 1)) ** 2) ** -random.choice([0.5, 1])
    if random.random() < 0.15:
        centre = log_uniform(random, 150, 5000)
        gain *= random.lognormal(0, 0.8) ** (1 / (1 + ((hertz / centre - 1) * random.uniform(3, 10)) ** 2))
    if random.random() < 0.15:
        gain *= 1 + random.uniform(0.1, 0.6) * np.cos(2 * np.pi * hertz * log_uniform(random, 3e-4, 6e-3))
    return gain


def _band(random: Generator, hertz: Floats) -> Floats:
    """A telephone's band, or any other, with edges from gentle to sheer."""
    if random.random() < 0.4:
        low, high = random.normal([300, 3400], [25, 120])
    else:
        low, high = log_uniform(random, 40, 450), log_uniform(random, 2600, 7500)
    order = log_uniform(random, 2, 24) if random.random() < 0.85 else 50
    return ((1 + (low / (hertz + 1)) ** (2 * order)) * (1 + (hertz / high) ** (2 * order))) ** -0.5


def _in_a_room(random: Generator, recording: Recording) -> Recording:
    samples, rate = recording.samples.astype(np.float32), recording.rate
    decay_time, reverberation = log_uniform(random, 0.15, 1.1), 10 ** (-random.uniform(-6, 16) / 20)
    seconds = np.arange(int(0.6 * decay_time * rate)) / rate
    tail = random.standard_normal(len(seconds)) * 1000 ** (-seconds / decay_time)
    tail[random.integers(len(tail) // 8, size=6)] *= random.uniform(1, 15)  # early reflections
    tail[seconds < random.uniform(0.001, 0.012)] = 0
    tail *= reverberation / np.linalg.norm(tail)
    tail[0] = 1
    # In a list of words, no vowel rings on into the next.
    ends = recording.spans[:-1, 1] + round(0.03 * rate)
    pieces = np.split(samples, ends) if random.random() < 0.4 else [samples]
    heard = [fftconvolve(piece, tail[: len(piece)].astype(np.float32))[: len(piece)] for piece in pieces]
    return recording._replace(samples=np.concatenate(heard), echo=reverberation / np.hypot(1, reverberation))


def _noise(random: Generator, length: int, rate: float, speech: Array | None) -> Array:
    """Noise at a level that suits a vowel of unit power. Babble is drawn from `speech`, if there is any."""
    # The maker, its share, and its lowest signal-to-noise ratio in decibels.
    kinds = [
        (noises.hiss, 0.6, -4),
        (noises.hum, 0.09, -4),
        (noises.wind, 0.07, -8),
        (noises.beep, 0.03, 12),
        (noises.clicks, 0.03, 5),
        (None, 0.18, 5),
    ]
    make, _, lowest = kinds[random.choice(len(kinds), p=[share for _, share, _ in kinds])]
    if make is not None or speech is None:
        noise = (make or noises.hiss)(random, length, rate)
    else:
        starts = random.integers(len(speech) - length, size=int(log_uniform(random, 1, 17)))
        noise = sum(speech[start : start + length] for start in starts)
        lowest += 8 / len(starts)  # a single rival voice must be clearly the weaker
    ratio = random.triangular(lowest, lowest + 12, 50)
    return noise * (10 ** (-ratio / 20) / (noise.std() + 1e-20))


def _tape(random: Generator, samples: Array, rate: float) -> Array:
    """Saturation, flutter, noise that follows the signal, and a worn head."""
    drive = log_uniform(random, 0.1, 1.2)
    samples = np.tanh(drive * samples + random.normal(0, 0.2)) / drive
    samples -= samples.mean()
    wobble = np.sin(np.arange(len(samples)) * (2 * np.pi * log_uniform(random, 4, 60) / rate))
    samples += random.uniform(0, 0.5) * wobble * np.gradient(samples)
    samples *= 1 + log_uniform(random, 0.003, 0.06) * random.standard_normal(len(samples), np.float32)
    corner = log_uniform(random, 1200, 6000)
    samples = _filtered(random, samples, rate, lambda hertz: 1 / (1 + (hertz / corner) ** 2))
    return samples + log_uniform(random, 0.002, 0.05) * random.standard_normal(len(samples), np.float32)


def _denoised(random: Generator, samples: Array) -> Array:
    """Spectral subtraction, as in calls and audio editors."""
    spectra = stft(samples, nperseg=512)[2]
    power = abs(spectra) ** 2 + 1e-20
    noise = np.quantile(power, 0.2, axis=1, keepdims=True) * random.uniform(2, 8)
    return istft(spectra * np.maximum(1 - noise / power, random.uniform(0.02, 0.3)))[1][: len(samples)]


def _coded(random: Generator, samples: Array, rate: float) -> Array:
    container, subtype, _ = _CODECS[random.choice(len(_CODECS), p=[share for *_, share in _CODECS])]
    level = None if container == "WAV" else random.uniform(0.7, 0.99)
    file, scaled = io.BytesIO(), samples * (random.uniform(0.3, 0.9) / abs(samples).max())
    stored_rate = 8000 if rate < 11_000 else 16_000
    soundfile.write(file, scaled, stored_rate, subtype, format=container, compression_level=level)
    file.seek(0)
    return np.resize(soundfile.read(file)[0], len(samples))


def _at_low_rate(random: Generator, recording: Recording) -> Recording:
    rate = random.choice([6000, 8000, 10_000, 11_025, 12_000], p=[0.04, 0.56, 0.1, 0.2, 0.1])
    # Whole multiples of 16 keep the two transforms quick, and move the rate by less than 0.1%.
    size = fft.next_fast_len(len(recording.samples) + 64, real=True)
    new_size = round(size * rate / recording.rate / 16) * 16
    spectrum = fft.rfft(recording.samples, size)[: new_size // 2 + 1]
    spectrum *= np.minimum(np.linspace(1, 0, len(spectrum)) / random.uniform(0.005, 0.15), 1) ** 2
    spans = (recording.spans * (new_size / size)).astype(int)
    return recording._replace(samples=fft.irfft(spectrum, new_size), rate=float(rate), spans=spans)


def _at_unit_power(samples: Array, spans: Array) -> Array:
    return samples / (np.concatenate([samples[start:stop] for start, stop in spans]).std() + 1e-20)


def damage(random: Generator, recording: Recording, speech: Array | None) -> Recording:
    """A damaged copy. speech: a long signal from which to make babble."""
    if random.random() < _ONE_KIND:
        chances = np.array(list(_CHANCES.values()))
        done = Damage(int(random.choice(list(_CHANCES), p=chances / chances.sum())))
    else:
        done = Damage(sum(kind for kind, chance in _CHANCES.items() if random.random() < chance))
    if Damage.ROOM in done:
        recording = _in_a_room(random, recording)
    samples, rate, spans = recording.samples, recording.rate, recording.spans
    if Damage.COLOUR in done:
        samples = _filtered(random, samples, rate, lambda hertz: _colour(random, hertz))
    band_first = random.random() < 0.4  # noise may come from the room, or from the line
    if Damage.NARROW_BAND in done and band_first:
        samples = _filtered(random, samples, rate, lambda hertz: _band(random, hertz))
    samples = _at_unit_power(samples, spans)
    if Damage.NOISE in done:
        for _ in range(random.choice([1, 2], p=[0.75, 0.25])):
            samples = samples + _noise(random, len(samples), rate, speech)
    if Damage.TAPE in done:
        samples = _tape(random, samples, rate)
    if Damage.DENOISER in done:
        samples = _denoised(random, samples)
    if Damage.CLIPPING in done:
        peak = np.median([abs(samples[start:stop]).max() for start, stop in spans])
        rail = peak * random.uniform(0.15, 0.8)
        samples = samples.clip(-rail * random.choice([1, 1, random.uniform(0.6, 2)]), rail)
    if Damage.NARROW_BAND in done and not band_first:
        samples = _filtered(random, samples, rate, lambda hertz: _band(random, hertz))
    recording = recording._replace(samples=samples)
    if Damage.LOW_RATE in done:
        recording = _at_low_rate(random, recording)
    if Damage.CODEC in done:
        recording = recording._replace(samples=_coded(random, recording.samples, recording.rate))
    return recording
