"""One member of a Fusion: its columns, its fit with groups and weights, and its scores aligned by label."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fusion.features import Features, column_positions
from lpcore.checks import Array, Floats

_MOST_REPEATS = 10  # on average, for whole-number weights to be taken as numbers of copies


class Member(NamedTuple):
    name: str
    estimator: Any
    columns: Any = None


class Examples(NamedTuple):
    """What `Fusion.fit` was given."""

    X: Features
    classes: Array
    y: Array  # (rows,) indices into classes
    groups: Array | None
    weights: Floats | None
    usable: Array  # (members, rows) whether the member can take the row, and the row has weight


def parse_members(estimators: Any, reserved: Any = ()) -> list[Member]:
    entries = estimators if isinstance(estimators, list | tuple) else []
    if not entries or not all(
        isinstance(entry, list | tuple) and len(entry) in (2, 3) and isinstance(entry[0], str)
        for entry in entries
    ):
        raise ValueError("estimators must be a list of (name, estimator) or (name, estimator, columns)")
    members = [Member(*entry) for entry in entries]
    names = [member.name for member in members]
    for name, estimator, _ in members:
        if names.count(name) > 1 or "__" in name or name in reserved:
            raise ValueError(f"member name {name!r} must be unique, without '__', and not a parameter's name")
        # A stack with the default final estimator gains the method only when it is fitted.
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "stack_method"):
            raise ValueError(f"member {name!r} has no predict_proba")
    return members


def with_positions(member: Member, count: int, names: Array | None) -> Member:
    """The member with its columns as positions among so many, which may have names."""
    try:
        positions = column_positions(member.columns, count, names)
    except KeyError as error:
        known = "no names" if names is None else names.tolist()
        raise ValueError(f"member {member.name!r} needs columns {error}, but X has {known}") from None
    except IndexError:
        positions = np.empty(0)
    if positions.ndim != 1 or not len(positions):
        raise ValueError(
            f"the columns of member {member.name!r} must be some of X's {count}: {member.columns!r}"
        )
    return member._replace(columns=positions)


def seeded(member: Member) -> Member:
    """A copy with seeds in place of NumPy's global generator, which threads would draw from in any order."""
    estimator = clone(member.estimator)
    seeds = {
        name: check_random_state(None).randint(2**31 - 1)
        for name, value in estimator.get_params().items()
        if value is None and name.split("__")[-1] == "random_state"
    }
    return member._replace(estimator=estimator.set_params(**seeds) if seeds else estimator)


def _is_search(estimator: Any) -> bool:
    """Whether it is a parameter search, such as GridSearchCV."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))


def steps_of(estimator: Any) -> list[Any]:
    """What the features pass through, in order, with pipelines and wrappers opened."""
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    if isinstance(estimator, FrozenEstimator) or _is_search(estimator):
        return steps_of(estimator.estimator)
    return [] if estimator in (None, "passthrough") else [estimator]


def _declines(estimator: Any, name: str) -> bool:
    """Whether `set_fit_request` has said that it wants no "groups" or "sample_weight"."""
    if get_config()["enable_metadata_routing"]:
        with suppress(NotImplementedError):  # as AdaBoost raises
            request = get_routing_for_object(estimator)
            return isinstance(request, MetadataRequest) and request.fit.requests.get(name) is False
    return False


def _keywords(estimator: Any, name: str) -> list[str]:
    """The keywords of `fit` that carry "groups" or "sample_weight" when there is no metadata routing."""
    if isinstance(estimator, Pipeline):
        *earlier, last = (
            [f"{step}__{key}" for key in _keywords(inner, name)] for step, inner in estimator.steps
        )
        # Weights that reach only a scaler would pass for being used.
        return [key for keys in (*earlier, last) for key in keys] if last or name == "groups" else []
    if name == "groups" and "Group" in type(getattr(estimator, "cv", None)).__name__:
        return [name]  # for its splitter
    if name == "sample_weight" and _is_search(estimator):
        return _keywords(estimator.estimator, name)
    return [name] if has_fit_parameter(estimator, name) and not _declines(estimator, name) else []


def _routed(estimator: Any, names: list[str]) -> set[str]:
    """Those of the names that metadata routing would deliver to the estimator or its parts."""
    if get_config()["enable_metadata_routing"]:
        with suppress(NotImplementedError):  # as AdaBoost raises
            return get_routing_for_object(estimator).consumes("fit", names)
    return set()


def _resampled(rows: Array, y: Array, weights: Floats) -> Array:
    """The rows, each repeated in proportion to its weight, for an estimator that takes no weights."""
    rows = rows[np.argsort(y[rows], kind="stable")]  # so that rounding moves no weight between classes
    copies = weights[rows]
    if (copies != np.round(copies)).any() or copies.mean() > _MOST_REPEATS:
        copies = copies / copies.mean()
    return np.sort(np.repeat(rows, np.diff(np.round(np.cumsum(copies)), prepend=0).astype(int)))


def fit_member(member: Member, examples: Examples, rows: Array) -> Member:
    """A copy of the member, fitted on these rows. It gets their groups and weights if it can take them."""
    estimator = clone(member.estimator)
    metadata = {"groups": examples.groups, "sample_weight": examples.weights}
    given = {name: values for name, values in metadata.items() if values is not None}
    keywords = {name: _keywords(estimator, name) for name in given}
    # Routing is followed where it delivers all that the member takes. So nothing needs to be requested.
    routed = _routed(estimator, list(given))
    routing = bool(routed) and all(name in routed or not keywords[name] for name in given)
    if routing:
        keywords = {name: [name] if name in routed else [] for name in given}
    unweighted = not keywords.get("sample_weight") and not _declines(steps_of(estimator)[-1], "sample_weight")
    if examples.weights is not None and unweighted:
        rows = _resampled(rows, examples.y, examples.weights)

    arguments = {key: given[name][rows] for name in given for key in keywords[name]}
    with config_context(enable_metadata_routing=routing):
        estimator.fit(examples.X.take(rows, member.columns), examples.classes[examples.y[rows]], **arguments)
    return member._replace(estimator=estimator)


def _class_columns(member: Member, classes: Array) -> list[int]:
    """Where each of the fitted member's classes stands among all classes."""
    position = {label: i for i, label in enumerate(classes.tolist())}
    own = np.asarray(member.estimator.classes_).tolist()
    if unknown := [label for label in own if label not in position]:
        raise ValueError(f"member {member.name!r} has classes that y lacks, {unknown}: is cv='prefit' meant?")
    return [position[label] for label in own]


def aligned_scores(member: Member, X: Features, rows: Array | None, classes: Array) -> Floats:
    """Probabilities (rows, classes), which are 0 for a class that the member never saw. None is all rows."""
    estimator = member.estimator
    fitted_to_array = hasattr(estimator, "n_features_in_") and not hasattr(estimator, "feature_names_in_")
    scores = estimator.predict_proba(X.take(rows, member.columns, as_frame=not fitted_to_array))
    scores = np.asarray(scores, np.float64)
    if not np.isfinite(scores).all():
        raise ValueError(f"member {member.name!r} gave probabilities that are NaN or infinite")
    if (columns := _class_columns(member, classes)) == list(range(len(classes))):
        return scores
    aligned = np.zeros((len(scores), len(classes)))
    aligned[:, columns] = scores
    return aligned
