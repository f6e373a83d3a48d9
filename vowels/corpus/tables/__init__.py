"""Token tables and tables of measurements: which column means what."""

from vowels.corpus.tables.headers import HEADERS, is_known, names_audio
from vowels.corpus.tables.reading import table_source

__all__ = ["HEADERS", "is_known", "names_audio", "table_source"]
