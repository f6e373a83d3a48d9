"""From an aligner's labels to the classes of a study, by a small table of rules."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.analysis.columns import (
    Groups,
    TableLike,
    groups_of,
    numbers,
    role_column,
    role_title,
    side_table,
    with_columns,
)
from vowels.analysis.outliers import rescored
from vowels.corpus.alphabets import ARPABET_VOWELS, split_stress
from vowels.io.cells import frame_cells
from vowels.io.text import listing
from vowels.schema import header_key

_DATA = Path(__file__).parent.parent / "data"
_SHIPPED = {"ipa": _DATA / "arpabet_to_ipa.csv", "wells": _DATA / "arpabet_to_wells.csv"}
# A neighbour inside the word: the column of the neighbour, and the two times that meet at the word's edge.
_IN_WORD = {
    "previous_in_word": ("previous", "start", "word_start"),
    "next_in_word": ("next", "end", "word_end"),
}
_PHONES = ("label", "previous", "next", *_IN_WORD)
_CONTEXT = (*_PHONES, "stress", "word")
_NOTES = ("note", "notes", "comment")
# Label files round their times, and no phone is shorter than this many seconds.
_SAME_TIME = 0.002


def read_rules(rules: TableLike) -> pd.DataFrame:
    """Read and check a table of rules.

    Parameters
    ----------
    rules : "ipa", "wells", path or DataFrame
        See `recode`.

    Returns
    -------
    DataFrame
        The rules as text, with the column `class` last.
    """
    if isinstance(rules, str):
        shipped = re.sub("^arpabet_(to_)?", "", header_key(rules))
        if shipped not in _SHIPPED and not Path(rules).exists():
            raise ValueError(f"the rules must be {listing(_SHIPPED)} or a table, and there is no {rules!r}")
        rules = _SHIPPED.get(shipped, rules)
    cells = side_table(rules, "the rules", [*_CONTEXT, *_NOTES, "class"])
    conditions = [name for name in cells.columns if name not in (*_NOTES, "class")]
    if "class" not in cells.columns or not conditions:
        raise ValueError(
            f"{cells.name} needs a column 'class', and conditions such as label, stress, previous, next "
            f"or word; it has {listing(cells.columns)}"
        )
    texts = {name: cells.text(name) for name in [*conditions, "class"]}
    if (empty := pd.isna(texts["class"])).any():
        raise cells.fault(int(empty.argmax()), "the rule has no class")
    for name in conditions:
        for row, pattern in enumerate(texts[name]):
            try:
                re.compile(pattern or "")
            except re.error as error:
                cause = f"{pattern!r} is not a regular expression ({error}); put \\ before a literal sign"
                raise cells.fault(row, cause) from None
    return pd.DataFrame(texts, dtype=object)


def _texts(table: pd.DataFrame, name: str) -> Groups:
    return groups_of(frame_cells(role_column(table, name, "recoding").to_frame(name), "the table").text(name))


def _stresses(table: pd.DataFrame, labels: Groups) -> Groups:
    """From the column `stress`, or else from the label's own digit."""
    marks = [split_stress(label)[1] for label in labels.names]
    stress = np.array([*(None if mark is None else str(mark) for mark in marks), None])[labels.codes]
    if "stress" in table:
        given = _texts(table, "stress")
        stress = np.where(given.known, np.array([*given.names, None])[given.codes], stress)
    return groups_of(stress)


def _condition(table: pd.DataFrame, name: str, labels: Groups) -> Groups:
    """What a column of the rules is matched against. Context that the table lacks has no values."""
    if name == "stress":
        return _stresses(table, labels)
    if name in _IN_WORD:
        neighbour, edge, word_edge = _IN_WORD[name]
        codes, phones = _condition(table, neighbour, labels)
        if edge in table and word_edge in table:
            codes[np.abs(numbers(table, edge) - numbers(table, word_edge)) < _SAME_TIME] = len(phones)
        return Groups(codes, phones)
    if name == "label":
        return labels
    if name in _CONTEXT and name not in table:
        return Groups(np.zeros(len(table), np.intp), [])
    return _texts(table, name)


def _matches(pattern: str, values: Groups, phones: bool, flags: int) -> Array:
    """Which rows the pattern matches in full. A phone matches with or without its stress."""
    fullmatch = re.compile(pattern, flags).fullmatch
    found = [
        text == pattern or bool(fullmatch(text) or (phones and fullmatch(split_stress(text)[0])))
        for text in values.names
    ]
    return np.array([*found, False])[values.codes]


def recode(table: pd.DataFrame, rules: TableLike) -> pd.DataFrame:
    """Replace each label by the class of the first rule that fits its token.

    Parameters
    ----------
    table : DataFrame
        A table with a column `label`, and the columns that the rules ask about.
    rules : "ipa", "wells", path or DataFrame
        ARPAbet to IPA, ARPAbet to Wells's lexical sets, or a table with a column `class`. Its other
        columns are conditions: `label`, `stress`, `previous`, `next`, `previous_in_word`, `next_in_word`,
        `word`, or any column of the table. A cell is a regular expression that must match in full, such
        as `M|N|NG`; an empty one always fits. Case counts only in phones that are not ARPAbet.

    Returns
    -------
    DataFrame
        The same rows, with the classes in `label` and the labels as first read in `original_label`.
        A token that no rule fits keeps its label. `outlier` is scored again.

    Warns
    -----
    UserWarning
        If no rule fits any token, or the rules ask about context that the table lacks.

    Examples
    --------
    >>> table = pd.DataFrame({"label": ["AH", "AH", "IY"], "stress": [1, 0, 1]})
    >>> recode(table, "ipa")["label"].tolist()
    ['ʌ', 'ə', 'i']
    """
    rules = read_rules(rules)
    classes = rules.pop("class")
    labels = _texts(table, "label")
    conditions = {name: _condition(table, name, labels) for name in rules if rules[name].notna().any()}
    # X-SAMPA tells vowels apart by case, while ARPAbet comes in both cases.
    arpabet = [split_stress(label)[0].lower() in ARPABET_VOWELS for label in labels.names]
    case_counts = 2 * sum(arpabet) <= len(arpabet)

    recoded = np.array([*labels.names, None], object)[labels.codes]
    waiting = labels.known
    for rule, name in zip(rules.to_dict("records"), classes, strict=True):
        fits = waiting.copy()
        for about, values in conditions.items():
            if rule[about] is not None:
                phones = about in _PHONES
                fits &= _matches(rule[about], values, phones, 0 if phones and case_counts else re.IGNORECASE)
        recoded[fits] = name
        waiting &= ~fits

    if labels.names and (waiting == labels.known).all():
        warnings.warn(f"no rule fits any token; the labels are {listing(labels.names, 30)}", stacklevel=2)
    elif lacking := [name for name, values in conditions.items() if len(table) and not values.names]:
        warnings.warn(
            f"the table has no {listing(lacking)}, so rules that ask for it never fit", stacklevel=2
        )
    title = role_title(table, "label")
    result = with_columns(table, {title: recoded})
    if "original_label" not in result:
        result.insert(result.columns.get_loc(title) + 1, "original_label", table[title].array)
    return rescored(result)
