"""From a piece of a recording to clips of audio, or to the reason why a token has none."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array
from lpcore.signal.levels import FRAME_RATE
from vowels.execution.channels import choose_channels
from vowels.execution.contours import Samples
from vowels.execution.label_fit import check_fit, mp3_offset
from vowels.execution.one_word import locate_vowel
from vowels.execution.planning import IN_DOUBT, MEAN, NOT_SELECTED, UNCHOSEN, Piece, Survey
from vowels.io.audio import AudioFile, one_channel
from vowels.io.decoding import AudioError
from vowels.schema import Status

MARGIN_SECONDS = 0.1
LONGEST_TOKEN_SECONDS = 60.0
# Aligners round times to hundredths, so the last label may end just after the audio.
_OVERSHOOT_SECONDS = 0.00501
# Tokens of a long recording that lie close together are read with one call.
_READ_SECONDS, _GAP_SECONDS = 10.0, 0.5


class Clip(NamedTuple):
    """One channel of a whole recording of up to 30 s, or of one token of a longer one with a margin.

    Attributes
    ----------
    signal : ndarray of shape (samples,)
        float64 with full scale at 1.
    rate : int
        Samples per second.
    spans : ndarray of shape (n, 2)
        The tokens' starts and ends in seconds from the signal's start. They may overshoot it by 5 ms.
    rows : ndarray of shape (n,)
        The tokens' rows in the table, rising.
    bounded : bool
        False where the table gave no times, so that the span is that of the vowel found in the recording.
    """

    signal: Array
    rate: int
    spans: Array
    rows: Array
    bounded: bool


class Cutting(NamedTuple):
    """How clips are cut: the arguments of `walk` with these names."""

    raw: bool = False
    margin: float = MARGIN_SECONDS
    stretch: float = 0.0


class Notes(NamedTuple):
    """What reading found out, by row: why a token has no clip, and what was not as the table had it."""

    failures: dict[int, str]
    spans: dict[int, tuple[float, float]]
    channels: dict[int, int]  # in recordings with several
    offsets: dict[int, float]


class _Token(NamedTuple):
    row: int
    start: float  # seconds, in the audio as we decode it
    end: float


def survey(piece: Piece, audio: AudioFile, samples: Samples) -> Survey:
    """Place all of a recording's tokens in it, or raise `AudioError` if they do not fit."""
    if not samples.frames:
        raise AudioError(Status.EMPTY_AUDIO)
    offset = piece.known_offset or 0.0
    if audio.mp3 and piece.grid_length is not None:
        offset = mp3_offset(audio.mp3, samples.frames, samples.rate, piece.grid_length)
    channels, levels = piece.tokens["channel"], None
    if samples.channels > 1 and UNCHOSEN in channels:
        levels = samples.levels(0, max(1, samples.frames * FRAME_RATE // samples.rate))
        channels = choose_channels(samples, levels, piece.tokens, offset)
    if piece.known_offset is None:
        check_fit(samples, levels, piece.tokens, channels, offset, piece.grid_length)
    return Survey(samples.frames, audio.seeks, offset, channels)


def _span_fault(start: float, end: float, duration: float) -> str | None:
    if start < -_OVERSHOOT_SECONDS:
        return Status.BEFORE_AUDIO
    if end > duration + _OVERSHOOT_SECONDS or start >= duration:
        return Status.AFTER_AUDIO
    if end - start > LONGEST_TOKEN_SECONDS:
        return f"{Status.TOO_LONG} of {LONGEST_TOKEN_SECONDS:g} s"
    return None


def _sample_fault(signal: Array, rate: int, start: float, end: float, may_be_nonfinite: bool) -> str | None:
    if fault := _span_fault(start, end, len(signal) / rate):
        return fault
    first, last = max(0, int(start * rate)), min(math.ceil(end * rate), len(signal))
    if may_be_nonfinite and not np.isfinite(signal[first:last]).all():
        return Status.NOT_FINITE
    if last - first < 3:
        return Status.TOO_SHORT
    # The outer two samples may belong to the neighbours. Comparing two others settles nearly every token.
    if signal[first + 1] == signal[(first + last) // 2] and np.ptp(signal[first + 1 : last - 1]) == 0:
        return Status.SILENCE
    return None


def _runs(tokens: list[_Token], margin: float, longest: float, widest_gap: float) -> Iterator[list[_Token]]:
    """Neighbouring tokens that with their margins fill at most `longest` seconds, or else a single token."""
    run: list[_Token] = []
    for token in tokens:
        if run and (
            token.end - run[0].start + 2 * margin > longest or token.start - run[-1].end > widest_gap
        ):
            yield run
            run = []
        run.append(token)
    if run:
        yield run


class ClipCutter:
    """Cuts the clips of one open recording, and notes what becomes of each token."""

    def __init__(self, audio: AudioFile, samples: Samples, cutting: Cutting, notes: Notes) -> None:
        self._audio, self._samples, self._cutting, self._notes = audio, samples, cutting, notes

    def clips(self, piece: Piece, placed: Survey) -> Iterator[Clip]:
        """The clips of a piece's selected tokens."""
        notes, by_channel = self._notes, dict[int, list[_Token]]()
        for (row, start, end, *_), channel in zip(
            piece.tokens.tolist(), placed.channels.tolist(), strict=True
        ):
            if row != NOT_SELECTED:
                token = _Token(row, start + placed.offset, end + placed.offset)
                by_channel.setdefault(channel or 1, []).append(token)
        for channel, tokens in by_channel.items():
            if self._samples.channels > 1:
                notes.channels.update((token.row, channel) for token in tokens)
            if placed.offset:
                notes.offsets.update((token.row, placed.offset) for token in tokens)
        self._fail(by_channel.pop(IN_DOUBT, []), Status.CHANNEL_IN_DOUBT)

        if self._samples.whole is None and not math.isnan(piece.tokens["start"][0]):
            yield from self._from_long_recording(by_channel)
            return
        for channel, tokens in by_channel.items():
            try:
                yield from self._from_whole_recording(tokens, channel)
            except AudioError as error:
                self._fail(tokens, error)

    def _fail(self, tokens: list[_Token], reason: object) -> None:
        self._notes.failures.update((token.row, str(reason)) for token in tokens)

    def _signal(self, samples: Array, channel: int) -> Array:
        return one_channel(samples, "mean" if channel == MEAN else channel, raw=self._cutting.raw)

    def _from_whole_recording(self, tokens: list[_Token], channel: int) -> Iterator[Clip]:
        rate, duration = self._samples.rate, self._samples.frames / self._samples.rate
        bounded = not math.isnan(tokens[0].start)
        if not bounded and (fault := _span_fault(0, duration, duration)):
            raise AudioError(fault)
        signal = self._signal(self._samples.read(0, self._samples.frames), channel)
        if not bounded:
            if fault := _sample_fault(signal, rate, 0, duration, self._audio.may_be_nonfinite):
                raise AudioError(fault)
            span = locate_vowel(signal, rate)
            tokens = [_Token(token.row, *span) for token in tokens]
            self._notes.spans.update((token.row, span) for token in tokens)
        yield from self._clip(signal, 0, tokens, bounded)

    def _from_long_recording(self, by_channel: dict[int, list[_Token]]) -> Iterator[Clip]:
        duration = self._samples.frames / self._samples.rate
        margin, stretch = self._cutting.margin, self._cutting.stretch
        reads: list[tuple[list[_Token], int]] = []
        for channel, tokens in by_channel.items():
            inside = []
            for token in tokens:
                if fault := _span_fault(token.start, token.end, duration):
                    self._fail([token], fault)
                else:
                    inside.append(token)
            longest, gap = (stretch, stretch) if stretch else (_READ_SECONDS, _GAP_SECONDS)
            reads += [(run, channel) for run in _runs(inside, margin, longest, gap)]
        # In order of time over all channels, as a forward decoder needs.
        for run, channel in sorted(reads, key=lambda read: read[0][0].start):
            origin, finish = self._bounds(run)
            try:
                signal = self._signal(self._samples.read(origin, finish), channel)
            except AudioError as error:
                self._fail(run, error)
                continue
            for tokens in [run] if stretch else [[token] for token in run]:
                first, last = self._bounds(tokens)
                own = signal[first - origin : last - origin]
                # Neighbours' margins overlap, so work that changes its samples in place needs a copy.
                yield from self._clip(own if self._cutting.raw else own.copy(), first, tokens, True)

    def _bounds(self, tokens: list[_Token]) -> tuple[int, int]:
        """The samples from the first token's margin to the last one's."""
        rate, margin = self._samples.rate, self._cutting.margin
        end = max(token.end for token in tokens)
        return max(0, round((tokens[0].start - margin) * rate)), round((end + margin) * rate)

    def _clip(self, signal: Array, first: int, tokens: list[_Token], bounded: bool) -> Iterator[Clip]:
        """The clip of those tokens that have sound, if any do. The signal starts at sample `first`."""
        rate, rows, spans = self._samples.rate, [], []
        for row, start, end in sorted(tokens):
            start, end = start - first / rate, end - first / rate
            if fault := _sample_fault(signal, rate, start, end, self._audio.may_be_nonfinite):
                self._notes.failures[row] = str(fault)
            else:
                rows.append(row)
                spans.append((start, end))
        if rows:
            yield Clip(signal, rate, np.array(spans), np.array(rows), bounded)
