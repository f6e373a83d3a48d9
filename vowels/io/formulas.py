"""Text that a spreadsheet would run as a formula. In CSV, an apostrophe stands before it."""

import re

# =, + and - start a formula, but a number such as -3 or a bare symbol such as X-SAMPA's =\ does nothing.
# @ starts one too, but needs brackets or a link to act, so that SAMPA's @U and @: can stay as they are.
# Text that only looks escaped is escaped again, so that reading is the exact inverse of writing.
_FORMULA = re.compile(
    r"'*\s*(?![-+][0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\Z)(?:[-=+＝＋－].*\w|[@＠].*[(|!])", re.DOTALL
)


def escape_formula(text: str) -> str:
    """The text as a CSV file holds it."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
