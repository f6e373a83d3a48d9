"""From a source to a table of formants and other measurements, one row per token."""

from vowels.measurement.earlier import with_audio
from vowels.measurement.readings import tracker_readings
from vowels.measurement.table import measure

__all__ = ["measure", "tracker_readings", "with_audio"]
