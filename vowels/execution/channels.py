"""Which channel holds each speaker.

A speaker's channel is the one on which their vowels stand out most from the rest of the recording. That is a
difference of levels within a channel, so it does not matter how the microphones' gains were set.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from lpcore.checks import Array, Floats
from lpcore.signal.levels import DEPTH, FRAME_RATE
from vowels.execution.contours import Samples, frame_span
from vowels.execution.planning import IN_DOUBT, UNCHOSEN

# Decibels, set by hand; tests/vowels/execution/test_channels.py holds the cases that they separate.
_TIE = 2.0  # of contrast between vowels and the rest
_CHANCE = 9.0  # by which another voice may fit one vowel better; over √n for n vowels
_UNTIMED_TIE = 15.0  # of range, where no times say which sound is meant
_FAINT = 25.0  # below the loudest of tied channels: an unused input
_SPEECH = 15.0  # the least range of a channel that holds more than noise
_OTHER_TALKER = 8.0  # by which one token stands out more on another channel
_TURN_TOKENS = 7  # neighbours, most of which must do so to make another talker's turn
# One voice on two microphones correlates at some small delay. Two voices do not.
_SAME_VOICE, _LONGEST_DELAY_SECONDS = 0.5, 0.02
_TOKENS_COMPARED, _FRAMES_COMPARED = 8, 300
_FEWEST_RECORDINGS, _USUAL_SHARE = 3, 0.8  # that show a speaker to keep to one channel
_OWN_SHARE = 0.1  # of a channel's loud frames, in which it must lead the others to have a talker of its own


def same_voice(samples: Samples, spans: Array, one: int, other: int) -> bool:
    """Whether two channels (from 0) carry one sound during the first of these spans of frames."""
    stretches = [
        samples.read(first * samples.rate // FRAME_RATE, last * samples.rate // FRAME_RATE)
        for first, last in np.minimum(spans, spans[:, :1] + _FRAMES_COMPARED)[:_TOKENS_COMPARED].tolist()
    ]
    pair = np.nan_to_num(np.concatenate(stretches)[:, [one, other]].astype(float), posinf=0, neginf=0)
    pair /= abs(pair).max(initial=0) or 1
    pair -= pair.mean(axis=0)
    delay = round(_LONGEST_DELAY_SECONDS * samples.rate)
    spectra = np.fft.rfft(pair, 1 << (len(pair) + delay).bit_length(), axis=0)
    correlation = np.fft.irfft(spectra[:, 0] * spectra[:, 1].conj())[np.arange(-delay, delay + 1)]
    return bool(abs(correlation).max() >= _SAME_VOICE * np.linalg.norm(pair, axis=0).prod())


def _choose(
    samples: Samples, spans: Array, contrast: Floats, loudness: Floats, tie: float
) -> tuple[int, bool]:
    """The channel from 1, or IN_DOUBT; and whether several came close."""
    behind = contrast.max() - contrast
    audible = loudness >= loudness[behind <= tie].max() - _FAINT
    close = np.flatnonzero(audible & (behind <= tie)).tolist()
    best = max(close, key=lambda channel: contrast[channel] + loudness[channel] / 2)
    rivals = np.flatnonzero(audible & (behind <= max(tie, _CHANCE / np.sqrt(len(spans))))).tolist()
    if all(same_voice(samples, spans, best, other) for other in rivals if other != best):
        return best + 1, len(close) > 1
    return IN_DOUBT, True


def relative_levels(levels: Floats) -> Floats:
    """Each channel's levels from 0, for pauses, to DEPTH at its peak. A click does not count as the peak."""
    peaks = np.percentile(levels, 99, axis=1, keepdims=True)
    return (levels - peaks + DEPTH).clip(0, DEPTH)


def loudest_voice(samples: Samples, levels: Floats) -> int:
    """The channel of a recording whose labels give no times, or IN_DOUBT if several hold different sounds."""
    quiet, loud = np.percentile(levels, [5, 95], axis=1)
    peak = int(levels.max(axis=0).argmax())
    around_peak = np.array([[max(0, peak - _FRAMES_COMPARED // 2), levels.shape[1]]])
    return _choose(samples, around_peak, np.minimum(loud - quiet, DEPTH), loud, _UNTIMED_TIE)[0]


def talkers(levels: Floats) -> list[int]:
    """The channels (from 0) of an unlabelled recording that each carry a voice of their own; at least one."""
    if not levels.size:
        return [0]
    quiet, loud = np.percentile(levels, [5, 99], axis=1)
    ranges, relative = np.minimum(loud - quiet, DEPTH), relative_levels(levels)
    best_first = np.argsort(-(ranges + loud / 2), kind="stable").tolist()
    own = best_first[:1]
    for channel in best_first[1:]:
        speaking = relative[channel] > DEPTH - _SPEECH
        leads = relative[channel] - relative[own].max(axis=0) > _OTHER_TALKER
        if ranges[channel] >= _SPEECH and leads[speaking].mean() > _OWN_SHARE:
            own.append(channel)
    return sorted(own)


def span_means(levels: Floats, spans: Array) -> Floats:
    """(spans, channels): the mean level in each span of frames."""
    totals = np.pad(levels.cumsum(axis=1), ((0, 0), (1, 0))).T
    return (totals[spans[:, 1]] - totals[spans[:, 0]]) / np.diff(spans)


def _of_other_talkers(by_token: Floats, chosen: int, tied: bool, has_speaker: bool) -> Array:
    """Which tokens belong on the channel where they stand out most, whichever was chosen for them all.

    by_token: (tokens, channels), their relative levels, in order of time.
    """
    second, best = np.sort(by_token)[:, -2:].T
    if chosen == IN_DOUBT:
        return best - second > _OTHER_TALKER
    lead = best - by_token[:, chosen - 1]
    if tied:
        # Two talkers' vowels nearly all lead on one channel. On a microphone and a laryngograph, few do.
        return (lead > _OTHER_TALKER) & (np.median(best - second) > _OTHER_TALKER)
    if has_speaker:
        # A weak vowel may be drowned by someone who has no labels. A whole turn is not.
        neighbours = sliding_window_view(np.pad(lead, _TURN_TOKENS // 2, "reflect"), _TURN_TOKENS)
        lead = np.minimum(lead, np.median(neighbours, axis=1))
    return lead > _OTHER_TALKER


def choose_channels(samples: Samples, levels: Floats, tokens: Array, offset: float) -> Array:
    """The channel of each token of a recording. Those that are stated stay.

    levels: (channels, frames) for the whole recording.
    """
    channels, frames = tokens["channel"].copy(), levels.shape[1]
    if not frames or np.isnan(tokens["start"][0]):
        channels[channels == UNCHOSEN] = loudest_voice(samples, levels) if frames else 1
        return channels
    times = (np.column_stack([tokens["start"], tokens["end"]]) + offset).clip(0, frames / FRAME_RATE)
    spans = np.minimum([frame_span(start, end) for start, end in times.tolist()], (frames - 1, frames))
    relative = relative_levels(levels)
    for voice in np.unique(tokens["voice"][channels == UNCHOSEN]):
        own = tokens["voice"] == voice
        vowels = own & tokens["is_vowel"]
        evidence = spans[vowels if vowels.any() else own]
        inside = np.zeros(frames, bool)
        for first, last in evidence.tolist():
            inside[first:last] = True
        contrast = relative[:, inside].mean(axis=1)
        if not inside.all():
            contrast -= relative[:, ~inside].mean(axis=1)
        chosen, tied = _choose(samples, evidence, contrast, levels[:, inside].mean(axis=1), _TIE)
        choice = np.full(own.sum(), chosen)
        # Tokens with no speaker, or in one tier for two talkers, need not all be on one channel.
        if voice < 0 or (chosen != IN_DOUBT and (tied or own.all())):
            heard = relative.min(axis=1) < DEPTH / 2  # a channel of steady noise is at its peak throughout
            if chosen == IN_DOUBT or heard[chosen - 1]:
                by_token = span_means(relative, spans[own]) * heard
                others = _of_other_talkers(by_token, chosen, tied, has_speaker=voice >= 0)
                choice[others] = 1 + by_token.argmax(axis=1)[others]
        channels[own] = np.where(channels[own] == UNCHOSEN, choice, channels[own])
    return channels


def usual_channels(tokens: pd.DataFrame, channels: Array) -> Array:
    """For each token, the channel that its speaker has in nearly all recordings, or else UNCHOSEN.

    channels: (tokens,), from 1 where one of several was chosen.
    """
    chosen = tokens[["speaker", "file"]].assign(channel=channels)[channels > 0].drop_duplicates()
    counts = chosen.groupby(["speaker", "channel"], observed=True).size()
    totals = counts.groupby("speaker", observed=True).transform("sum")
    usual = dict(counts.index[(counts >= _FEWEST_RECORDINGS) & (counts >= _USUAL_SHARE * totals)])
    return np.array([usual.get(speaker, UNCHOSEN) for speaker in tokens["speaker"].tolist()])
