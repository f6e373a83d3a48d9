"""Models to the header and arrays of a file, and back."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from classifiers.persistence import archive
from classifiers.persistence.state import State
from lpcore.checks import Array
from lpcore.files import StrPath

_MAX_TEXT_BYTES = 2**26
_PRECISIONS = {"float32": np.float32, "float64": np.float64}

_KINDS: dict[str, type["Saveable"]] = {}


class Saveable:
    """A mixin that gives an estimator `save` and `load`.

    `class Model(Saveable, ..., kind="package.Model")` names the class in files. It defines `_state`, what the
    fitted model needs, and `_restore`, which checks that state and sets it on a newly constructed model.
    Values may be None, numbers, text, lists, tuples, dicts, slices, ranges, arrays and other such models.
    """

    _kind: ClassVar[str] = ""

    def __init_subclass__(cls, kind: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._kind = kind  # not inherited: a subclass would come back as its parent
        if kind:
            _KINDS[kind] = cls

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, atomically.

        Parameters
        ----------
        path : str or Path
            Used as it is: no extension is added.
        """
        save(self, path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a model of this class. No code in the file is run; a damaged one raises ValueError.

        Parameters
        ----------
        path : str or Path
            A file that `save` wrote.

        Returns
        -------
        The fitted model.
        """
        model = load(path)
        if not isinstance(model, cls):
            raise ValueError(f"{path} holds a {model._kind}, not a {cls._kind}")
        return model

    def _parameters(self) -> dict[str, Any]:
        """The constructor's arguments. A random generator has no part in prediction, and is left out."""
        return {
            name: None if isinstance(value, np.random.RandomState | np.random.Generator) else value
            for name, value in self.get_params(deep=False).items()  # type: ignore[attr-defined]
        }

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        raise NotImplementedError


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON for a value. Every JSON object in it has one key, which names its type."""

    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays) for item in items]

    def named(items: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(items, each(items.values()), strict=True))

    if isinstance(value, Saveable) and value._kind:
        state = named(value._state()) if _is_fitted(value) else None
        return {"model": {"kind": value._kind, "parameters": named(value._parameters()), "state": state}}
    if isinstance(value, np.dtype | type) and value in (float, *_PRECISIONS.values()):
        return {"dtype": np.dtype(value).name}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, slice | range):
        return {type(value).__name__: each((value.start, value.stop, value.step))}
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        if array.dtype.kind in archive.NUMERIC_KINDS:
            name = f"array_{len(arrays)}"
            arrays[name] = array
            return {"array": name}
        if array.ndim == 1 and array.dtype.kind in "USOT":
            return {"text" if array.dtype.kind in "US" else "objects": each(array.tolist())}
    raise ValueError(
        f"a {type(value).__name__} cannot be saved: a model file holds only lpcore's own models, "
        "numbers, text and arrays"
    )


def _decode(node: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    if tag == "model":
        return _decode_model(body, arrays)
    if tag == "array":
        if body not in arrays:
            raise ValueError(f"the array {body!r} is missing")
        return arrays.pop(body)  # once only, so that a small file cannot stand for a large model
    if tag == "dtype":
        return _PRECISIONS[body]
    if tag == "bytes":
        return bytes.fromhex(body)
    if not isinstance(body, list):
        raise ValueError(f"a {tag!r} must be a list")
    items = _decode(body, arrays)
    if tag == "text":
        if not all(isinstance(item, str | bytes) for item in items):
            raise ValueError("an array of text holds something else")
        if 4 * len(items) * max(map(len, items), default=0) > min(_MAX_TEXT_BYTES, 1000 * len(str(body))):
            return np.array(items, object)  # padding them all to the longest would take too much memory
        return np.array(items, None if items else str)
    if tag == "objects":
        return np.fromiter(items, object, len(items))
    if tag == "range" and len(range(*items)) > 2**24:
        raise ValueError("a range is too long")
    builders: dict[str, Any] = {
        "tuple": tuple,
        "dict": dict,
        "slice": lambda items: slice(*items),
        "range": lambda items: range(*items),
    }
    if tag not in builders:
        raise ValueError(f"{tag!r} is not a type of value")
    return builders[tag](items)


def _decode_model(body: dict[str, Any], arrays: dict[str, Array]) -> Saveable:
    def named(items: dict[str, Any]) -> dict[str, Any]:
        return {name: _decode(item, arrays) for name, item in items.items()}

    if body["kind"] not in _KINDS:
        raise ValueError(
            f"it holds a {body['kind']!r}, which is not a known model; if that is one of lpcore's, "
            "call that class's own `load`"
        )
    model = _KINDS[body["kind"]](**named(body["parameters"]))
    if body["state"] is not None:
        model._restore(State(named(body["state"])))
    return model


def save(model: Saveable, path: StrPath) -> None:
    """Write a fitted model to one file, atomically.

    Parameters
    ----------
    model : Saveable
        One of lpcore's models, or of a class of your own that has a `kind`.
    path : str or Path
        Used as it is: no extension is added.
    """
    arrays: dict[str, Array] = {}
    header = _encode(model, arrays)
    check_is_fitted(model)
    archive.write(path, header, arrays)


def load(path: StrPath) -> Any:
    """Read a model of any class that has been imported.

    Parameters
    ----------
    path : str or Path
        A file that `save` wrote. No code in it is run; a damaged one raises ValueError.

    Returns
    -------
    Saveable
        The fitted model.
    """
    header, arrays = archive.read(path)
    try:
        with np.errstate(all="ignore"):
            model = _decode(header, arrays)
    except ValueError as error:
        raise ValueError(f"{path} is damaged or cannot be loaded: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise ValueError(f"{path} is damaged: its header is malformed ({error!r})") from error
    if not isinstance(model, Saveable) or not _is_fitted(model):
        raise ValueError(f"{path} is damaged: it holds no fitted model")
    return model
