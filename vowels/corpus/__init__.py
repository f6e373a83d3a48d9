"""From users' files to a token table, and from its rows to their audio."""

from vowels.corpus.alphabets import MONOPHTHONGS
from vowels.corpus.labels.textgrid import Tier, read_textgrid
from vowels.corpus.reading import SourceLike, read_source
from vowels.corpus.source import Source
from vowels.execution.cluster import dask_executor
from vowels.execution.walk import Clip, Walk, walk
from vowels.io.audio import read_audio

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
