"""The results of a benchmark run as Markdown."""

import platform
import re
from dataclasses import dataclass
from importlib.metadata import distributions

from bench.headlines import HEADLINES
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
    "torch",
)


HEADERS = {
    "races": ("Work", "lpcore", "Rival", "Its time", "Ratio", "Target"),
    "figures": ("Measurement", "Result"),
    "growth": ("Call", "Time for 100 / 51,414 / 514,140 rows; peak memory for the last, result included"),
}


@dataclass
class Row:
    work: str
    ours: float | None = None
    rival: str = ""
    theirs: float | None = None
    target: float | None = None
    scaled: bool = False  # the rival did a part of the work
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
    times = f"{three_digits(ratio)}×" + (" †" if row.scaled else "")
    return row.work, duration(row.ours), row.rival, duration(row.theirs), times, goal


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


def fill_tables(tables, pages):
    """Put each table between `<!-- table: its name -->` and `<!-- end -->`, in whichever page has those."""
    marked = re.compile(r"(<!-- table: (\S+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
    for page in pages:
        text = page.read_text(encoding="utf-8")
        filled = marked.sub(lambda match: match[1] + tables.get(match[2], match[3]) + match[4], text)
        if filled != text:
            page.write_text(filled, encoding="utf-8")


def headlines(page):
    """For each headline, the race on the page against its fastest rival."""
    lines = (line.strip("| ").split(" | ") for line in page.read_text(encoding="utf-8").splitlines())
    races = [dict(zip(HEADERS["races"], cells, strict=True)) for cells in lines if len(cells) == 6]
    rows = []
    for title, work in HEADLINES.items():
        own = [race for race in races if re.fullmatch(work, race["Work"])]
        if own:
            closest = min(own, key=lambda race: float(race["Ratio"].split("×")[0].replace(",", "")))
            rows.append((title, closest["Rival"], closest["Ratio"]))
    return table(("Work", "Fastest rival", "lpcore is faster by"), rows)


def publish(tables, root):
    """Write a run's tables into the manual. Those of subjects that did not run stay as they are."""
    pages = [root / "README.md", *root.glob("docs/*.md")]
    if any(name.startswith("speed-") for name in tables):
        tables = tables | {"machine": machine() + "\n"}
    fill_tables(tables, pages)
    fill_tables({"headlines": headlines(root / "docs" / "performance.md")}, pages)
