"""Paper A: LP features, three neural networks and their fusion, in noise."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lpcore import checks
from lpcore.files import StrPath
from vowels.corpus import SourceLike, read_source
from vowels.studies.page import prepare_folder, write_report
from vowels.studies.paper_a.claims import claims
from vowels.studies.paper_a.experiments import Experiments, Run
from vowels.studies.paper_a.pictures import pictures
from vowels.studies.paper_a.speech import FEWEST_SPEAKERS, recorded_speech, synthetic_speech
from vowels.studies.paper_a.tables import tables
from vowels.studies.recordings import check_source
from vowels.studies.results import MOST_SEEDS, Picture, Report, Table

_NAME = "paper-a"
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


def reproduce_a(
    source: SourceLike | None = None,
    folder: StrPath | None = None,
    *,
    seeds: int | None = None,
    init: str = "uniform",
    channel: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Any,
) -> Report:
    """Rerun Byorick, Ramachandran and Polikar's study. Accuracies in the report are in percent.

    source: labelled recordings of three speakers or more, with the options of `read_source`.
        None synthesises the paper's four vowels.
    folder: where paper-a.html goes, with its CSV tables and PNG figures. None writes nothing.
    seeds: the number of runs, at least 2. None is 20 on synthetic vowels and 6 on recordings.
    init: the MLPs' starting weights, "uniform" or "nguyen-widrow".
    channel: which one to read, from 1. None averages them.
    progress: called with (runs done, runs in all).
    """
    seeds = checks.integer((20 if source is None else 6) if seeds is None else seeds, "seeds", 2, MOST_SEEDS)
    start = checks.choice(init, "init", _STARTS)
    found = None if source is None else read_source(source, **reading)
    if found:
        check_source(found, FEWEST_SPEAKERS)
    elif reading or channel is not None:
        raise ValueError(f"{next(iter(reading), 'channel')} needs a source of recordings")
    if folder is not None:
        prepare_folder(folder, _NAME, found.inputs if found else ())

    speech = recorded_speech(found, channel) if found else synthetic_speech()
    results = []
    for seed in range(seeds):
        results.append(Experiments(speech, seed, init).run())
        if progress:
            progress(seed + 1, seeds)
    singles, outputs = zip(*results, strict=True)
    runs = Run._make(map(np.stack, zip(*singles, strict=True)))
    before = pictures(speech, runs, outputs)
    parts: list[Table | Picture] = []
    for table in tables(runs, speech.synthetic):
        parts += [before[table.name], table] if table.name in before else [table]
    method = [
        "Byorick, Ramachandran and Polikar, Isolated Vowel Recognition Using Linear Predictive Features and "
        "Neural Network Classifier Fusion.",
        speech.description,
        *_reading_guide(seeds, start, speech.synthetic),
    ]
    title = f"Paper A, rerun on {'synthetic vowels' if speech.synthetic else 'recorded speech'}"
    report = Report(_NAME, title, method, claims(runs, speech.synthetic), parts)
    if folder is not None:
        write_report(report, folder)
    return report
