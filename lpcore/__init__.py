"""The numerical core: arrays in, arrays out."""

from lpcore.formant.automatic import AutoFormants, auto_formants, choose_formants
from lpcore.formant.candidates import Candidates, formant_candidates
from lpcore.formant.praat import Formants, formants
from lpcore.formant.tracking import Tracks, track_formants
from lpcore.lp.analysis import Status
from lpcore.lp.conversion import convert, is_stable
from lpcore.lp.filters import pre_emphasize, residual, synthesize
from lpcore.lp.framing import frames
from lpcore.lp.poles import predictor_from_roots, resonances, roots
from lpcore.lp.prediction import LinearPrediction, autocorrelation, features, levinson, lpc
from lpcore.lp.signals import signal_features
from lpcore.lp.spectra import envelope, power_spectrum
from lpcore.parallel import threads
from lpcore.signal.f0 import pitch
from lpcore.signal.resampling import resample
from lpcore.signal.synthesis import add_noise, perturb, synthesize_vowels
from lpcore.signal.vowel_finding import find_vowels

__version__ = "0.2.0"

__all__ = [
    "AutoFormants",
    "Candidates",
    "Formants",
    "LinearPrediction",
    "Status",
    "Tracks",
    "add_noise",
    "auto_formants",
    "autocorrelation",
    "choose_formants",
    "convert",
    "envelope",
    "features",
    "find_vowels",
    "formant_candidates",
    "formants",
    "frames",
    "is_stable",
    "levinson",
    "lpc",
    "perturb",
    "pitch",
    "power_spectrum",
    "pre_emphasize",
    "predictor_from_roots",
    "resample",
    "residual",
    "resonances",
    "roots",
    "signal_features",
    "synthesize",
    "synthesize_vowels",
    "threads",
    "track_formants",
]
