"""What follows the table of measurements: corrections, exclusions, classes, outliers and summaries.

Each function takes a table with a row for each token and leaves it unchanged. The public calls of
normalisation are in `vowels.normalization`.
"""

from vowels.analysis.corrections import apply_corrections, read_corrections
from vowels.analysis.exclusions import exclude, read_words
from vowels.analysis.metadata import join_metadata, read_metadata
from vowels.analysis.outliers import outlier_scores
from vowels.analysis.recoding import read_rules, recode
from vowels.analysis.summaries import summarize

__all__ = [
    "apply_corrections",
    "exclude",
    "join_metadata",
    "outlier_scores",
    "read_corrections",
    "read_metadata",
    "read_rules",
    "read_words",
    "recode",
    "summarize",
]
