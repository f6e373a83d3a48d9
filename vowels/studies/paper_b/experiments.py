"""Paper B's Table 1, and the next steps that it proposes."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from classifiers import CategoryART, Gaussian
from lpcore.checks import Array
from lpcore.parallel import run_each
from vowels.studies.paper_b.formants import TRACKED_ORDER
from vowels.studies.paper_b.tokens import Tokens

SMALL = 3000  # tokens, up to which many folds and seeds are needed, and cheap
_LARGE = 10_000  # tokens, from which one split is enough
_MOST_FOLDS, _FEWEST_FOLDS = 16, 4
TRAINING_SETS = ("mtrain", "ftrain")
_VOTERS = 5  # our choice: the paper only proposes a vote
FEWEST_ORDERS = 5  # for Table 1, whose cells are judged by their spread

_paper_art = partial(
    CategoryART, vigilance=0.9, learning_rate=0.1, epochs=20, on_mismatch="skip", bounds=(0, 1), n_networks=1
)
_voting_art = partial(_paper_art, n_networks=_VOTERS)


class Step(NamedTuple):
    """A row of the table of next steps."""

    title: str
    features: str  # a key of `Tokens.features`
    art: Callable[..., CategoryART] = _paper_art


STEPS = {
    "paper": Step("The paper's recipe", "paper"),
    "voting": Step("Five voting networks", "paper", _voting_art),
    "dynamic": Step("Dynamic features: F1 to F3 at 20, 50 and 80%", "dynamic"),
    "tracked": Step(f"Continuous tracks from LP order {TRACKED_ORDER}", "tracked"),
    "speaker": Step("Centring each speaker", "speaker"),
    "together": Step("All four steps together", "together", _voting_art),
    "default": Step("lpcore's default CategoryART, one network", "paper", partial(CategoryART, n_networks=1)),
    "default voting": Step(
        "lpcore's default CategoryART, five voting", "paper", partial(CategoryART, n_networks=_VOTERS)
    ),
}


def held_out(tokens: Tokens) -> tuple[list[Array], str]:
    """For each split, which tokens are tested; and how they were chosen, in words."""
    table = tokens.table
    if tokens.official:
        return [table["test"].to_numpy()], "The corpus's own training and test parts are used."
    speakers = table.sort_values(["sex", "speaker"])["speaker"].unique()  # so that each fold gets both sexes
    count = min(len(speakers), _MOST_FOLDS if len(table) <= SMALL else _FEWEST_FOLDS)
    folds = pd.Index(speakers).get_indexer(table["speaker"]) % count
    how = "each speaker in turn" if count == len(speakers) else f"each of {count} groups of speakers in turn"
    if len(table) >= _LARGE and len(speakers) >= _MOST_FOLDS:
        count, how = 1, "every fourth speaker"
    words = f"The source has no separate test part, so speakers are held out: {how}."
    return [folds == fold for fold in range(count)], words


class Decisions(NamedTuple):
    """Indices into the vowels for the tested tokens, each from a model that never heard the speaker."""

    gaussian: Array  # (tokens,)
    art: Array  # (seeds, tokens)


class Sets(NamedTuple):
    """The paper's four sets, as masks over the tokens."""

    mtrain: Array
    mtest: Array
    ftrain: Array
    ftest: Array


class Experiments:
    """The classifiers on every split of the tokens."""

    def __init__(self, tokens: Tokens, tests: list[Array], seeds: int) -> None:
        self.tokens, self.tests, self.seeds = tokens, tests, seeds
        self.truth, self.vowels = pd.factorize(tokens.table["label"], sort=True)
        self.tested = np.any(tests, axis=0)
        self.men, self.women = ((tokens.table["sex"] == sex).to_numpy() for sex in "mf")
        self.sets = [
            Sets(self.men & ~test, self.men & test, self.women & ~test, self.women & test) for test in tests
        ]

    def _decide(self, model: Any, features: str, train: Array, test: Array | slice) -> Array:
        values = self.tokens.features[features]
        return clone(model).fit(values[train], self.truth[train]).predict(values[test])

    def _on_unseen_speakers(self, models: list[Any], features: str) -> Array:
        """Decisions (models, tested tokens)."""
        decisions = np.empty((len(models), len(self.truth)), int)

        def fill(job: tuple[int, Array]) -> None:
            row, test = job
            decisions[row, test] = self._decide(models[row], features, ~test, test)

        run_each(fill, product(range(len(models)), self.tests))
        return decisions[:, self.tested]

    def steps(self) -> dict[str, Decisions]:
        """The decisions at each of `STEPS`."""
        steps = {}
        for name, step in STEPS.items():
            models = [Gaussian(), *(step.art(random_state=seed) for seed in range(self.seeds))]
            gaussian, *art = self._on_unseen_speakers(models, step.features)
            steps[name] = Decisions(gaussian, np.array(art))
        return steps

    def _percent_of_sets(self, model: Any, trained_on: str) -> Array:
        """Accuracy (4,) on each set, pooled over the splits."""
        right = np.zeros(len(Sets._fields))
        for sets in self.sets:
            decided = self._decide(model, "paper", getattr(sets, trained_on), slice(None))
            right += np.count_nonzero(np.array(sets) & (decided == self.truth), axis=1)
        return 100 * right / np.count_nonzero(self.sets, axis=(0, 2))

    def table_1(self) -> Array | None:
        """Percent (seeds, 4, 4), as in the paper. None unless both sexes can be trained and tested."""
        can_train = all(sets.mtrain.any() and sets.ftrain.any() for sets in self.sets)
        if not (can_train and self.men[self.tested].any() and self.women[self.tested].any()):
            return None

        def rows(model: Any) -> list[Array]:
            return [self._percent_of_sets(model, trained_on) for trained_on in TRAINING_SETS]

        networks = [_paper_art(random_state=seed) for seed in range(max(self.seeds, FEWEST_ORDERS))]
        gaussian, *by_seed = run_each(rows, [Gaussian(), *networks])
        return np.array([gaussian + art for art in by_seed])
