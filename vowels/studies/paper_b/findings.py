"""Paper B's tables and claims, from the classifiers' decisions."""

import numpy as np
import pandas as pd

from lpcore.checks import Array
from vowels.studies.paper_b.experiments import STEPS, TRAINING_SETS, Decisions, Experiments, Sets
from vowels.studies.paper_b.tokens import HIGHEST, LOWEST, OTHER, Tokens
from vowels.studies.results import Claim, Table, cells, claim, paired_comparison

# The paper's Table 1: each classifier trained on mtrain and on ftrain, and scored on the four sets.
PUBLISHED = {
    "Gaussian": [[55.1, 57.3, 53.0, 52.6], [54.5, 56.5, 54.8, 54.5]],
    "CategoryART": [[51.0, 48.3, 52.3, 49.9], [48.8, 49.9, 52.4, 49.9]],
}
CLASSIFIERS = tuple(PUBLISHED)
_PUBLISHED_TOKENS = {"mtrain": 26338, "mtest": 9047, "ftrain": 11288, "ftest": 4741}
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
    """runs: what `Experiments.table_1` gives."""
    note = "Accuracy (%). A row names the classifier and its training set, a column the set that is scored."
    if not study.tokens.official:
        note += " Here mtest and ftest are the held-out speakers, and mtrain and ftrain the others."
    slack = np.nan
    if timit:
        note += " A published value reproduces within two standard deviations and two sampling errors."
        sizes = np.count_nonzero(np.any(study.sets, axis=0), axis=1)
        slack = 2 * 50 / np.sqrt(sizes)  # a score on n tokens has a standard error of about 50 / √n points
    rows = [f"{name}, trained on {known}" for name in CLASSIFIERS for known in TRAINING_SETS]
    paper = np.vstack([PUBLISHED[name] for name in CLASSIFIERS])
    return Table("table-1", "Table 1. Men and women", note, cells(runs, rows, Sets._fields, paper, slack))


def step_table(steps: dict[str, Decisions], study: Experiments) -> Table:
    truth, blank = study.truth[study.tested], np.full(study.seeds, np.nan)

    def percent(decisions: Array) -> Array:
        return np.broadcast_to(100 * (decisions == truth).mean(axis=-1), study.seeds)

    first_gaussian, first_art = map(percent, steps["paper"])
    rows = []
    for name, decisions in steps.items():
        gaussian, art = map(percent, decisions)
        if name == "paper":
            rows.append([gaussian, blank, art, blank])
        elif STEPS[name].features == "paper":  # only the network differs
            rows.append([blank, blank, art, art - first_art])
        else:
            rows.append([gaussian, gaussian - first_gaussian, art, art - first_art])
    note = (
        "Accuracy (%) on unseen speakers, with all sets trained together, and the gain over the first row. "
        "Every row scores the same tokens."
    )
    columns = [title for name in CLASSIFIERS for title in (name, f"{name} gain")]
    by_seed = np.moveaxis(np.array(rows), -1, 0)
    titles = [STEPS[name].title for name in steps]
    return Table("table-steps", "The paper's next steps", note, cells(by_seed, titles, columns))


def _sex_gap(study: Experiments) -> Claim:
    def median_gap(logarithms: Array) -> float:
        """The distance in F1 and F2 between men's and women's means of a vowel, in percent."""
        men, women = (
            pd.DataFrame(logarithms[sex, :2]).groupby(study.truth[sex]).mean()
            for sex in (study.men, study.women)
        )
        return np.nanmedian(100 * (10 ** np.linalg.norm(men - women, axis=1) - 1))

    before = median_gap(np.log10(study.tokens.hertz))
    after = median_gap(study.tokens.features["paper"] * (HIGHEST - LOWEST))
    statement = "Centring removes most of the difference between men and women."
    evidence = (
        f"A vowel's two means lie {before:.1f}% apart before and {after:.1f}% after (median, in F1 and F2)."
    )
    return claim("sexes", statement, after < before / 2, evidence)


def _in_published_range(classifier: str, right: Array) -> Claim:
    paper, ours = np.array(PUBLISHED[classifier]), 100 * right.mean()
    statement = f"{classifier} accuracy lies in the paper's range, {paper.min()} to {paper.max()}%."
    holds = paper.min() <= round(ours, 1) <= paper.max()
    return claim(classifier.lower(), statement, holds, f"{ours:.1f}% on unseen speakers.")


def _first_beats_second(name: str, statement: str, scores: dict[str, pd.Series]) -> Claim:
    return paired_comparison(name, statement, pd.DataFrame(scores), next(iter(scores)))


def claims(steps: dict[str, Decisions], study: Experiments, timit: bool, both_sexes: bool) -> list[Claim]:
    truth, speakers = study.truth[study.tested], study.tokens.table["speaker"][study.tested].to_numpy()

    def by_speaker(decisions: Array) -> pd.Series:
        return pd.Series(100 * np.atleast_2d(decisions == truth).mean(axis=0)).groupby(speakers).mean()

    gaussian = {name: by_speaker(decisions.gaussian) for name, decisions in steps.items()}
    art = {name: by_speaker(decisions.art) for name, decisions in steps.items()}
    found = []
    if timit:
        found.append(_in_published_range("Gaussian", steps["paper"].gaussian == truth))
        found.append(_in_published_range("CategoryART", steps["paper"].art == truth))
    scores = {"Gaussian": gaussian["paper"], "CategoryART": art["paper"]}
    found.append(_first_beats_second("order", "The Gaussian classifier beats CategoryART.", scores))
    if both_sexes:
        found.append(_sex_gap(study))
    scores = {"five": art["voting"], "one": art["paper"]}
    found.append(_first_beats_second("voting", "Five voting networks beat one.", scores))
    for name, statement in _STEP_CLAIMS.items():
        scores = {
            "with the step (mean of both classifiers)": (gaussian[name] + art[name]) / 2,
            "the paper's recipe": (gaussian["paper"] + art["paper"]) / 2,
        }
        found.append(_first_beats_second(name, statement, scores))
    for name, papers, size in (
        ("default", "paper", "one network"),
        ("default voting", "voting", "five networks"),
    ):
        statement = f"lpcore's default CategoryART beats the paper's, with {size} each."
        found.append(_first_beats_second(name, statement, {"default": art[name], "the paper's": art[papers]}))
    return found
