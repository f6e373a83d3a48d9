"""The application: corpora, measurement, normalisation, the recogniser, plots and the two papers.

Names load on first use, so that `vowels --help` needs neither Numba nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vowels.analysis import apply_corrections, exclude, join_metadata, outlier_scores, recode, summarize
    from vowels.compilation import compile
    from vowels.corpus import read_source, read_table
    from vowels.io.output import write_table
    from vowels.measurement import measure
    from vowels.normalization import normalize, normalize_table
    from vowels.plots import plot_source
    from vowels.recognition import Recognizer, demo, evaluate, predict, train
    from vowels.reviewing import review, textgrids
    from vowels.studies import reproduce_a, reproduce_b

_HOMES = {
    "analysis": ("apply_corrections", "exclude", "join_metadata", "outlier_scores", "recode", "summarize"),
    "compilation": ("compile",),
    "corpus": ("read_source", "read_table"),
    "measurement": ("measure",),
    "normalization": ("normalize", "normalize_table"),
    "io.output": ("write_table",),
    "plots": ("plot_source",),
    "recognition": ("Recognizer", "demo", "evaluate", "predict", "train"),
    "reviewing": ("review", "textgrids"),
    "studies": ("reproduce_a", "reproduce_b"),
}

__all__ = [
    "Recognizer",
    "apply_corrections",
    "compile",
    "demo",
    "evaluate",
    "exclude",
    "join_metadata",
    "measure",
    "normalize",
    "normalize_table",
    "outlier_scores",
    "plot_source",
    "predict",
    "read_source",
    "read_table",
    "recode",
    "reproduce_a",
    "reproduce_b",
    "review",
    "summarize",
    "textgrids",
    "train",
    "write_table",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"vowels.{module}"), name)
    raise AttributeError(f"module 'vowels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
