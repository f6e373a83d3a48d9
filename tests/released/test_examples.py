"""A program that follows the user docs of release 0.1.0 keeps working.

`examples/` holds the Python examples of those docs, a file for each page, exactly as they stand at commit
e6aa527. They are a record: never edit them.
"""

import pkgutil
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).with_name("examples").glob("*.txt"))

# What the same docs name in their prose.
NAMES = {
    "lpcore": """AutoFormants Candidates Formants LinearPrediction Status Tracks add_noise auto_formants
        autocorrelation choose_formants convert envelope features formant_candidates formants frames is_stable
        levinson lpc perturb pitch power_spectrum pre_emphasize resample residual resonances roots synthesize
        synthesize_vowels threads track_formants""",
    "classifiers": "CategoryART Gaussian MLP PNN RBF load save",
    "fusion": "Fusion linear majority_vote search_weights weighted_majority_vote",
    "vowels": """Recognizer demo evaluate measure normalize normalize_table plot_source predict read_source
        reproduce_a reproduce_b train write_table""",
    "vowels.corpus": "dask_executor walk",
    "vowels.forking": "allow_forks",
    "vowels.normalization": "METHODS needs_labels",
    "vowels.plots": "accuracy_by_snr confusion_matrix lp_envelope spectrogram vowel_chart weight_triangle",
    "vowels.recognition": "Evaluation",
}


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.stem)
def test_released_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile(page.read_text(encoding="utf-8"), f"<{page.stem}>", "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("module", NAMES)
def test_released_names_resolve(module):
    for name in NAMES[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None
