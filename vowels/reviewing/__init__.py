"""Checking measurements by eye and ear: the review page, and TextGrids for those who work in Praat."""

from vowels.reviewing.praat import textgrids
from vowels.reviewing.writing import review

__all__ = ["review", "textgrids"]
