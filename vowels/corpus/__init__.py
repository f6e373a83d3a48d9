"""From users' files to a token table, and from its rows to their audio."""

from vowels.corpus.alphabets import MONOPHTHONGS
from vowels.corpus.audio import read_audio
from vowels.corpus.batches import Clip, Walk, walk
from vowels.corpus.cluster import dask_executor
from vowels.corpus.reading import SourceLike, read_source
from vowels.corpus.source import Source
from vowels.corpus.textgrid import Tier, read_textgrid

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
    "read_textgrid",
    "walk",
]
