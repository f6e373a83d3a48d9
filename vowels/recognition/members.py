"""The recogniser's classifiers. To add one, add a line to `MEMBERS`.

Their settings were chosen by cross-validation over speakers, on Hillenbrand's words, the TIMIT sample and the
tables of Peterson & Barney and ONZE.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian


class Problem(NamedTuple):
    """The size of what a member is about to learn.

    tokens, rows: the training tokens, and their rows with all copies.
    features: how many the extractors pool. columns: how many this member sees.
    """

    tokens: int
    rows: int
    features: int
    columns: int

    @property
    def breadth(self) -> float:
        """From 0 to 1, how much regularisation is needed: few features need little."""
        return min(1, self.features / 50)

    @property
    def is_wide(self) -> bool:
        """Whether the features are as many as those of audio."""
        return self.features >= 90


class Member(NamedTuple):
    """One classifier of a `Recognizer`'s fusion.

    Parameters
    ----------
    name : str
        What results call it.
    estimator : classifier or callable
        Any classifier with `predict_proba`, or a function that makes one for a `Problem`.
    sees : tuple of str
        Its groups of columns. "features" are standardised and adapted to the speaker. "voice" says whether
        they are adapted, and what that hid. "class_axes" are up to eight discriminant axes of the features.
        An extractor may add a group, such as "encoder".
    prior : float
        Its weight, relative to the others', before any speaker is held out.
    """

    name: str
    estimator: Any
    sees: tuple[str, ...] = ("features", "voice")
    prior: float = 1.0

    def built(self, problem: Problem) -> "Member":
        """This member with a classifier in place of a function that makes one."""
        if hasattr(self.estimator, "fit"):
            return self
        return self._replace(estimator=self.estimator(problem))


_MLP_ROWS_SEEN = 280_000  # in all epochs together
_MOST_PATTERNS, _MOST_COPIED_PATTERNS = 50_000, 8000


def mlp(problem: Problem) -> MLP:
    return MLP(
        (128, 64) if problem.is_wide else min(128, 16 + 16 * problem.features),
        activation="relu",
        scale=False,
        noise=0.4 * problem.breadth,
        decay=(50 if problem.is_wide else 25) * problem.breadth,
        learning_rate=0.002,
        early_stopping=False,
        max_epochs=max(4, min(_MLP_ROWS_SEEN // problem.rows, 500)),
        random_state=0,
        dtype=np.float32,
    )


def rbf(problem: Problem) -> RBF:
    units = min(800, 50 * problem.features, problem.rows // 2 + 1)
    reach, ridge = (0.35, 0.3) if problem.is_wide else (0.6, 0.06)
    spread = reach * problem.columns**0.75
    return RBF(spread, scale=False, max_units=units, ridge=ridge, selection="random", dtype=np.float32)


def pnn(problem: Problem) -> PNN:
    # In more than a few dimensions the PNN can skip little, and its time would grow with the corpus squared.
    most = _MOST_PATTERNS if problem.columns > 3 else None
    if problem.is_wide:  # most rows are then altered copies, which tell it little that is new
        most = _MOST_COPIED_PATTERNS
    patterns = min(problem.tokens, most or problem.tokens)
    return PNN(
        1.7 * patterns ** (-1 / (problem.columns + 3)), scale=False, max_patterns=most, dtype=np.float32
    )


def art(problem: Problem) -> CategoryART:
    return CategoryART(0.9 if problem.columns < 4 else 0.8, epochs=2, n_networks=3, random_state=0)


def gaussian(problem: Problem) -> Gaussian:
    return Gaussian("class", shrinkage=0.6 * problem.breadth)


# The two that go by plain distance see only the axes that part the classes.
MEMBERS = (
    Member("mlp", mlp, prior=12),
    Member("rbf", rbf, prior=3),
    Member("pnn", pnn, sees=("class_axes",)),
    Member("art", art, sees=("class_axes",)),
    Member("gaussian", gaussian, sees=("features",), prior=3),
)

MemberLike = Member | Sequence[Any]


def checked_members(members: Iterable[MemberLike]) -> list[Member]:
    """Members from `Member`s or plain tuples such as (name, estimator)."""
    checked: list[Member] = []
    for each in members:
        if not isinstance(each, tuple | list) or not 2 <= len(each) <= len(Member._fields):
            raise ValueError(f"each of members= must be a Member or (name, estimator), not {each!r}")
        member = Member(*each)
        if member.name == "fusion" or member.name in (other.name for other in checked):
            raise ValueError(f"the name {member.name!r} is taken; give each member one of its own")
        if not (hasattr(member.estimator, "predict_proba") or callable(member.estimator)):
            raise ValueError(f"member {member.name!r} needs a classifier with predict_proba")
        sees = (member.sees,) if isinstance(member.sees, str) else tuple(member.sees)
        checked.append(member._replace(sees=sees))
    if not checked:
        raise ValueError("members= is empty")
    return checked
