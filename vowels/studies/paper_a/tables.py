"""Paper A's Tables 1 to 13, and the tables that go beyond them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vowels.studies.paper_a import published
from vowels.studies.paper_a.experiments import BEST, FEATURES, GOALS, ORDERS, SNRS, WEAK_NETWORKS, Run
from vowels.studies.paper_a.speech import Array
from vowels.studies.results import Table, cells

CONDITIONS = ["clean" if np.isinf(snr) else f"{snr} dB" for snr in SNRS]
NETWORKS = ("MLP", "RBF", "PNN")
NAMES = list(FEATURES.values())
CHOICES = ("on the test set", "on held-out data")
# One of the paper's 72 test tokens, and its rounding.
ONE_TOKEN = 100 / 72 + 0.02


def tables(runs: Run, synthetic: bool) -> list[Table]:
    """Published values stand beside every cell, but only synthetic vowels are judged against them."""
    found = []

    def add(
        name: int | str,
        title: str,
        note: str,
        values: Array,
        rows: Sequence[object],
        columns: Sequence[object] = CONDITIONS,
        paper: ArrayLike = np.nan,
        *,
        judged: bool = True,
        decimals: int = 1,
    ) -> None:
        if isinstance(name, int):
            name, title = f"{name:02}", f"Table {name}. {title}"
        values = values.reshape(-1, len(rows), len(columns))
        slack = ONE_TOKEN if synthetic and judged else np.nan
        found.append(
            Table(f"table-{name}", title, note, cells(values, rows, columns, paper, slack), decimals)
        )

    rows = [f"order {order}" for order in ORDERS]
    for i, name in enumerate(NAMES):
        note = "Accuracy (%) of a weak MLP, with 25 hidden units and an error goal of 0.1, on clean speech."
        add(
            i + 1,
            f"LP order: {name}",
            note,
            runs.by_order[:, i],
            rows,
            ["accuracy"],
            published.BY_ORDER[i, :, None],
        )

    goals = [f"goal {goal}" for goal in GOALS]
    note = "Accuracy (%) at order 12, with 25 hidden units."
    add(5, "Unperturbed features", note, runs.unperturbed, NAMES, goals, published.UNPERTURBED)
    note = (
        "Each test feature moves by a uniform amount, up to its standard deviation in training. The paper "
        "does not give the size of its perturbation, so its values cannot be reproduced and are not "
        "judged."
    )
    add(6, "Perturbed features", note, runs.perturbed, NAMES, goals, published.PERTURBED, judged=False)
    decrease = 100 * (runs.unperturbed - runs.perturbed) / np.maximum(runs.unperturbed, 1e-9)
    note = "As a percentage of Table 5, which is how the paper computed all but one of its cells. Not judged."
    add(7, "Loss from perturbation", note, decrease, NAMES, goals, published.DECREASE, judged=False)

    note = "Accuracy (%) of an MLP with 30 hidden units and an error goal of 0.01, trained on clean speech."
    add(8, "Noisy test speech", note, runs.noisy, NAMES, paper=published.NOISY)
    note = "Accuracy (%) on the cepstrum of order 12. The RBF has a spread of 1, the PNN of 0.3."
    add(9, "The three networks", note, runs.networks, NETWORKS, paper=published.NETWORKS)
    note = "The PNN answers with a one and zeros, as the paper's evidently did, so it outweighs the others."
    add(10, "Linear fusion with equal weights", note, runs.equal, ["equal weights"], paper=published.EQUAL)
    note = "The paper's five best weights for the MLP, RBF and PNN, applied to our networks."
    rows = [" / ".join(map(str, weights)) for weights in published.TRIPLETS]
    add(11, "Linear fusion with the paper's weights", note, runs.triplets, rows, paper=published.WEIGHTED)
    note = (
        "Each run searches all weights in tenths for the best mean over the six conditions. The paper "
        "searched on its test set, which flatters the result; weights from held-out data show what to "
        "expect on new speech."
    )
    rows = [f"rank {rank + 1}, chosen {where}" for rank in range(BEST) for where in CHOICES]
    paper = np.full((len(rows), len(SNRS)), np.nan)
    paper[0] = published.WEIGHTED[1]
    add("11-searched", "Table 11, searched anew", note, runs.searched, rows, paper=paper)
    rows = [f"chosen {where}" for where in CHOICES]
    note = "The best weights of each run, in percent."
    add("11-weights", "Table 11, the weights found", note, 100 * runs.weights, rows, NETWORKS, decimals=0)
    add(
        12,
        "Majority vote",
        "A tie goes to the highest summed output.",
        runs.vote,
        ["vote"],
        paper=published.VOTE,
    )
    note = "A network's vote counts ln(1 / training error), with half a token as the least error."
    add(13, "Weighted majority vote", note, runs.weighted_vote, ["weighted vote"], paper=published.VOTE)
    note = (
        f"What the paper's section 3.3 proposes: {WEAK_NETWORKS} of the weak MLPs of Tables 1 to 4, on the "
        "cepstrum, each trained on its own third of the training tokens and weighted by its error on all "
        "of them."
    )
    add(
        "weak", "A vote of many weak networks", note, runs.weak, ["one weak network", "vote", "weighted vote"]
    )
    return found
