"""What paper A claims, put to the test."""

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.studies.paper_a.experiments import ORDER, ORDERS, SNRS, Run
from vowels.studies.paper_a.tables import NAMES, NETWORKS, ONE_TOKEN
from vowels.studies.results import Claim, claim, paired_comparison


def _in_noise(scores: dict[str, Array]) -> pd.DataFrame:
    """(runs, candidates): the mean over the five levels of noise."""
    return pd.DataFrame({name: values[:, np.isfinite(SNRS)].mean(axis=1) for name, values in scores.items()})


def _likeness(name: str, statement: str, first: Array, second: Array) -> Claim:
    """The claim that two accuracies (runs, conditions) are within one test token in every condition."""
    gap = np.abs(first.mean(axis=0) - second.mean(axis=0)).max()
    return claim(name, statement, gap <= ONE_TOKEN, f"Their means differ by at most {gap:.1f} points.")


def _mlp_in_noise(accuracy: Array) -> Claim:
    means = accuracy.mean(axis=0)
    down_to_20, at_0 = means[np.array(SNRS) >= 20].min(), means[SNRS.index(0)]
    statement = "The cepstrum MLP scores 100% down to 20 dB, and at least 70% at 0 dB."
    evidence = f"At least {down_to_20:.1f}% down to 20 dB, and {at_0:.1f}% at 0 dB."
    return claim("mlp", statement, round(down_to_20, 1) == 100 and at_0 >= 70, evidence)


def claims(runs: Run, synthetic: bool) -> list[Claim]:
    features = _in_noise(dict(zip(NAMES, runs.noisy.swapaxes(0, 1), strict=True)))
    networks = dict(zip(NETWORKS, runs.networks.swapaxes(0, 1), strict=True))
    rules = {"equal weights": runs.equal, "vote": runs.vote, "weighted vote": runs.weighted_vote}
    on_test, held_out = runs.searched_on_test[:, 0], runs.searched_on_held_out[:, 0]  # the best weights
    orders = pd.DataFrame(runs.by_order.mean(axis=1), columns=ORDERS)  # the mean over the features
    by_order = pd.DataFrame(
        {"order 2": orders[2], "orders 12 to 18": orders.loc[:, 12:18].mean(axis=1), "order 20": orders[20]}
    )
    weak = _in_noise({"one weak network": runs.weak_alone, "their weighted vote": runs.weak_weighted_vote})
    found = [
        paired_comparison(
            "cepstrum", "The cepstrum is the feature most robust to noise.", features, "cepstrum"
        ),
        paired_comparison(
            "predictor",
            "The predictor coefficients are the least robust.",
            features,
            "predictor",
            lowest=True,
        ),
        paired_comparison(
            "searched-on-test",
            "Linear fusion with searched weights is the best rule, if they are chosen on the test set as "
            "in the paper.",
            _in_noise({"searched": on_test} | rules),
            "searched",
        ),
        paired_comparison(
            "searched-held-out",
            "Linear fusion with searched weights is the best rule, if they are chosen on held-out data.",
            _in_noise({"searched": held_out} | rules),
            "searched",
        ),
        paired_comparison(
            "fusion-gain",
            "Linear fusion, with weights from held-out data, beats every single network.",
            _in_noise({"searched": held_out} | networks),
            "searched",
        ),
        paired_comparison(
            "vote-gain",
            "The majority vote beats every single network.",
            _in_noise({"vote": runs.vote} | networks),
            "vote",
        ),
        _likeness("equal", "Equal weights behave as the PNN does alone.", runs.equal, networks["PNN"]),
        _likeness(
            "votes", "With three networks, weighting the vote changes nothing.", runs.vote, runs.weighted_vote
        ),
        paired_comparison(
            "weak", "A weighted vote of weak networks beats one of them.", weak, "their weighted vote"
        ),
        paired_comparison(
            "order", "Accuracy rises with the LP order and then falls again.", by_order, "orders 12 to 18"
        ),
        paired_comparison(
            "lar",
            "At order 12, a weak network does best on log area ratios.",
            pd.DataFrame(runs.by_order[:, :, ORDERS.index(ORDER)], columns=NAMES),
            "log area ratio",
        ),
    ]
    return [_mlp_in_noise(networks["MLP"]), *found] if synthetic else found
