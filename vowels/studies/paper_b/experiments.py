"""Paper B's Table 1, and the next steps that it proposes."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from classifiers import CategoryART, Gaussian
from vowels.studies.paper_b.tokens import TRACKED_ORDER, Array, Tokens
from vowels.studies.results import each

SMALL = 3000  # tokens, up to which many folds and seeds are needed, and cheap
_LARGE = 10_000  # tokens, from which one split is enough
_MOST_FOLDS = 16
VOTERS = 5
FEWEST_ORDERS = 5  # for Table 1, whose cells are judged by their spread

_paper_art = partial(
    CategoryART, vigilance=0.9, learning_rate=0.1, epochs=20, on_mismatch="skip", bounds=(0, 1)
)
_voting_art = partial(_paper_art, n_networks=VOTERS)


class Step(NamedTuple):
    title: str
    features: str
    art: Callable[..., CategoryART] = _paper_art


STEPS = {
    "paper": Step("The paper's recipe", "paper"),
    "voting": Step("Five voting networks", "paper", _voting_art),
    "dynamic": Step("Dynamic features: F1 to F3 at 20, 50 and 80%", "dynamic"),
    "tracked": Step(f"Continuous tracks from LP order {TRACKED_ORDER}", "tracked"),
    "speaker": Step("Centring each speaker", "speaker"),
    "together": Step("All four steps together", "together", _voting_art),
    "default": Step(
        "lpcore's default CategoryART, five voting", "paper", partial(CategoryART, n_networks=VOTERS)
    ),
}


def held_out(tokens: Tokens) -> tuple[list[Array], str]:
    """For each split, which tokens are tested; and how they were chosen, in words."""
    table = tokens.table
    if tokens.official:
        return [table["test"].to_numpy()], "The corpus's own training and test parts are used."
    speakers = table.sort_values(["sex", "speaker"])["speaker"].unique()
    count = min(len(speakers), _MOST_FOLDS if len(table) <= SMALL else 4)
    folds = pd.Index(speakers).get_indexer(table["speaker"]) % count
    how = "each speaker in turn" if count == len(speakers) else f"each of {count} groups of speakers in turn"
    if len(table) >= _LARGE and len(speakers) >= _MOST_FOLDS:
        count, how = 1, "every fourth speaker"
    words = f"The source has no separate test part, so speakers are held out: {how}."
    return [folds == fold for fold in range(count)], words


class Experiments:
    """Decisions are indices into `vowels`."""

    def __init__(self, tokens: Tokens, tests: list[Array], seeds: int) -> None:
        self.tokens, self.tests, self.seeds = tokens, tests, range(seeds)
        self.truth, self.vowels = pd.factorize(tokens.table["label"], sort=True)
        self.tested = np.any(tests, axis=0)
        self.sexes = [(tokens.table["sex"] == sex).to_numpy() for sex in "mf"]

    def _decide(self, model: Any, features: str, train: Array, test: Array | slice) -> Array:
        values = self.tokens.features[features]
        return model.fit(values[train], self.truth[train]).predict(values[test])

    def _unseen(self, models: list[tuple[Callable[[], Any], str]]) -> Array:
        """(models, tested tokens): each decision comes from a model that never heard the speaker."""
        jobs = list(product(range(len(models)), self.tests))
        results = each(
            lambda job: self._decide(models[job[0]][0](), models[job[0]][1], ~job[1], job[1]), jobs
        )
        decisions = np.empty((len(models), len(self.truth)), int)
        for (row, test), decided in zip(jobs, results, strict=True):
            decisions[row, test] = decided
        return decisions[:, self.tested]

    def steps(self) -> Array:
        """Decisions (seeds, steps, 2, tested tokens) of the Gaussian classifier and of CategoryART."""
        gaussian = self._unseen([(Gaussian, step.features) for step in STEPS.values()])
        models: list[tuple[Callable[[], Any], str]] = [
            (partial(step.art, random_state=seed), step.features)
            for seed in self.seeds
            for step in STEPS.values()
        ]
        art = self._unseen(models).reshape(len(self.seeds), *gaussian.shape)
        return np.stack(np.broadcast_arrays(gaussian, art), axis=2)

    def table_1(self) -> Array | None:
        """Percent (seeds, 4, 4), as in the paper. None unless both sexes can be trained and tested."""
        sets = np.array([[sex & part for sex in self.sexes for part in (~test, test)] for test in self.tests])
        if not (sets[:, ::2].any(axis=2).all() and sets.any(axis=(0, 2)).all()):
            return None

        def percent(job: tuple[Any, int]) -> Array:
            model, column = job
            right = [self._decide(model, "paper", own[column], slice(None)) == self.truth for own in sets]
            return 100 * (sets & np.array(right)[:, None]).sum(axis=(0, 2)) / sets.sum(axis=(0, 2))

        seeds = range(max(len(self.seeds), FEWEST_ORDERS))
        gaussian = each(percent, [(Gaussian(), column) for column in (0, 2)])
        art = each(percent, [(_paper_art(random_state=seed), column) for seed in seeds for column in (0, 2)])
        return np.array([gaussian + art[2 * seed : 2 * seed + 2] for seed in seeds])
