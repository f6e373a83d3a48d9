"""From a source to a table of formants and other measurements, one row per token."""

from vowels.measurement.earlier import with_audio
from vowels.measurement.table import measure

__all__ = ["measure", "with_audio"]
