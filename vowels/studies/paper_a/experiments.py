"""One seeded run of every experiment in paper A."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

import fusion
import lpcore
from classifiers import MLP, PNN, RBF
from lpcore.checks import Array
from lpcore.parallel import run_each
from vowels.studies.paper_a.published import TRIPLETS
from vowels.studies.paper_a.speech import Speech

FEATURES = {
    "predictor": "predictor",
    "cepstrum": "cepstrum",
    "lar": "log area ratio",
    "reflection": "reflection",
}
# The paper's settings.
ORDERS = range(2, 21, 2)
ORDER = 12
SNRS = (np.inf, 30, 20, 10, 5, 0)
GOALS = (0.05, 0.01)
_HIDDEN, _GOAL = 30, 0.01  # of the MLP in noise
_WEAK_HIDDEN, _WEAK_GOAL = 25, 0.1
_RBF_SPREAD, _PNN_SPREAD = 1.0, 0.3
_RBF_GOAL = 1 / (148 * 4)  # its goal of 1 is a sum over 148 tokens and 4 outputs
_SEARCH_STEPS = 10
BEST = 5  # weight triplets in Table 11

WEAK_NETWORKS = 25  # our choice: the paper only proposes their vote


class Run(NamedTuple):
    """Accuracies on the test tokens, in percent. Once stacked, every array has a first axis of runs."""

    by_order: Array  # (features, orders)
    unperturbed: Array  # (features, goals)
    perturbed: Array  # (features, goals)
    noisy: Array  # (features, conditions)
    networks: Array  # (3, conditions)
    equal: Array  # (conditions,)
    triplets: Array  # (the paper's weights, conditions)
    searched_on_test: Array  # (BEST, conditions)
    searched_on_held_out: Array  # (BEST, conditions)
    weights: Array  # (2, 3): no accuracies, but the best weights on the test and on the held-out tokens
    vote: Array  # (conditions,), as are all that follow
    weighted_vote: Array
    weak_alone: Array  # the average weak network
    weak_vote: Array
    weak_weighted_vote: Array


class Outputs(NamedTuple):
    """The three networks' outputs on some tokens, condition after condition."""

    scores: Array  # (3, conditions × tokens, classes)
    truth: Array  # (conditions × tokens,)


class _Lesson(NamedTuple):
    """A network, and what it is to learn."""

    network: Any
    features: Array
    classes: Array


def _train(lessons: list[_Lesson]) -> list[Any]:
    return run_each(lambda lesson: lesson.network.fit(lesson.features, lesson.classes), lessons)


def _constant_error(classes: int) -> float:
    """The mean squared error of the best constant output, against one-hot targets."""
    return (classes - 1) / classes**2


class Experiments:
    """The tokens, noise and networks of one seed."""

    def __init__(self, speech: Speech, seed: int, init: str) -> None:
        self.speech, self.init, self.rng = speech, init, np.random.default_rng(seed)
        rows = speech.split(self.rng)
        self.train, self.train_classes = speech.frames[rows.train], speech.classes[rows.train]
        self.held_out, self.held_out_classes = self._in_noise(rows.held_out), speech.classes[rows.held_out]
        self.test, self.test_classes = self._in_noise(rows.test), speech.classes[rows.test]
        self.clean_test = self.test[SNRS.index(np.inf)]

    def _in_noise(self, rows: Array) -> Array:
        """These tokens' frames in every condition: (conditions, tokens, samples)."""
        copies = np.stack([self.speech.frames[rows]] * len(SNRS))
        return lpcore.add_noise(copies, np.array(SNRS)[:, None], random_state=self.rng)

    def _features(self, frames: Array, kind: str = "cepstrum", order: int = ORDER) -> Array:
        return lpcore.features(frames, order, kind=kind, window=self.speech.window)

    def _lesson(self, network: Any, kind: str = "cepstrum", order: int = ORDER) -> _Lesson:
        return _Lesson(network, self._features(self.train, kind, order), self.train_classes)

    def _goal(self, published: float) -> float:
        """A goal for four classes as the same share of a constant output's error, for any number of them."""
        return published * _constant_error(len(np.unique(self.train_classes))) / _constant_error(4)

    def _mlp(self, hidden: int, goal: float) -> MLP:
        seed = int(self.rng.integers(2**31))
        return MLP(hidden, solver="gdx", init=self.init, goal=self._goal(goal), random_state=seed)

    def _scores(self, network: Any, features: Array) -> Array:
        """(tokens, classes). The paper's PNN answers with a one and zeros."""
        rows = features.reshape(-1, features.shape[-1])
        scores = np.zeros((len(rows), len(self.speech.vowels)))
        if isinstance(network, PNN):
            scores[np.arange(len(rows)), network.predict(rows)] = 1
        else:
            scores[:, network.classes_] = network.outputs(rows)
        return scores

    def _outputs(self, networks: list[Any], frames: Array, classes: Array) -> Outputs:
        cepstra = self._features(frames)
        return Outputs(
            np.stack([self._scores(each, cepstra) for each in networks]), np.tile(classes, len(SNRS))
        )

    def _percent(self, decisions: Array) -> Array:
        """Accuracy (..., conditions) of decisions (..., conditions × test tokens)."""
        by_condition = decisions.reshape(*decisions.shape[:-1], -1, len(self.test_classes))
        return 100 * (by_condition == self.test_classes).mean(axis=-1)

    def _accuracy(self, network: Any, features: Array) -> Array:
        return self._percent(self._scores(network, features).argmax(axis=1))

    def _fused(self, test: Outputs, weights: Array) -> Array:
        """Accuracy (weightings, conditions) of linear fusion with weights (weightings, 3)."""
        return np.array([self._percent(fusion.linear(test.scores, each)) for each in weights])

    def _votes(self, networks: list[Any], test: Outputs) -> tuple[Array, Array]:
        """Accuracy of the plain and the weighted vote of networks that were trained on the cepstrum."""
        cepstra = self._features(self.train)
        errors = [np.mean(network.predict(cepstra) != self.train_classes) for network in networks]
        weighted = fusion.weighted_majority_vote(test.scores, errors, floor=0.5 / len(cepstra))
        return self._percent(fusion.majority_vote(test.scores)), self._percent(weighted)

    def _by_order(self) -> Array:
        """Tables 1 to 4."""
        cases = list(product(FEATURES, ORDERS))
        networks = _train([self._lesson(self._mlp(_WEAK_HIDDEN, _WEAK_GOAL), *case) for case in cases])
        pairs = zip(networks, cases, strict=True)
        found = [self._accuracy(network, self._features(self.clean_test, *case)) for network, case in pairs]
        return np.reshape(found, (len(FEATURES), len(ORDERS)))

    def _perturbation(self) -> tuple[Array, Array]:
        """Tables 5 and 6: accuracy on clean features, and on perturbed ones."""
        cases = list(product(FEATURES, GOALS))
        lessons = [self._lesson(self._mlp(_WEAK_HIDDEN, goal), kind) for kind, goal in cases]
        unperturbed, perturbed = [], []
        for network, lesson, (kind, _) in zip(_train(lessons), lessons, cases, strict=True):
            clean = self._features(self.clean_test, kind)
            moved = lpcore.perturb(clean, lesson.features.std(axis=0), random_state=self.rng)
            unperturbed.append(self._accuracy(network, clean))
            perturbed.append(self._accuracy(network, moved))
        shape = len(FEATURES), len(GOALS)
        return np.reshape(unperturbed, shape), np.reshape(perturbed, shape)

    def _weak_networks(self) -> list[MLP]:
        """Section 3.3: the weak network of Tables 1 to 4, each time on another third of the tokens."""
        cepstra, classes = self._features(self.train), self.train_classes
        rows_by_vowel = [np.flatnonzero(classes == vowel) for vowel in np.unique(classes)]
        lessons = []
        for _ in range(WEAK_NETWORKS):
            network = self._mlp(_WEAK_HIDDEN, _WEAK_GOAL)
            third = np.concatenate([self.rng.permutation(rows)[::3] for rows in rows_by_vowel])
            lessons.append(_Lesson(network, cepstra[third], classes[third]))
        return _train(lessons)

    def run(self) -> tuple[Run, Outputs]:
        """All accuracies, and the three networks' outputs on the test tokens."""
        lessons = [self._lesson(self._mlp(_HIDDEN, _GOAL), kind) for kind in FEATURES]
        most_units = len(self.train_classes) // 4
        lessons.append(
            self._lesson(RBF(spread=_RBF_SPREAD, goal=self._goal(_RBF_GOAL), max_units=most_units))
        )
        lessons.append(self._lesson(PNN(spread=_PNN_SPREAD)))
        *mlps, rbf, pnn = _train(lessons)
        mlp_by_feature = dict(zip(FEATURES, mlps, strict=True))
        noisy = [self._accuracy(mlp, self._features(self.test, kind)) for kind, mlp in mlp_by_feature.items()]

        three = [mlp_by_feature["cepstrum"], rbf, pnn]
        test = self._outputs(three, self.test, self.test_classes)
        held_out = self._outputs(three, self.held_out, self.held_out_classes)
        best_on_test, _ = fusion.search_weights(*test, steps=_SEARCH_STEPS).best(BEST)
        best_on_held_out, _ = fusion.search_weights(*held_out, steps=_SEARCH_STEPS).best(BEST)
        vote, weighted_vote = self._votes(three, test)

        unperturbed, perturbed = self._perturbation()
        by_order = self._by_order()
        weak_networks = self._weak_networks()
        weak = self._outputs(weak_networks, self.test, self.test_classes)
        weak_vote, weak_weighted_vote = self._votes(weak_networks, weak)
        run = Run(
            by_order=by_order,
            unperturbed=unperturbed,
            perturbed=perturbed,
            noisy=np.array(noisy),
            networks=self._percent(test.scores.argmax(axis=2)),
            equal=self._percent(fusion.linear(test.scores)),
            triplets=self._fused(test, TRIPLETS),
            searched_on_test=self._fused(test, best_on_test),
            searched_on_held_out=self._fused(test, best_on_held_out),
            weights=np.array([best_on_test[0], best_on_held_out[0]]),
            vote=vote,
            weighted_vote=weighted_vote,
            weak_alone=self._percent(weak.scores.argmax(axis=2)).mean(axis=0),
            weak_vote=weak_vote,
            weak_weighted_vote=weak_weighted_vote,
        )
        return run, test
