"""From users' files to a token table, and from its rows to their audio."""

from vowels.corpus.alphabets import MONOPHTHONGS
from vowels.corpus.labels.base import Tier
from vowels.corpus.labels.textgrid import read_textgrid
from vowels.corpus.options import document_reading as document_reading
from vowels.corpus.reading import SourceLike, read_source
from vowels.corpus.source import Source
from vowels.corpus.source import rename_clashes as rename_clashes
from vowels.corpus.token_ids import token_ids as token_ids
from vowels.execution.cluster import dask_executor
from vowels.execution.walk import Clip, Walk, walk
from vowels.io.audio import read_audio
from vowels.io.tables import read_table

# The names imported `as` themselves are for the rest of `vowels`, and are not public.
__all__ = [
    "MONOPHTHONGS",
    "Clip",
    "Source",
    "SourceLike",
    "Tier",
    "Walk",
    "dask_executor",
    "read_audio",
    "read_source",
    "read_table",
    "read_textgrid",
    "walk",
]
