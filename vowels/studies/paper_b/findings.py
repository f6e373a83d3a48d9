"""Paper B's tables and claims, from the classifiers' decisions."""

import numpy as np
import pandas as pd

from vowels.studies.paper_b.experiments import STEPS, Experiments
from vowels.studies.paper_b.tokens import HIGHEST, LOWEST, OTHER, Array, Tokens
from vowels.studies.results import Claim, Table, cells, check, contest

SETS = ("mtrain", "mtest", "ftrain", "ftest")
CLASSIFIERS = ("Gaussian", "CategoryART")
# The paper's Table 1: each classifier trained on mtrain and on ftrain, and scored on the four sets.
PUBLISHED = np.array(
    [[55.1, 57.3, 53.0, 52.6], [54.5, 56.5, 54.8, 54.5], [51.0, 48.3, 52.3, 49.9], [48.8, 49.9, 52.4, 49.9]]
)
_PUBLISHED_TOKENS = dict(zip(SETS, (26338, 9047, 11288, 4741), strict=True))
_SET_NAMES = {"m": "men", "f": "women", OTHER: "other or unknown"}
_STEP_CLAIMS = {
    "dynamic": "Dynamic features help.",
    "tracked": "Continuous tracks from a higher LP order help.",
    "speaker": "Normalising each speaker helps.",
}


def token_table(tokens: Tokens) -> Table:
    counts = tokens.counts.sort_index(ascending=False)
    paper = pd.DataFrame({"tokens": _PUBLISHED_TOKENS}).reindex_like(counts)
    note = (
        f"An outlier has a centred logarithm outside [{LOWEST}, {HIGHEST}], and is left out as in the paper, "
        "which dropped 82 of TIMIT's 51,414 tokens."
    )
    rows = [_SET_NAMES.get(name, name) for name in counts.index]
    return Table("table-tokens", "Tokens and outliers", note, cells([counts], rows, list(counts), paper), 0)


def table_1(runs: Array, study: Experiments, timit: bool) -> Table:
    # A score on n tokens has a standard error of about 50 / √n points.
    sizes = [
        (sex & part).sum() for sex in study.sexes for part in (~np.all(study.tests, axis=0), study.tested)
    ]
    slack = 100 / np.sqrt(sizes) if timit else np.nan
    note = "Accuracy (%). A row names the classifier and its training set, a column the set that is scored."
    if not study.tokens.official:
        note += " Here mtest and ftest are the held-out speakers, and mtrain and ftrain the others."
    if timit:
        note += " A published value reproduces within two standard deviations and two sampling errors."
    rows = [f"{name}, trained on {known}" for name in CLASSIFIERS for known in SETS[::2]]
    return Table("table-1", "Table 1. Men and women", note, cells(runs, rows, SETS, PUBLISHED, slack))


def step_table(right: Array) -> Table:
    """right: (seeds, steps, classifiers, tokens)."""
    accuracy = 100 * right.mean(axis=3)
    values = np.stack([accuracy, accuracy - accuracy[:, :1]], axis=3)
    values[:, 0, :, 1] = np.nan
    for row, step in enumerate(STEPS.values()):
        if row and step.features == "paper":  # only the network differs
            values[:, row, 0] = np.nan
    note = (
        "Accuracy (%) on unseen speakers, with all sets trained together, and the gain over the first row. "
        "Every row scores the same tokens."
    )
    columns = [title for name in CLASSIFIERS for title in (name, f"{name} gain")]
    rows = [step.title for step in STEPS.values()]
    return Table(
        "table-steps",
        "The paper's next steps",
        note,
        cells(values.reshape(*values.shape[:2], 4), rows, columns),
    )


def _sex_gap(study: Experiments) -> Claim:
    """The distance between men's and women's means of a vowel in F1 and F2, before and after centring."""
    tokens, gaps = study.tokens, []
    for values in np.log10(tokens.hertz), tokens.features["paper"] * (HIGHEST - LOWEST):
        men, women = (pd.DataFrame(values[sex, :2]).groupby(study.truth[sex]).mean() for sex in study.sexes)
        gaps.append(100 * (10 ** np.hypot(*(men - women).to_numpy().T) - 1))
    before, after = np.nanmedian(gaps, axis=1)
    evidence = (
        f"A vowel's two means lie {before:.1f}% apart before and {after:.1f}% after (median, in F1 and F2)."
    )
    return check(
        "sexes",
        "Centring removes most of the difference between men and women.",
        after < before / 2,
        evidence,
    )


def claims(right: Array, study: Experiments, timit: bool, both_sexes: bool) -> list[Claim]:
    speakers = study.tokens.table["speaker"][study.tested].to_numpy()
    gaussian, art = (
        pd.DataFrame(100 * right[:, :, i].mean(axis=0).T, columns=list(STEPS)).groupby(speakers).mean()
        for i in (0, 1)
    )
    found = []
    for i, name in enumerate(CLASSIFIERS if timit else ()):
        paper, ours = PUBLISHED[2 * i : 2 * i + 2], 100 * right[:, 0, i].mean()
        statement = f"{name} accuracy lies in the paper's range, {paper.min()} to {paper.max()}%."
        holds = paper.min() <= round(ours, 1) <= paper.max()
        found.append(check(name.lower(), statement, holds, f"{ours:.1f}% on unseen speakers."))

    def beats(name: str, statement: str, scores: dict[str, pd.Series]) -> None:
        found.append(contest(name, statement, pd.DataFrame(scores), next(iter(scores))))

    beats(
        "order",
        "The Gaussian classifier beats CategoryART.",
        {"Gaussian": gaussian["paper"], "CategoryART": art["paper"]},
    )
    if both_sexes:
        found.append(_sex_gap(study))
    beats("voting", "Five voting networks beat one.", {"five": art["voting"], "one": art["paper"]})
    both = (gaussian + art) / 2
    for name, statement in _STEP_CLAIMS.items():
        beats(
            name,
            statement,
            {"with the step (mean of both classifiers)": both[name], "the paper's recipe": both["paper"]},
        )
    statement = "lpcore's default CategoryART, with voting, beats the paper's."
    beats("default", statement, {"default": art["default"], "the paper's": art["paper"]})
    return found
