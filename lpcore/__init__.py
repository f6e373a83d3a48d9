"""The numerical core: arrays in, arrays out."""

from lpcore.conversion import convert, is_stable
from lpcore.filters import pre_emphasize, residual, synthesize
from lpcore.formant_analysis import Formants, formants
from lpcore.framing import frames
from lpcore.parallel import threads
from lpcore.poles import resonances, roots
from lpcore.prediction import LinearPrediction, Status, autocorrelation, features, levinson, lpc
from lpcore.resampling import resample
from lpcore.spectra import envelope, power_spectrum
from lpcore.synthesis import add_noise, perturb, synthesize_vowels

__all__ = [
    "Formants",
    "LinearPrediction",
    "Status",
    "add_noise",
    "autocorrelation",
    "convert",
    "envelope",
    "features",
    "formants",
    "frames",
    "is_stable",
    "levinson",
    "lpc",
    "perturb",
    "power_spectrum",
    "pre_emphasize",
    "resample",
    "residual",
    "resonances",
    "roots",
    "synthesize",
    "synthesize_vowels",
    "threads",
]
