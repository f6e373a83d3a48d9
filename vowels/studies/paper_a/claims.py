"""What paper A claims, put to the test."""

import numpy as np
import pandas as pd

from vowels.studies.paper_a.experiments import ORDER, ORDERS, SNRS, Run
from vowels.studies.paper_a.speech import Array
from vowels.studies.paper_a.tables import NAMES, NETWORKS, ONE_TOKEN
from vowels.studies.results import Claim, check, contest


def _in_noise(scores: dict[str, Array]) -> pd.DataFrame:
    """(runs, candidates): the mean over the five levels of noise."""
    return pd.DataFrame({name: values[:, 1:].mean(axis=1) for name, values in scores.items()})


def _likeness(name: str, statement: str, first: Array, second: Array) -> Claim:
    gap = np.abs(first.mean(axis=0) - second.mean(axis=0)).max()
    return check(name, statement, gap <= ONE_TOKEN, f"Their means differ by at most {gap:.1f} points.")


def claims(runs: Run, synthetic: bool) -> list[Claim]:
    features = _in_noise(dict(zip(NAMES, runs.noisy.swapaxes(0, 1), strict=True)))
    networks = dict(zip(NETWORKS, runs.networks.swapaxes(0, 1), strict=True))
    rules = {"equal weights": runs.equal, "vote": runs.vote, "weighted vote": runs.weighted_vote}
    on_test, held_out = runs.searched[:, 0].swapaxes(0, 1)
    orders = runs.by_order.mean(axis=1)
    middle = [ORDERS.index(order) for order in ORDERS[5:9]]
    by_order = pd.DataFrame(
        {
            "order 2": orders[:, 0],
            "orders 12 to 18": orders[:, middle].mean(axis=1),
            "order 20": orders[:, -1],
        }
    )
    weak = _in_noise({"one weak network": runs.weak[:, 0], "their weighted vote": runs.weak[:, 2]})
    found = [
        contest("cepstrum", "The cepstrum is the feature most robust to noise.", features, "cepstrum"),
        contest(
            "predictor",
            "The predictor coefficients are the least robust.",
            features,
            "predictor",
            lowest=True,
        ),
        contest(
            "searched-on-test",
            "Linear fusion with searched weights is the best rule, if they are chosen on the test set as "
            "in the paper.",
            _in_noise({"searched": on_test} | rules),
            "searched",
        ),
        contest(
            "searched-held-out",
            "Linear fusion with searched weights is the best rule, if they are chosen on held-out data.",
            _in_noise({"searched": held_out} | rules),
            "searched",
        ),
        contest(
            "fusion-gain",
            "Linear fusion, with weights from held-out data, beats every single network.",
            _in_noise({"searched": held_out} | networks),
            "searched",
        ),
        contest(
            "vote-gain",
            "The majority vote beats every single network.",
            _in_noise({"vote": runs.vote} | networks),
            "vote",
        ),
        _likeness("equal", "Equal weights behave as the PNN does alone.", runs.equal, networks["PNN"]),
        _likeness(
            "votes", "With three networks, weighting the vote changes nothing.", runs.vote, runs.weighted_vote
        ),
        contest("weak", "A weighted vote of weak networks beats one of them.", weak, "their weighted vote"),
        contest(
            "order", "Accuracy rises with the LP order and then falls again.", by_order, "orders 12 to 18"
        ),
        contest(
            "lar",
            "At order 12, a weak network does best on log area ratios.",
            pd.DataFrame(runs.by_order[:, :, ORDERS.index(ORDER)], columns=NAMES),
            "log area ratio",
        ),
    ]
    if synthetic:
        mlp = networks["MLP"].mean(axis=0)
        quiet = mlp[: SNRS.index(20) + 1].min()
        statement = "The cepstrum MLP scores 100% down to 20 dB, and at least 70% at 0 dB."
        evidence = f"At least {quiet:.1f}% down to 20 dB, and {mlp[-1]:.1f}% at 0 dB."
        found.insert(0, check("mlp", statement, quiet >= 99.95 and mlp[-1] >= 70, evidence))
    return found
