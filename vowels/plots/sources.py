"""From a source to a vowel chart on disk."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lpcore.files import StrPath, atomic_write, check_writable
from vowels.corpus import SourceLike, read_source
from vowels.measurement import measure
from vowels.normalization import needs_labels, normalize_table
from vowels.plots.chart import vowel_chart

_FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_FORMANT = re.compile(r"f([123])(?:[\W_]+([0-9]+(?:\.[0-9]+)?))?(?:[\W_]+hz)?\W*", re.IGNORECASE)


def _midpoint_columns(features: Sequence[str]) -> list[str]:
    """The F1, F2 and any F3 column nearest the middle of the vowel, or else the only two there are."""
    matches = [match for name in features if (match := _FORMANT.fullmatch(name.strip()))]
    matches.sort(key=lambda match: abs(float(match[2] or 50) - 50), reverse=True)
    nearest = {match[1]: match.string for match in matches}
    if "1" in nearest and "2" in nearest:
        return [nearest[number] for number in sorted(nearest)]
    if len(features) != 2:
        raise ValueError(
            f"none of {', '.join(features[:12])} are F1 and F2; name two columns with --features"
        )
    return list(features)


def _title(column: pd.Series) -> str:
    """A column named F1 may also hold Bark or normalised values, which are far smaller than any formant."""
    match = _FORMANT.fullmatch(str(column.name))
    return f"F{match[1]} (Hz)" if match and column.max() > 100 else str(column.name)


def _normalized(
    table: pd.DataFrame, columns: list[str], method: str
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table with normalised columns, the two of them that make a chart, and the titles of its axes."""
    plain = {name: f"F{number}" for number, name in enumerate(columns, 1)}
    given = table[["label", "speaker", "status", *columns]].rename(columns=plain)
    table = normalize_table(given, method)
    table["status"] = table["status"].mask(
        table["status"] == "ok", table.pop("normalization_status").astype(str)
    )
    if "Z3_Z1" not in table:
        return table, list(table.columns.difference(given.columns))[:2], [f"F{k} ({method})" for k in (1, 2)]
    # These fall as F1 and F2 rise; turned round, they keep close front vowels at the top left.
    table = table.assign(Z1_Z3=-table["Z3_Z1"], Z2_Z3=-table["Z3_Z2"])
    return table, ["Z1_Z3", "Z2_Z3"], ["Z1 − Z3 (Bark)", "Z2 − Z3 (Bark)"]


def plot_source(
    source: SourceLike,
    output: StrPath,
    *,
    normalize: str | None = None,
    coverage: float = 0.68,
    log: bool = False,
    title: str | None = None,
    ceiling: float | str = "auto",
    channel: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Save the vowel chart of a source as .png, .pdf, .svg or .jpg.

    source, and `tier`, `labels`, `speaker_from`, `label`, `speaker`, `features`: as for `read_source`.
        Audio is measured at each vowel's midpoint, with `ceiling`, `channel` and `progress` as for `measure`.
        Of a table of measurements, the F1 and F2 nearest the midpoint are drawn, or its only two features.
    normalize: a method of `normalize_table`, applied to each speaker.
    coverage, log: as for `vowel_chart`.

    Returns a row for each token: label, speaker, the two columns that were drawn, and status.
    """
    from matplotlib.figure import Figure

    found = read_source(source, **reading)
    if Path(output).suffix.lower() not in _FORMATS:
        raise ValueError(f"cannot write {output}: a picture's name must end in one of {', '.join(_FORMATS)}")
    check_writable(output, found.inputs)
    if not 0 < coverage < 1:
        raise ValueError(f"coverage must be a share between 0 and 1, such as 0.95, not {coverage:g}")
    if normalize is not None:
        needs_labels(normalize)  # refuses an unknown name before any audio is read
    if found.has_audio:
        table = measure(found, points=0.5, ceiling=ceiling, f0=False, channel=channel, progress=progress)
        columns = ["F1_50", "F2_50", "F3_50"]
    else:
        table, columns = found.tokens.assign(status="ok"), _midpoint_columns(found.features)
    names = [_title(table[name]) for name in columns]
    if normalize is not None:
        table, columns, names = _normalized(table, columns, normalize)
    columns = columns[:2]
    table = table[["label", "speaker", *columns, "status"]]
    lacking = table[columns].isna().any(axis=1)
    table = table.assign(
        status=table["status"].mask(lacking & (table["status"] == "ok"), "F1 or F2 is missing")
    )
    if lacking.all():
        raise ValueError(f"no token can be drawn; for the first, the reason is: {table['status'].iloc[0]}")

    figure = Figure((8, 6.4), layout="constrained")
    ax = figure.subplots()
    if title:
        figure.suptitle(title, parse_math=False)
    first, second = (table[column] for column in columns)
    vowel_chart(first, second, table["label"], coverage=coverage, log=log, names=(names[0], names[1]), ax=ax)
    with atomic_write(output) as file:
        figure.savefig(file, format=Path(output).suffix[1:].lower(), dpi=150)
    return table
