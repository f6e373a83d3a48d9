"""The one way to work through the audio of a source's tokens: in batches, here or on an executor."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from lpcore import checks
from lpcore.checks import Array
from lpcore.parallel import thread_count
from vowels.corpus.source import Source
from vowels.execution import planning
from vowels.execution.batches import Job, Outcome, Work, survey_recording
from vowels.execution.channels import usual_channels
from vowels.execution.clips import LONGEST_TOKEN_SECONDS, MARGIN_SECONDS, Clip, Cutting
from vowels.execution.executors import here_or_in_forks, run_tasks
from vowels.execution.planning import IN_DOUBT, NOT_SELECTED, PIECE_TOKENS, UNCHOSEN, Piece, Survey
from vowels.io.audio import Channel, check_channel
from vowels.schema import Status

__all__ = ["MARGIN_SECONDS", "Clip", "Progress", "Walk", "walk"]

Progress = Callable[[int, int], None]

_FEWEST_BATCH_TOKENS = 64


@dataclass(frozen=True)
class Walk:
    """What `walk` gathered, a row for each token of the source.

    Attributes
    ----------
    values : dict of ndarray
        The work's arrays by name, with NaN (0 if not floats) for failed tokens. Empty if no audio was read.
    status : ndarray of shape (tokens,)
        "ok", or the reason.
    spans : ndarray of shape (tokens, 2)
        Starts and ends in seconds, with the vowels found in recordings that had no times.
    channels : ndarray of shape (tokens,)
        The channel that was read, from 1, or -1 for the mean of all. A failed token may have 0 or -2: none.
    offsets : ndarray of shape (tokens,)
        Seconds that were added to the spans to find them in the audio: 0, but for an MP3 labelled in Praat.
    """

    values: dict[str, Array]
    status: Array
    spans: Array
    channels: Array
    offsets: Array

    @property
    def ok(self) -> Array:
        """(tokens,) whether the status is "ok"."""
        return self.status == Status.OK.value


def _gather(outcome: Outcome, walked: Walk) -> int:
    """Put a batch's results in their rows, and return how many tokens that settles."""
    for rows, values in outcome.results:
        for name, array in values.items():
            array = np.asarray(array)
            if name == "status":
                walked.status[rows] = list(map(str, array.tolist()))
                continue
            if name not in walked.values:
                walked.values[name] = np.empty((len(walked.status), *array.shape[1:]), array.dtype)
            elif (wider := np.result_type(walked.values[name], array)) != walked.values[name].dtype:
                walked.values[name] = walked.values[name].astype(wider)
            walked.values[name][rows] = array
    notes = outcome.notes
    for array, noted in (
        (walked.status, notes.failures),
        (walked.spans, notes.spans),
        (walked.channels, notes.channels),
        (walked.offsets, notes.offsets),
    ):
        if noted:
            array[list(noted)] = list(noted.values())
    return sum(len(rows) for rows, _ in outcome.results) + len(notes.failures)


def _pieces(recordings: list[Piece], status: Array, executor: Executor | None) -> list[Piece]:
    """The recordings, with those that have many tokens surveyed once and then cut into pieces."""
    large = [recording for recording in recordings if len(recording.tokens) > PIECE_TOKENS]
    results: list[tuple[str, Survey | str]] = []
    run_tasks(survey_recording, large, results.append, executor)
    surveys = dict(results)
    pieces = []
    for recording in recordings:
        if len(recording.tokens) <= PIECE_TOKENS:
            pieces.append(recording)
        elif isinstance(survey := surveys[recording.path], Survey):
            pieces += planning.cut(recording, survey)
        else:
            rows = recording.tokens["row"]
            status[rows[rows != NOT_SELECTED]] = survey
    return pieces


def _even_batch_size(tokens: int) -> int:
    """Up to a piece's tokens, so that every thread gets as many batches, but not too few for the kernels."""
    batches = thread_count() * math.ceil(tokens / PIECE_TOKENS / thread_count())
    return max(math.ceil(tokens / max(batches, 1)), _FEWEST_BATCH_TOKENS)


def _run(
    job: Job,
    recordings: list[Piece],
    walked: Walk,
    executor: Executor | None,
    batch_size: int,
    progress: Progress | None,
) -> None:
    """Do the job on these recordings, and put the results in `walked`."""
    batches = planning.batches(_pieces(recordings, walked.status, executor), batch_size)
    done = int((~walked.ok).sum())

    def collect(outcome: Outcome) -> None:
        nonlocal done
        done += _gather(outcome, walked)
        if progress:
            progress(done, len(walked.status))

    if executor:
        run_tasks(job.run, batches, collect, executor)
    elif job.pure:
        run_tasks(job._replace(turn=threading.Lock()).run, batches, collect, None)
    else:
        here_or_in_forks(job.run, batches, collect)


def walk(
    source: Source,
    work: Work,
    *,
    channel: Channel = None,
    raw: bool = False,
    together: bool = False,
    margin: float = MARGIN_SECONDS,
    stretch: float = 0.0,
    pure: bool = False,
    executor: Executor | None = None,
    batch_size: int | None = None,
    progress: Progress | None = None,
) -> Walk:
    """Call work(clip) on the audio of every token, and gather its arrays in the order of `source.tokens`.

    Parameters
    ----------
    source : Source
        From `read_source`.
    work : callable
        Takes a `Clip`, and returns named arrays with a row for each of its tokens. One named "status" may
        give reasons for single tokens. A ValueError becomes the status of the clip's tokens, unless `pure`.
        It must pickle to go to other processes.
    channel : int or "mean", optional
        The channel to read, from 1, or the mean of all. None obeys a `channel` column, or else reads each
        speaker from the channel where their vowels stand out.
    raw : bool
        Hand 16-bit audio over as int16, which is quicker for work that does not depend on the level.
        Such clips may share samples, so do not change them.
    together : bool
        Hand work a list of clips at one rate, which spares many small calls.
    margin : float
        The seconds on each side of a token that its clip holds, in recordings of over 30 s.
    stretch : float
        In such recordings, let neighbouring tokens share a clip of at most so many seconds.
    pure : bool
        A promise that work is safe on several threads at once, and reports tokens' faults only in "status".
        It then runs on as many threads as `lpcore.threads` allows, and whatever it raises is raised here.
    executor : concurrent.futures.Executor, optional
        Is sent paths and spans. With None, work that is not pure runs on this thread, or in forks of this
        process inside `vowels.forking.allow_forks`.
    batch_size : int, optional
        About how many tokens go into a task. No result depends on it.
    progress : callable, optional
        Called on this thread with (tokens done, tokens in all).

    Returns
    -------
    Walk
        The arrays, and each token's status, span and channel.
    """
    if "file" not in source.tokens:
        raise ValueError("this table has no `file` column, so there is no audio to work on")
    check_channel(channel)
    total = len(source.tokens)
    batch_size = checks.integer(_even_batch_size(total) if batch_size is None else batch_size, "batch_size")
    margin = checks.number(margin, "margin (in seconds)", 0, LONGEST_TOKEN_SECONDS)
    stretch = checks.number(stretch, "stretch (in seconds)", 0, 10 * LONGEST_TOKEN_SECONDS)

    recordings, status = planning.recordings(source, channel)
    spans = source.tokens[["start", "end"]].to_numpy(float, copy=True)
    walked = Walk({}, status, spans, planning.asked_channels(source.tokens, channel), np.zeros(total))
    job = Job(work, Cutting(raw, margin, stretch), together, pure)
    _run(job, recordings, walked, executor, batch_size, progress)

    # One word tells little about its channel, but the speaker's other recordings may settle it.
    if (in_doubt := walked.channels == IN_DOUBT).any():
        usual = np.where(in_doubt, usual_channels(source.tokens, walked.channels), UNCHOSEN)
        status[usual != UNCHOSEN] = Status.OK.value
        _run(job, planning.on_channels(recordings, usual), walked, executor, batch_size, None)

    failed = ~walked.ok
    walked.channels[~failed & (walked.channels == UNCHOSEN)] = 1
    for values in walked.values.values():
        values[failed] = np.nan if values.dtype.kind == "f" else 0
    return walked
