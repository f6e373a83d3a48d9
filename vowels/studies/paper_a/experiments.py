"""One seeded run of every experiment in paper A."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

import fusion
import lpcore
from classifiers import MLP, PNN, RBF
from vowels.studies.paper_a.published import TRIPLETS
from vowels.studies.paper_a.speech import Array, Speech
from vowels.studies.results import each

FEATURES = {
    "predictor": "predictor",
    "cepstrum": "cepstrum",
    "lar": "log area ratio",
    "reflection": "reflection",
}
ORDERS = range(2, 21, 2)
ORDER = 12
SNRS = (np.inf, 30, 20, 10, 5, 0)
GOALS = (0.05, 0.01)
WEAK_GOAL, WEAK_NETWORKS = 0.1, 25
BEST = 5


class Run(NamedTuple):
    """Accuracies on the test tokens, in percent. Once stacked, every array has a first axis of runs."""

    by_order: Array  # (features, orders)
    unperturbed: Array  # (features, goals)
    perturbed: Array  # (features, goals)
    noisy: Array  # (features, conditions)
    networks: Array  # (3, conditions)
    equal: Array  # (conditions,), as are the votes
    triplets: Array  # (the paper's weights, conditions)
    searched: Array  # (BEST, 2, conditions): weights chosen on the test tokens, and on held-out ones
    weights: Array  # (2, 3): the best of those weights
    vote: Array
    weighted_vote: Array
    weak: Array  # (3, conditions): the average weak network, their plain vote and their weighted vote


class Outputs(NamedTuple):
    """The three networks' outputs (3, conditions × tokens, classes) on the test tokens, and the truth."""

    scores: Array
    truth: Array


class Experiments:
    """The tokens, noise and networks of one seed."""

    def __init__(self, speech: Speech, seed: int, init: str) -> None:
        self.speech, self.init, self.rng = speech, init, np.random.default_rng(seed)
        self.rows = speech.split(self.rng)
        self.known, self.held_truth, self.truth = (speech.classes[rows] for rows in self.rows)
        self.held_out, self.test = (
            lpcore.add_noise(
                np.stack([speech.frames[rows]] * len(SNRS)), np.array(SNRS)[:, None], random_state=self.rng
            )
            for rows in self.rows[1:]
        )
        self.train = speech.frames[self.rows.train]

    def features(self, frames: Array, kind: str = "cepstrum", order: int = ORDER) -> Array:
        return lpcore.features(frames, order, kind=kind, window=self.speech.window)

    def goal(self, published: float) -> float:
        """A goal for four classes as the same share of a constant output's error, for any number of them."""
        classes = len(np.unique(self.known))
        return published * ((classes - 1) / classes**2) / (3 / 16)

    def mlp(self, hidden: int, goal: float) -> MLP:
        seed = int(self.rng.integers(2**31))
        return MLP(hidden, solver="gdx", init=self.init, goal=self.goal(goal), random_state=seed)

    def outputs(self, network: Any, features: Array) -> Array:
        """(tokens, classes). The paper's PNN answers with a one and zeros."""
        rows = features.reshape(-1, features.shape[-1])
        scores = np.zeros((len(rows), len(self.speech.vowels)))
        if isinstance(network, PNN):
            scores[np.arange(len(rows)), network.predict(rows)] = 1
        else:
            scores[:, network.classes_] = network.outputs(rows)
        return scores

    def percent(self, decisions: Array) -> Array:
        """Accuracy in each condition, for decisions (..., conditions × tokens)."""
        return 100 * (decisions.reshape(*decisions.shape[:-1], -1, len(self.truth)) == self.truth).mean(
            axis=-1
        )

    def accuracy(self, network: Any, features: Array) -> Array:
        return self.percent(self.outputs(network, features).argmax(axis=1))

    def fit(self, networks: list[Any], features: list[Array]) -> list[Any]:
        return each(lambda pair: pair[0].fit(pair[1], self.known), zip(networks, features, strict=True))

    def by_order(self) -> Array:
        """Tables 1 to 4."""
        cases = list(product(FEATURES, ORDERS))
        networks = self.fit(
            [self.mlp(25, WEAK_GOAL) for _ in cases], [self.features(self.train, *case) for case in cases]
        )
        pairs = zip(networks, cases, strict=True)
        found = [self.accuracy(network, self.features(self.test[0], *case)) for network, case in pairs]
        return np.reshape(found, (len(FEATURES), -1))

    def perturbation(self) -> Array:
        """Tables 5 and 6."""
        cases = list(product(FEATURES, GOALS))
        training = [self.features(self.train, kind) for kind, _ in cases]
        networks = self.fit([self.mlp(25, goal) for _, goal in cases], training)
        found = []
        for network, known, (kind, _) in zip(networks, training, cases, strict=True):
            clean = self.features(self.test[0], kind)
            moved = lpcore.perturb(clean, known.std(axis=0), random_state=self.rng)
            found.append(self.accuracy(network, np.stack([clean, moved])))
        return np.transpose(found).reshape(2, len(FEATURES), -1)

    def votes(self, networks: list[Any], scores: Array) -> list[Array]:
        """The plain and the weighted vote of networks that were trained on the cepstrum."""
        known = self.features(self.train)
        errors = [np.mean(network.predict(known) != self.known) for network in networks]
        weighted = fusion.weighted_majority_vote(scores, errors, floor=0.5 / len(known))
        return [self.percent(fusion.majority_vote(scores)), self.percent(weighted)]

    def weak_ensemble(self) -> Array:
        """Section 3.3: the weak network of Tables 1 to 4, each time on another third of the tokens."""
        known, test = self.features(self.train), self.features(self.test)
        classes = [np.flatnonzero(self.known == vowel) for vowel in np.unique(self.known)]
        jobs = [
            (self.mlp(25, WEAK_GOAL), np.concatenate([self.rng.permutation(rows)[::3] for rows in classes]))
            for _ in range(WEAK_NETWORKS)
        ]
        networks = each(lambda job: job[0].fit(known[job[1]], self.known[job[1]]), jobs)
        scores = np.stack([self.outputs(network, test) for network in networks])
        return np.stack([self.percent(scores.argmax(axis=2)).mean(axis=0), *self.votes(networks, scores)])

    def run(self) -> tuple[Run, Outputs]:
        kinds = [*FEATURES, "cepstrum", "cepstrum"]
        # The paper's RBF goal of 1 is a sum over its 148 tokens and 4 outputs.
        others = [
            RBF(spread=1.0, goal=self.goal(1 / (148 * 4)), max_units=len(self.known) // 4),
            PNN(spread=0.3),
        ]
        *mlps, rbf, pnn = self.fit(
            [self.mlp(30, 0.01) for _ in FEATURES] + others,
            [self.features(self.train, kind) for kind in kinds],
        )
        pairs = zip(mlps, FEATURES, strict=True)
        noisy = np.array([self.accuracy(network, self.features(self.test, kind)) for network, kind in pairs])
        trio = [mlps[kinds.index("cepstrum")], rbf, pnn]
        test, held_out = (
            Outputs(
                np.stack([self.outputs(net, self.features(frames)) for net in trio]),
                np.tile(truth, len(SNRS)),
            )
            for frames, truth in ((self.test, self.truth), (self.held_out, self.held_truth))
        )
        chosen = np.stack(
            [fusion.search_weights(*data, steps=10).best(BEST)[0] for data in (test, held_out)], axis=1
        )

        def fused(weights: Array | None) -> Array:
            return self.percent(fusion.linear(test.scores, weights))

        unperturbed, perturbed = self.perturbation()
        vote, weighted_vote = self.votes(trio, test.scores)
        run = Run(
            by_order=self.by_order(),
            unperturbed=unperturbed,
            perturbed=perturbed,
            noisy=noisy,
            networks=self.percent(test.scores.argmax(axis=2)),
            equal=fused(None),
            triplets=np.apply_along_axis(fused, -1, TRIPLETS),
            searched=np.apply_along_axis(fused, -1, chosen),
            weights=chosen[0],
            vote=vote,
            weighted_vote=weighted_vote,
            weak=self.weak_ensemble(),
        )
        return run, test
