"""Which tokens of a source a study can use."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vowels.corpus import Source

_REASONS_SHOWN = 3


def check_source(source: Source, speakers: int) -> None:
    """Refuse, before any audio is read, a source that a study with speakers held out cannot run on."""
    if not source.has_audio:
        raise ValueError("the studies start from recordings, and this is a table of measurements")
    source.check_speakers()
    usable(source, np.full(len(source.tokens), "ok"), speakers)


def usable(source: Source, status: NDArray[np.generic], speakers: int) -> tuple[NDArray[np.bool_], str]:
    """Which tokens have a label, a speaker and the status "ok", and a sentence that accounts for them all."""
    tokens = source.tokens
    reasons = (
        pd.Series(status)
        .mask(tokens["speaker"].isna(), "no speaker")
        .mask(tokens["label"].isna(), "no label")
    )
    ok = (reasons == "ok").to_numpy()
    vowels, voices = tokens["label"][ok].nunique(), tokens["speaker"][ok].nunique()
    account = f"{ok.sum():,} tokens of {vowels} vowels by {voices:,} speakers"
    counts = reasons[~ok].value_counts()
    if len(counts):
        commonest = "; ".join(f"{count:,}: {reason}" for reason, count in counts.head(_REASONS_SHOWN).items())
        account += f", leaving out {counts.sum():,} ({commonest}{'; …' * (len(counts) > _REASONS_SHOWN)})"
    if source.unread:
        account += f"; {len(source.unread):,} label files could not be read"
    if vowels < 2 or voices < speakers:
        raise ValueError(f"the study needs at least 2 vowels and {speakers} speakers, and has {account}")
    return ok, account
