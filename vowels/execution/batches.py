"""A worker's task: read a batch of pieces, and do the work on their clips."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from lpcore.checks import Array
from lpcore.parallel import threads
from vowels.execution.clips import Clip, ClipCutter, Cutting, Notes, survey
from vowels.execution.contours import Samples
from vowels.execution.planning import NOT_SELECTED, Piece, Survey
from vowels.io.audio import open_audio
from vowels.io.decoding import AudioError

Work = Callable[[Any], Mapping[str, Array]]  # takes a Clip, or with `together` a list of them

_GROUP_SAMPLES = 1 << 22
_UNCOMPRESSED = (".wav", ".sph", ".aif", ".aiff")
_KEPT_BYTES = 30 << 20  # glibc learns from blocks of up to 32 MB


class Outcome(NamedTuple):
    """results: the rows and the arrays of each call of the work."""

    results: list[tuple[Array, Mapping[str, Array]]]
    notes: Notes


def survey_recording(recording: Piece) -> tuple[str, Survey | str]:
    """The path, and the survey or else the status of all the recording's tokens."""
    try:
        with open_audio(recording.path) as audio:
            return recording.path, survey(recording, audio, Samples(audio, audio.frames))
    except AudioError as error:
        return recording.path, str(error)


def _clips(batch: list[Piece], cutting: Cutting, notes: Notes) -> Iterator[Clip]:
    for path, run in groupby(batch, lambda piece: piece.path):
        pieces = list(run)
        try:
            with open_audio(path) as audio:
                known = pieces[0].survey
                samples = Samples(audio, known.frames if known else audio.frames)
                cutter = ClipCutter(audio, samples, cutting, notes)
                while pieces:
                    yield from cutter.clips(pieces[0], pieces[0].survey or survey(pieces[0], audio, samples))
                    del pieces[0]
        except AudioError as error:
            rows = (row for piece in pieces for row in piece.tokens["row"].tolist() if row != NOT_SELECTED)
            notes.failures.update(dict.fromkeys(rows, str(error)))


def _groups(clips: Iterator[Clip], most_samples: int) -> Iterator[list[Clip]]:
    """Runs of clips at one rate, each ending once it holds so many samples."""
    for _, run in groupby(clips, lambda clip: clip.rate):
        group, samples = [], 0
        for clip in run:
            group.append(clip)
            samples += len(clip.signal)
            if samples >= most_samples:
                yield group
                group, samples = [], 0
        if group:
            yield group


def _keep_freed_memory() -> None:
    """Spare each batch the page faults of getting its memory anew, which cost as much as reading the audio.

    glibc hands free memory back to the system once it exceeds twice the largest block freed so far (see
    M_MMAP_THRESHOLD in `man mallopt`). This block is never touched, and elsewhere has no effect.
    """
    np.empty(_KEPT_BYTES, np.uint8)


class Job(NamedTuple):
    """The work and the arguments of `walk` with these names.

    turn: held while uncompressed audio is read. That is mostly Python between brief system calls, and two
        threads at it would pass the interpreter's lock back and forth at each one. So they take turns, and
        one reads while the others are in kernels.
    """

    work: Work
    cutting: Cutting
    together: bool
    pure: bool
    turn: AbstractContextManager[Any] = nullcontext()

    def run(self, batch: list[Piece]) -> Outcome:
        """One task."""
        _keep_freed_memory()
        outcome = Outcome([], Notes({}, {}, {}, {}))
        groups = _groups(_clips(batch, self.cutting, outcome.notes), _GROUP_SAMPLES if self.together else 0)
        turn = self.turn if batch[0].path.lower().endswith(_UNCOMPRESSED) else nullcontext()
        with threads(1):  # batches are the unit of parallel work
            while True:
                with turn:
                    group = next(groups, None)
                if group is None:
                    return outcome
                self._work_on(group, outcome)

    def _work_on(self, group: list[Clip], outcome: Outcome) -> None:
        try:
            values = self.work(group if self.together else group[0])
        except ValueError as error:
            if self.pure:
                raise
            if len(group) == 1:
                outcome.notes.failures.update(dict.fromkeys(group[0].rows.tolist(), str(error)))
            else:  # so that it does not matter which clips came together
                for clip in group:
                    self._work_on([clip], outcome)
        else:
            outcome.results.append((np.concatenate([clip.rows for clip in group]), values))
