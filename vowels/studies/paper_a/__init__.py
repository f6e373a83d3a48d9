"""Paper A: LP features, three neural networks and their fusion, in noise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lpcore import checks
from lpcore.files import StrPath
from vowels.corpus import SourceLike, document_reading, read_source
from vowels.io.audio import Channel
from vowels.studies.page import prepare_folder, write_report
from vowels.studies.paper_a.claims import claims
from vowels.studies.paper_a.experiments import Experiments, Outputs, Run
from vowels.studies.paper_a.pictures import pictures
from vowels.studies.paper_a.speech import FEWEST_SPEAKERS, Speech, recorded_speech, synthetic_speech
from vowels.studies.paper_a.tables import tables
from vowels.studies.recordings import check_source
from vowels.studies.results import MOST_SEEDS, Picture, Report, Table

_NAME = "paper-a"
_SYNTHETIC_RUNS, _RECORDED_RUNS = 20, 6
_STARTS = {"uniform": "uniform within ±0.5", "nguyen-widrow": "by Nguyen and Widrow's rule"}


def _reading_guide(seeds: int, start: str, synthetic: bool) -> list[str]:
    runs = (
        f"Each cell is the mean ± standard deviation of {seeds} runs, each with its own noise and starting "
        f"weights ({start}). Robustness and the fusion rules are compared by their mean from 30 to 0 dB. A "
        "comparison holds or fails only where the 95% interval of the paired difference leaves out zero."
    )
    if synthetic:
        return [
            runs,
            "The paper's values come from one run. One reproduces if it lies within two standard "
            "deviations and one test token (1.4 points) of our mean; the others are marked ✗.",
        ]
    return [
        runs + " All runs draw on the same speakers, so the intervals speak for this corpus only.",
        "The paper's values, from four synthetic vowels, are shown for orientation. Its error goals are "
        "scaled to the same share of a constant output's error, and the RBF has at most one unit for four "
        "tokens.",
    ]


def _report(speech: Speech, runs: Run, outputs: list[Outputs], start: str) -> Report:
    picture_before = pictures(speech, runs, outputs)
    parts: list[Table | Picture] = []
    for table in tables(runs, speech.synthetic):
        if table.name in picture_before:
            parts.append(picture_before[table.name])
        parts.append(table)
    method = [
        "Byorick, Ramachandran and Polikar, Isolated Vowel Recognition Using Linear Predictive Features and "
        "Neural Network Classifier Fusion.",
        speech.description,
        *_reading_guide(len(outputs), start, speech.synthetic),
    ]
    title = f"Paper A, rerun on {'synthetic vowels' if speech.synthetic else 'recorded speech'}"
    return Report(_NAME, title, method, claims(runs, speech.synthetic), parts)


@document_reading
def reproduce_a(
    source: SourceLike | None = None,
    folder: StrPath | None = None,
    *,
    seeds: int | None = None,
    init: str = "uniform",
    channel: Channel = None,
    progress: Callable[[int, int], None] | None = None,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
) -> Report:
    """Rerun Byorick, Ramachandran and Polikar's study of LP features, networks and their fusion in noise.

    Parameters
    ----------
    source : path, DataFrame or Source, optional
        Labelled recordings of three speakers or more. None synthesises the paper's four vowels.
    folder : path, optional
        Where paper-a.html goes, with its CSV tables and PNG figures. None writes nothing.
    seeds : int, optional
        The number of runs, at least 2. By default 20 on synthetic vowels and 6 on recordings.
    init : {"uniform", "nguyen-widrow"}
        The MLPs' starting weights.
    channel : int or "mean", optional
        The channel to read, from 1. By default, each speaker's own.
    progress : callable, optional
        Called with the runs done and the runs in all.
    {reading options}

    Returns
    -------
    Report
        Tables of accuracies in percent beside the published ones, and a verdict on each claim.

    Examples
    --------
    >>> report = reproduce_a(seeds=2)
    >>> float(report.tables["table-08"].grid().loc["cepstrum", "20 dB"])
    100.0
    """
    if seeds is None:
        seeds = _SYNTHETIC_RUNS if source is None else _RECORDED_RUNS
    seeds, start = checks.integer(seeds, "seeds", 2, MOST_SEEDS), checks.choice(init, "init", _STARTS)
    reading: dict[str, Any] = {
        "tier": tier,
        "word_tier": word_tier,
        "labels": labels,
        "labels_from": labels_from,
        "speaker_from": speaker_from,
        "sheet": sheet,
        "label": label,
        "speaker": speaker,
    }
    if source is None:
        for name, value in (reading | {"channel": channel}).items():
            if value is not None:
                raise ValueError(f"{name}= needs a source of recordings")
        found = None
    else:
        found = read_source(source, **reading)
        check_source(found, FEWEST_SPEAKERS)
    if folder is not None:
        prepare_folder(folder, _NAME, found.inputs if found else ())

    speech = recorded_speech(found, channel) if found else synthetic_speech()
    runs, outputs = [], []
    for seed in range(seeds):
        run, output = Experiments(speech, seed, init).run()
        runs.append(run)
        outputs.append(output)
        if progress:
            progress(seed + 1, seeds)
    stacked = Run(*(np.stack(field) for field in zip(*runs, strict=True)))
    report = _report(speech, stacked, outputs, start)
    if folder is not None:
        write_report(report, folder)
    return report
