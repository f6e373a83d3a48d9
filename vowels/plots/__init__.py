"""Pictures. Each function draws on `ax`, or on a new figure, and returns the axes.

Matplotlib is imported when the first picture is drawn.
"""

from vowels.plots.accuracy import accuracy_by_snr, confusion_matrix, weight_triangle
from vowels.plots.chart import vowel_chart
from vowels.plots.sources import plot_source
from vowels.plots.spectra import lp_envelope, spectrogram
from vowels.plots.symbols import ipa_symbols

__all__ = [
    "accuracy_by_snr",
    "confusion_matrix",
    "ipa_symbols",
    "lp_envelope",
    "plot_source",
    "spectrogram",
    "vowel_chart",
    "weight_triangle",
]
