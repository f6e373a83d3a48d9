"""Token tables and tables of measurements: which column means what."""

from vowels.corpus.tables.headers import HEADERS, is_known, lists_tokens
from vowels.corpus.tables.reading import table_source

__all__ = ["HEADERS", "is_known", "lists_tokens", "table_source"]
