"""The numerical core: arrays in, arrays out."""

from lpcore.automatic import AutoFormants, auto_formants, choose_formants
from lpcore.candidates import Candidates, formant_candidates
from lpcore.conversion import convert, is_stable
from lpcore.filters import pre_emphasize, residual, synthesize
from lpcore.formant_analysis import Formants, formants
from lpcore.framing import frames
from lpcore.parallel import threads
from lpcore.pitch import pitch
from lpcore.poles import resonances, roots
from lpcore.prediction import LinearPrediction, Status, autocorrelation, features, levinson, lpc
from lpcore.resampling import resample
from lpcore.spectra import envelope, power_spectrum
from lpcore.synthesis import add_noise, perturb, synthesize_vowels
from lpcore.tracking import Tracks, track_formants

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
    "resample",
    "residual",
    "resonances",
    "roots",
    "synthesize",
    "synthesize_vowels",
    "threads",
    "track_formants",
]
