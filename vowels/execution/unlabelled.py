"""Recordings with no labels: their vowels are found, and become the source's tokens."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

import lpcore
from lpcore.checks import Array, Floats
from lpcore.signal.levels import FRAME_RATE
from vowels.corpus import Source, token_ids
from vowels.execution.channels import relative_levels, span_means, talkers
from vowels.execution.contours import Samples
from vowels.execution.executors import run_tasks
from vowels.execution.one_word import locate_vowel
from vowels.io.audio import Channel, check_channel, one_channel, open_audio
from vowels.io.decoding import AudioError
from vowels.io.text import counted

# A recording is searched in blocks, with all the context on each side that `find_vowels` uses.
_BLOCK_SECONDS, _OVERLAP_SECONDS = 120, 11
_LOWEST_RATE = 6000
_CROSSTALK = 6.0  # dB by which a sound stands out more on another talker's channel


class _Found(NamedTuple):
    """The vowels of the recording in one row: spans (n, 2) in seconds, and the channel of each."""

    row: int
    spans: Floats
    channels: list[Channel]


def _search(samples: Samples, channels: list[Channel]) -> list[Floats]:
    """For each of these channels, its vowels (n, 2) in seconds."""
    block, overlap = _BLOCK_SECONDS * samples.rate, _OVERLAP_SECONDS * samples.rate
    found: list[list[Array]] = [[] for _ in channels]
    for start in range(0, samples.frames, block):
        first = max(0, start - overlap)
        stretch = samples.read(first, start + block + overlap)
        for channel, parts in zip(channels, found, strict=True):
            spans = first + lpcore.find_vowels(one_channel(stretch, channel or 1, raw=True), samples.rate)
            middles = spans.sum(axis=1) // 2
            parts.append(spans[(middles >= start) & (middles < start + block)])
    return [np.concatenate(parts) / samples.rate for parts in found]


def _vowels_of_each_talker(samples: Samples) -> tuple[list[Floats], list[Channel]]:
    """The vowels on each channel that has a voice of its own, without those that leak in from the others."""
    levels = samples.levels(0, max(1, samples.frames * FRAME_RATE // samples.rate))
    own = talkers(levels)
    channels: list[Channel] = [index + 1 for index in own]
    found = _search(samples, channels)
    if len(own) > 1:
        relative = relative_levels(levels[own])
        for talker, spans in enumerate(found):
            frames = np.minimum((spans * FRAME_RATE).astype(int) + np.array([0, 1]), levels.shape[1])
            heard = span_means(relative, frames)
            found[talker] = spans[heard.max(axis=1) - heard[:, talker] < _CROSSTALK]
    return found, channels


def _as_one_word(samples: Samples, channel: Channel, spans: Floats) -> Floats:
    """The span (1, 2) of the vowel if the recording is one word; else the spans as they are."""
    if samples.whole is not None and len(spans):
        with suppress(AudioError):
            return np.array([locate_vowel(one_channel(samples.whole, channel or 1, raw=True), samples.rate)])
    return spans


def _find(channel: Channel, alone: bool, task: tuple[int, str]) -> _Found:
    """alone: whether the source is this one recording, which users give for a word as often as for speech."""
    row, path = task
    try:
        with open_audio(path) as audio, lpcore.threads(1):
            samples = Samples(audio, audio.frames)
            if samples.rate < _LOWEST_RATE or not samples.frames:
                return _Found(row, np.empty((0, 2)), [])
            if channel is None and samples.channels > 1:
                found, channels = _vowels_of_each_talker(samples)
            else:
                found, channels = _search(samples, [channel]), [channel or 1]
            if alone and len(channels) == 1:
                found = [_as_one_word(samples, channels[0], found[0])]
    except AudioError:  # the row meets this fault again when it is measured, and gets its status there
        return _Found(row, np.empty((0, 2)), [])
    spans = np.concatenate(found)
    order = np.argsort(spans[:, 0], kind="stable")
    on = np.repeat(np.array(channels, object), list(map(len, found)))
    return _Found(row, spans[order], on[order].tolist())


def with_found_vowels(source: Source, *, channel: Channel = None, executor: Executor | None = None) -> Source:
    """Find the vowels in a source's unlabelled recordings, in bounded memory however long they are.

    Parameters
    ----------
    source : Source
        One that is not `unlabelled` is returned as it is.
    channel : int or "mean", optional
        Where to look. By default, on every channel that has a voice of its own. Several such channels are
        several speakers, and their names say which.
    executor : concurrent.futures.Executor, optional
        Where to work, in place of this process's threads.

    Returns
    -------
    Source
        With a token for each vowel, and its `channel`. A recording in which none is found keeps its one row.
    """
    if not source.unlabelled:
        return source
    check_channel(channel)
    tasks = [(row, str(source.root / file)) for row, file in enumerate(source.tokens["file"])]
    results: list[_Found] = []
    run_tasks(partial(_find, channel, len(tasks) == 1), tasks, results.append, executor)
    results.sort(key=lambda found: found.row)

    count = sum(len(found.spans) for found in results)
    results = [
        found if found.channels else _Found(found.row, np.full((1, 2), np.nan), [None]) for found in results
    ]
    sizes = [len(found.spans) for found in results]
    tokens = source.tokens.take(np.repeat(np.arange(len(results)), sizes)).reset_index(drop=True)
    tokens[["start", "end"]] = np.concatenate([found.spans for found in results])
    tokens["channel"] = np.array([on for found in results for on in found.channels], object)
    shared = np.repeat([len(set(found.channels)) > 1 for found in results], sizes)
    talker = ", channel " + tokens["channel"].astype(str)
    tokens["speaker"] = tokens["speaker"].where(
        ~shared | tokens["speaker"].isna(), tokens["speaker"].astype(str) + talker
    )
    tokens["token"] = token_ids(source.root, tokens["file"], tokens["start"], tokens["end"])
    rule = f"Tokens: {counted(count, 'vowel')} found in the sound."
    return replace(source, tokens=tokens, unlabelled=False, rules=(*source.rules, rule))
