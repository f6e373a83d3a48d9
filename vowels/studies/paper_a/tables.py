"""Paper A's Tables 1 to 13, and the tables that go beyond them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lpcore.checks import Array
from vowels.studies.paper_a import published
from vowels.studies.paper_a.experiments import BEST, FEATURES, GOALS, ORDERS, SNRS, WEAK_NETWORKS, Run
from vowels.studies.results import Table, cells

CONDITIONS = ["clean" if np.isinf(snr) else f"{snr} dB" for snr in SNRS]
NETWORKS = ("MLP", "RBF", "PNN")
NAMES = list(FEATURES.values())
_CHOSEN = ("on the test set", "on held-out data")
# One of the paper's 72 test tokens, and its rounding.
ONE_TOKEN = 100 / 72 + 0.02


class _Draft(NamedTuple):
    """A table before its runs are averaged."""

    name: str
    title: str
    note: str
    runs: Array  # (runs, rows, columns), where an axis of one row or column may be left out
    rows: Sequence[object]
    columns: Sequence[object] = CONDITIONS
    paper: ArrayLike = np.nan
    judged: bool = True
    decimals: int = 1


def _clean_speech(runs: Run) -> Iterator[_Draft]:
    for i, name in enumerate(NAMES):
        yield _Draft(
            f"{i + 1:02}",
            f"Table {i + 1}. LP order: {name}",
            "Accuracy (%) of a weak MLP, with 25 hidden units and an error goal of 0.1, on clean speech.",
            runs.by_order[:, i],
            rows=[f"order {order}" for order in ORDERS],
            columns=["accuracy"],
            paper=published.BY_ORDER[i, :, None],
        )
    by_goal = partial(_Draft, rows=NAMES, columns=[f"goal {goal}" for goal in GOALS])
    yield by_goal(
        "05",
        "Table 5. Unperturbed features",
        "Accuracy (%) at order 12, with 25 hidden units.",
        runs.unperturbed,
        paper=published.UNPERTURBED,
    )
    yield by_goal(
        "06",
        "Table 6. Perturbed features",
        "Each test feature moves by a uniform amount, up to its standard deviation in training. The paper "
        "does not give the size of its perturbation, so its values cannot be reproduced and are not judged.",
        runs.perturbed,
        paper=published.PERTURBED,
        judged=False,
    )
    yield by_goal(
        "07",
        "Table 7. Loss from perturbation",
        "As a percentage of Table 5, which is how the paper computed all but one of its cells. Not judged.",
        100 * (runs.unperturbed - runs.perturbed) / np.maximum(runs.unperturbed, 1e-9),
        paper=published.DECREASE,
        judged=False,
    )


def _networks_in_noise(runs: Run) -> Iterator[_Draft]:
    yield _Draft(
        "08",
        "Table 8. Noisy test speech",
        "Accuracy (%) of an MLP with 30 hidden units and an error goal of 0.01, trained on clean speech.",
        runs.noisy,
        rows=NAMES,
        paper=published.NOISY,
    )
    yield _Draft(
        "09",
        "Table 9. The three networks",
        "Accuracy (%) on the cepstrum of order 12. The RBF has a spread of 1, the PNN of 0.3.",
        runs.networks,
        rows=NETWORKS,
        paper=published.NETWORKS,
    )


def _linear_fusion(runs: Run) -> Iterator[_Draft]:
    yield _Draft(
        "10",
        "Table 10. Linear fusion with equal weights",
        "The PNN answers with a one and zeros, as the paper's evidently did, so it outweighs the others.",
        runs.equal,
        rows=["equal weights"],
        paper=published.EQUAL,
    )
    yield _Draft(
        "11",
        "Table 11. Linear fusion with the paper's weights",
        "The paper's five best weights for the MLP, RBF and PNN, applied to our networks.",
        runs.triplets,
        rows=[" / ".join(map(str, weights)) for weights in published.TRIPLETS],
        paper=published.WEIGHTED,
    )
    ranks = [f"rank {rank + 1}, chosen {where}" for rank in range(BEST) for where in _CHOSEN]
    beside_the_first = np.full((len(ranks), len(SNRS)), np.nan)
    beside_the_first[0] = published.WEIGHTED[published.RECOMMENDED]
    yield _Draft(
        "11-searched",
        "Table 11, searched anew",
        "Each run searches all weights in tenths for the best mean over the six conditions. The paper "
        "searched on its test set, which flatters the result; weights from held-out data show what to "
        "expect on new speech.",
        np.stack([runs.searched_on_test, runs.searched_on_held_out], axis=2),
        rows=ranks,
        paper=beside_the_first,
    )
    yield _Draft(
        "11-weights",
        "Table 11, the weights found",
        "The best weights of each run, in percent.",
        100 * runs.weights,
        rows=[f"chosen {where}" for where in _CHOSEN],
        columns=NETWORKS,
        decimals=0,
    )


def _votes(runs: Run) -> Iterator[_Draft]:
    yield _Draft(
        "12",
        "Table 12. Majority vote",
        "A tie goes to the highest summed output.",
        runs.vote,
        rows=["vote"],
        paper=published.VOTE,
    )
    yield _Draft(
        "13",
        "Table 13. Weighted majority vote",
        "A network's vote counts ln(1 / training error), with half a token as the least error.",
        runs.weighted_vote,
        rows=["weighted vote"],
        paper=published.VOTE,
    )
    yield _Draft(
        "weak",
        "A vote of many weak networks",
        f"What the paper's section 3.3 proposes: {WEAK_NETWORKS} of the weak MLPs of Tables 1 to 4, on the "
        "cepstrum, each trained on its own third of the training tokens and weighted by its error on all "
        "of them.",
        np.stack([runs.weak_alone, runs.weak_vote, runs.weak_weighted_vote], axis=1),
        rows=["one weak network", "vote", "weighted vote"],
    )


def tables(runs: Run, synthetic: bool) -> list[Table]:
    """Published values stand beside every cell, but only synthetic vowels are judged against them."""
    found = []
    for draft in chain(_clean_speech(runs), _networks_in_noise(runs), _linear_fusion(runs), _votes(runs)):
        values = draft.runs.reshape(-1, len(draft.rows), len(draft.columns))
        slack = ONE_TOKEN if synthetic and draft.judged else np.nan
        averaged = cells(values, draft.rows, draft.columns, draft.paper, slack)
        found.append(Table(f"table-{draft.name}", draft.title, draft.note, averaged, draft.decimals))
    return found
