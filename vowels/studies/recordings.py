"""Which tokens of a source a study can use."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.corpus import Source
from vowels.schema import Status

_REASONS_SHOWN = 3


class Usable(NamedTuple):
    ok: Array  # (tokens,) whether the token has a label, a speaker and a good status
    account: str  # a phrase that accounts for all tokens


def check_source(source: Source, fewest_speakers: int) -> None:
    """Refuse, before any audio is read, a source that a study with speakers held out cannot run on."""
    if not source.has_audio:
        raise ValueError("the studies start from recordings, and this is a table of measurements")
    source.check_speakers()
    usable_tokens(source, np.full(len(source.tokens), Status.OK), fewest_speakers)


def usable_tokens(source: Source, status: Array, fewest_speakers: int) -> Usable:
    """The tokens to study, given each one's status. Raises ValueError if they are too few."""
    tokens = source.tokens
    reasons = (
        pd.Series(status, tokens.index, object)
        .mask(tokens["speaker"].isna(), Status.NO_SPEAKER)
        .mask(tokens["label"].isna(), Status.NO_LABEL)
    )
    ok = (reasons == Status.OK).to_numpy()
    vowels, speakers = tokens["label"][ok].nunique(), tokens["speaker"][ok].nunique()
    account = f"{ok.sum():,} tokens of {vowels} vowels by {speakers:,} speakers"
    counts = reasons[~ok].value_counts()
    if len(counts):
        commonest = [f"{count:,}: {reason}" for reason, count in counts.head(_REASONS_SHOWN).items()]
        if len(counts) > _REASONS_SHOWN:
            commonest.append("…")
        account += f", leaving out {counts.sum():,} ({'; '.join(commonest)})"
    if source.unread:
        account += f"; {len(source.unread):,} label files could not be read"
    if vowels < 2 or speakers < fewest_speakers:
        raise ValueError(
            f"the study needs at least 2 vowels and {fewest_speakers} speakers, and has {account}"
        )
    return Usable(ok, account)
