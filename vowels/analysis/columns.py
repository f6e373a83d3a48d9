"""What the steps of an analysis read from a table: its formants, its groups, and the rows to rely on."""

import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from lpcore.checks import Array, Floats
from lpcore.files import StrPath
from vowels.corpus.tables import HEADERS
from vowels.io.cells import Cells, frame_cells
from vowels.io.tables import read_cells
from vowels.io.text import listing
from vowels.schema import FormantColumn, Status, formant_column, header_key

TableLike: TypeAlias = StrPath | pd.DataFrame

# The endings that the methods of normalisation give their columns, and the Bark differences.
_NORMALIZED = re.compile(
    r"[fF][1-9].*_(?:log_centre|lobanov|nearey[12]|labov|watt_fabricius|delta_f)"
    r"|Z[23]_Z[12](?:_.+)?|normalization_status"
)
_LONG_COLUMN = 50_000
_YES = ("true", "yes", "y", "t", "x", "1", "reject", "rejected")
_NO = ("false", "no", "n", "f", "0")


class Groups(NamedTuple):
    """Each row's group as an index into `names`. A row with no value has the index len(names)."""

    codes: Array
    names: list[Any]

    @property
    def known(self) -> Array:
        return self.codes < len(self.names)


def _factorize(values: Any) -> tuple[Array, Any]:
    """As pandas does it. A speaker's rows mostly stand together, and comparing text with its neighbour takes
    half as long as hashing it, so of a long column that starts with runs only each run's first row is hashed.
    """
    if len(values) > _LONG_COLUMN and isinstance(values, pd.Series) and values.dtype.name == "str":
        texts = values.array
        if (texts[1:1001] != texts[:1000]).mean() < 0.05:
            starts = np.flatnonzero(np.append(True, texts[1:] != texts[:-1]))
            codes, distinct = pd.factorize(texts.take(starts))
            return np.repeat(codes, np.diff(starts, append=len(texts))), distinct
    return pd.factorize(values if hasattr(values, "dtype") else np.array(values, object))


def groups_of(values: Any) -> Groups:
    """Number the distinct values in order of appearance. Empty text is no value."""
    codes, distinct = _factorize(values)
    names = distinct.tolist()
    if "" in names:
        empty = names.index("")
        codes = np.where(codes == empty, -1, codes - (codes > empty))
        del names[empty]
    codes[codes < 0] = len(names)
    return Groups(codes, names)


def long_tokens(table: pd.DataFrame) -> Groups | None:
    """Each row's token, if the table is long: a row for each `token` and `point`. Otherwise None."""
    if "point" in table:
        for title in ("token", "token_input"):  # `read_source` moves a user's own ids to the second
            if title in table and not table[title].is_unique:
                return groups_of(table[title])
    return None


def check_column(table: pd.DataFrame, name: Any, user: str) -> None:
    """Refuse a table without exactly one column of this name. `user` says in the error what needs it."""
    if name not in table or not (table.columns.is_unique or list(table.columns).count(name) == 1):
        raise ValueError(
            f"{user} needs one column named {name!r}; the table has {listing(table.columns, 30)}"
        )


def column(table: pd.DataFrame, name: Any, user: str) -> pd.Series:
    """The column of this name, after `check_column`."""
    check_column(table, name, user)
    return table[name]


def role_title(table: pd.DataFrame, name: str) -> Any:
    """The title `name`, or for "speaker" and "label" another usual one that the table has, as Vowel."""
    if name in table or name not in HEADERS:
        return name
    titles = {header_key(title): title for title in table.columns.tolist()}
    found = (titles[key] for key in HEADERS[name] if key in titles)
    return next((title for title in found if table[title].dtype.kind != "f"), name)


def role_column(table: pd.DataFrame, name: str, user: str) -> pd.Series:
    """The column that `role_title` finds."""
    return column(table, role_title(table, name), user)


def source_title(tokens: pd.DataFrame, name: str) -> str:
    """What a source's tokens call a column of the user's table: `Participant` has become `speaker`."""
    roles = (role for role, keys in HEADERS.items() if header_key(name) in keys)
    return name if name in tokens else next(roles, name)


def numbers(table: pd.DataFrame, name: Any) -> Floats:
    """A column as float64, which may be a read-only view of the table."""
    try:
        return table[name].to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} must hold numbers: {error}") from None


def measurements(table: pd.DataFrame, name: Any) -> Floats:
    """A column of numbers. Among formants in hertz, the 0 or -1 that trackers write for none becomes NaN."""
    values = numbers(table, name)
    formant = formant_column(name)
    if formant and is_frequency(formant) and in_hertz(values):
        return np.where(values > 0, values, np.nan)
    return values


def is_frequency(formant: FormantColumn) -> bool:
    """Whether a column's values are positive. Cosine terms after the first are amplitudes, of either sign."""
    return formant.kind != "dct" or formant.place == 0


def in_hertz(values: Floats) -> bool:
    """Whether formants are in hertz. In Bark, in kilohertz or normalised, they are far below 100."""
    return bool((values > 100).any())


def flags(cells: Cells, name: str) -> Array:
    """A column of yes and no, in their usual spellings, as booleans. An empty cell is no."""
    codes, texts = groups_of(cells.text(name))
    for code, text in enumerate(texts):
        if text.lower() not in _YES + _NO:
            raise cells.fault(int(np.argmax(codes == code)), f"{name} is {text[:40]!r}, not true or false")
    return np.array([*(text.lower() in _YES for text in texts), False])[codes]


def usable_rows(table: pd.DataFrame) -> Array:
    """Which rows have no reason against them in `status`.

    A column of that name with no "ok" in it may be the user's own, of social status or of "included" and
    "excluded". Then only our own statuses count as reasons.
    """
    if "status" not in table:
        return np.ones(len(table), bool)
    codes, statuses = groups_of(column(table, "status", "reading the table"))
    texts = [str(status).strip().lower() for status in statuses]
    if Status.OK in texts:
        usable = [text == Status.OK for text in texts]
    else:
        ours = {status.lower().partition(":")[0] for status in Status}
        usable = [text.partition(":")[0] not in ours for text in texts]
    return np.array([*usable, True])[codes]


def statuses_of(table: pd.DataFrame) -> Array:
    """A copy of `status` to write into: "ok" throughout if there is none."""
    if "status" not in table:
        return np.full(len(table), Status.OK.value, object)
    return table["status"].to_numpy(object, copy=True)


def with_columns(table: pd.DataFrame, columns: Mapping[Any, Any]) -> pd.DataFrame:
    """A copy with these columns replaced or added. A `status` that was the last column stays last."""
    result = table.copy(deep=False)
    for name in columns.keys() & set(table.columns):
        result[name] = columns[name]
    new = pd.DataFrame({name: values for name, values in columns.items() if name not in table}, table.index)
    if new.columns.empty:
        return result
    place = table.shape[1] - 1 if list(table.columns[-1:]) == ["status"] else table.shape[1]
    return pd.concat([result.iloc[:, :place], new, result.iloc[:, place:]], axis=1)


def formant_titles(titles: Iterable[Any]) -> dict[FormantColumn, Any]:
    """The titles that name F1 or a higher formant, by what they name."""
    found: dict[FormantColumn, Any] = {}
    for title in titles:
        formant = formant_column(title)
        if formant and formant.number and found.setdefault(formant, title) != title:
            raise ValueError(f"columns {found[formant]!r} and {title!r} name the same formant")
    return found


def middle_titles(titles: Mapping[FormantColumn, Any]) -> list[Any]:
    """F1, F2 and any F3 from the one place nearest the vowel's middle. Empty if no place has F1 and F2."""
    places = [first for first in titles if first.number == 1 and first._replace(number=2) in titles]
    slices = max((place.place or 0 for place in places if place.kind == "slice"), default=0)

    def remoteness(place: FormantColumn) -> tuple[int, float]:
        if place.kind == "point":
            return 1, abs((place.place or 0) - 50)
        if place.kind == "slice":
            return 2, abs((place.place or 0) - (slices + 1) / 2)
        return (0, 0) if place.kind == "plain" else (3, 0)  # the first cosine term is the track's mean

    places = [place for place in places if place.kind != "dct" or place.place == 0]
    if not places:
        return []
    middle = min(places, key=remoteness)
    return [titles[key] for number in (1, 2, 3) if (key := middle._replace(number=number)) in titles]


def is_normalized(title: Any) -> bool:
    """Whether `normalize_table` wrote this column."""
    return bool(_NORMALIZED.fullmatch(str(title)))


def without_normalized(table: pd.DataFrame, cause: str) -> pd.DataFrame:
    """The table without its normalised columns, which a change to any of a speaker's tokens outdates."""
    stale = [title for title in table.columns if is_normalized(title)]
    if stale:
        warnings.warn(f"the normalised columns are left out, as {cause}; normalise again", stacklevel=3)
    return table.drop(columns=stale)


def side_table(table: TableLike, name: str, headers: Collection[str]) -> Cells:
    """The cells of a small table of the user's, whose header has some of these names in any spelling."""
    if isinstance(table, pd.DataFrame):
        cells = frame_cells(table, name)
    else:
        cells = read_cells(Path(table), lambda title: header_key(title) in headers)
    spelled = [header_key(title) if header_key(title) in headers else title for title in cells.columns]
    cells.frame.columns = pd.Index(spelled)
    if cells.frame.columns.has_duplicates:
        twice = cells.frame.columns[cells.frame.columns.duplicated()][0]
        raise ValueError(f"{cells.name} has two columns named {twice!r}")
    return cells
