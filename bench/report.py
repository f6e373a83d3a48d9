"""The results of a benchmark run as Markdown."""

import platform
import re
from dataclasses import dataclass
from importlib.metadata import distributions

from lpcore.kernels.simd.vector import LANES
from lpcore.parallel import thread_count

NAMED = (
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "praat-parselmouth",
    "librosa",
    "pysptk",
    "artlib",
    "fasttrackpy",
)


HEADERS = {
    "races": ("Work", "lpcore", "Rival", "Its time", "Ratio", "Target"),
    "figures": ("Measurement", "Result"),
    "accuracy": ("Accuracy", "Result"),
    "growth": ("Call", "Time for 100 / 51,414 / 514,140 rows; peak memory for the last, result included"),
}


@dataclass
class Row:
    work: str
    ours: float | None = None
    rival: str = ""
    theirs: float | None = None
    target: float | None = None
    limit: float | None = None
    figure: str = ""
    table: str = "races"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            return f"{three_digits(seconds / size)} {unit}"


def three_digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row):
    if row.figure:
        return row.work, row.figure
    if row.theirs is None:
        goal = f"{row.limit:g} s" + (" **missed**" if row.ours > row.limit else "") if row.limit else ""
        return row.work, duration(row.ours), "", "", "", goal
    ratio = row.theirs / row.ours
    goal = f"{row.target:g}×" + (" **missed**" if ratio < row.target else "")
    return row.work, duration(row.ours), row.rival, duration(row.theirs), f"{three_digits(ratio)}×", goal


def table(header, rows):
    return (
        "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows]) if rows else ""
    )


def markdown(rows):
    tables = (
        table(header, [cells(row) for row in rows if row.table == name]) for name, header in HEADERS.items()
    )
    return "\n".join(filter(None, tables))


def machine():
    from pytest_benchmark.plugin import get_cpu_info

    installed = {package.name: package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in NAMED if name in installed)
    processor = f"{get_cpu_info()['brand_raw']}, {thread_count()} cores, vectors of {LANES} values"
    return f"{processor}; {platform.system()}, Python {platform.python_version()}, {versions}."


def publish(rows, page):
    """Replace what lies between the page's two markers."""
    rows = [row for row in rows if row.table != "accuracy"]  # those have pages of their own
    results = f"\nMeasured on {machine()}\n\n{markdown(rows)}"
    text = page.read_text(encoding="utf-8")
    page.write_text(
        re.sub(r"(?s)(?<=<!-- results -->).*(?=<!-- end -->)", lambda _: results, text), encoding="utf-8"
    )


def fill_tables(tables, folder):
    """Put each table between `<!-- table: its name -->` and `<!-- end -->`, in whichever page has those."""
    marked = re.compile(r"(<!-- table: (\S+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
    for page in folder.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        filled = marked.sub(lambda match: match[1] + tables.get(match[2], match[3]) + match[4], text)
        if filled != text:
            page.write_text(filled, encoding="utf-8")
