"""Paper A's Figure 2, and pictures of its tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import fusion
from vowels import plots
from vowels.studies.paper_a.experiments import ORDER, SNRS, Outputs, Run
from vowels.studies.paper_a.speech import RATE, Speech
from vowels.studies.paper_a.tables import NAMES, NETWORKS
from vowels.studies.results import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def pictures(speech: Speech, runs: Run, outputs: Sequence[Outputs]) -> dict[str, Picture]:
    """Each picture under the name of the table that it comes before."""
    scores = np.concatenate([output.scores for output in outputs], axis=1)
    truth = np.concatenate([output.truth for output in outputs])
    vowel = next((i for i, name in enumerate(speech.vowels) if name.lower() in ("a", "aa", "ɑ")), 0)
    # The sixth synthetic token has a period of 45 samples, so that its harmonics show.
    rows = np.flatnonzero(speech.classes == vowel)
    frame = speech.frames[rows[min(5, len(rows) - 1)]]

    def envelope(figure: Figure) -> None:
        plots.lp_envelope(frame, RATE, ORDER, window=speech.window, ax=figure.subplots())

    def noise(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        plots.accuracy_by_snr(SNRS, dict(zip(NAMES, runs.noisy.swapaxes(0, 1) / 100, strict=True)), ax=left)
        rules = dict(zip(NETWORKS, runs.networks.swapaxes(0, 1) / 100, strict=True))
        rules |= {"searched on held-out data": runs.searched_on_held_out[:, 0] / 100, "vote": runs.vote / 100}
        plots.accuracy_by_snr(SNRS, rules, ax=right).set(
            title="Networks and fusion, on the cepstrum", ylabel=""
        )
        left.set_title("Features, with the MLP")

    def triangle(figure: Figure) -> None:
        plots.weight_triangle(fusion.search_weights(scores, truth, steps=200), NETWORKS, ax=figure.subplots())

    def confusions(figure: Figure) -> None:
        noisiest = np.concatenate([np.repeat(SNRS, len(each.truth) // len(SNRS)) == 0 for each in outputs])
        vowels = np.array(speech.vowels, dtype=object)
        decided = vowels[fusion.majority_vote(scores[:, noisiest])]
        plots.confusion_matrix(vowels[truth[noisiest]], decided, ax=figure.subplots())

    return {
        "table-01": Picture(
            "figure-2",
            f"Figure 2. The LP envelope of one token of '{speech.vowels[vowel]}'",
            "The paper draws the magnitude against normalised frequency; this has decibels and hertz.",
            envelope,
        ),
        "table-08": Picture(
            "figure-noise",
            "Accuracy in noise",
            "Tables 8 to 12: means, with bands of one standard deviation.",
            noise,
            (10, 4.2),
        ),
        "table-12": Picture(
            "figure-weights",
            "Accuracy at every weighting",
            "Linear fusion on the test tokens of all runs and conditions. Each corner is one network alone.",
            triangle,
            (6.4, 5),
        ),
        "table-13": Picture(
            "figure-confusions",
            "Confusions of the majority vote at 0 dB",
            "All runs together.",
            confusions,
            (6, 4.8),
        ),
    }
