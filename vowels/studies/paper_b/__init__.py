"""Paper B: formants of many speakers, classified by CategoryART and by a Gaussian classifier."""

from collections.abc import Callable
from typing import Any

from lpcore import checks
from lpcore.files import StrPath
from vowels.corpus import MONOPHTHONGS, SourceLike, read_source
from vowels.corpus.source import counted
from vowels.studies.page import prepare_folder, write_report
from vowels.studies.paper_b import findings, pictures
from vowels.studies.paper_b.experiments import FEWEST_ORDERS, SMALL, Experiments, held_out
from vowels.studies.paper_b.tokens import FEWEST_SPEAKERS, read_tokens, sexes
from vowels.studies.recordings import check_source
from vowels.studies.results import MOST_SEEDS, Picture, Report, Table

_NAME = "paper-b"
_RECIPE = (
    "Men's audio is resampled to 10 kHz and all other audio to 11 kHz. Autocorrelation LPC of order 10 "
    "gives F1 to F3 at each midpoint. Their base-10 logarithms are centred on the mean of their set, test "
    "tokens included but with no use of labels, and scaled to [0, 1]. The Gaussian classifier has a pooled "
    "covariance and priors. CategoryART runs for 20 epochs with β = 0.1 and ρ = 0.9, without match "
    "tracking: a winner with the wrong label learns nothing."
)


def reproduce_b(
    source: SourceLike,
    folder: StrPath | None = None,
    *,
    seeds: int | None = None,
    sex: str | None = None,
    channel: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **reading: Any,
) -> Report:
    """Rerun Weenink and Pols's study, and the next steps that it proposes. Accuracies are in percent.

    source: TIMIT or other labelled recordings, with the options of `read_source`. Training and test parts
        are used where it has them (in a table, a `part` column); otherwise speakers are held out.
    folder: where paper-b.html goes, with its CSV tables and PNG figures. None writes nothing.
    seeds: how many orders of presentation CategoryART is averaged over. None is 5, or 1 above 3,000 tokens.
        Table 1 always has at least 5.
    sex: a table's column that tells men (m, male, man) from women (f, female, w, woman), if it is not
        `sex` or `gender`. All other speakers make up a third set.
    channel: which one to read, from 1. None averages them.
    progress: called with (tokens measured, tokens in all).
    """
    found = read_source(source, **reading)
    check_source(found, FEWEST_SPEAKERS)
    seeds = checks.integer(
        (5 if len(found.tokens) <= SMALL else 1) if seeds is None else seeds, "seeds", 1, MOST_SEEDS
    )
    known_sex = sexes(found.tokens, sex)
    if folder is not None:
        prepare_folder(folder, _NAME, found.inputs)

    tokens = read_tokens(found, known_sex, channel, progress)
    tests, how = held_out(tokens)
    study = Experiments(tokens, tests, seeds)
    timit = bool(
        "dialect" in found.tokens
        and found.tokens["dialect"].notna().all()
        and set(study.vowels) <= set(MONOPHTHONGS)
    )
    by_sex, decisions = study.table_1(), study.steps()
    right = decisions == study.truth[study.tested]
    parts: list[Table | Picture] = [findings.token_table(tokens), pictures.figure_1(study)]
    if by_sex is None:
        how += " Table 1 is left out: it needs speakers known to be men and women, to train and to test on."
    else:
        parts.append(findings.table_1(by_sex, study, timit))
    parts += [findings.step_table(right), pictures.confusions(study, decisions[0, 0, 0])]
    spread = f"{counted(seeds, 'order')} of presentation"
    if seeds < FEWEST_ORDERS and by_sex is not None:
        spread += f" ({FEWEST_ORDERS} in Table 1)"
    method = [
        "Weenink and Pols, Multi-Speaker Vowel Classification with Adaptive Neural Nets.",
        f"The speech is from {found.root.name}: {tokens.account}. {how}",
        _RECIPE,
        f"CategoryART's figures are the mean ± standard deviation over {spread}. Comparisons below average "
        "over test speakers, and hold or fail only where the 95% interval of the paired difference leaves "
        "out zero. The paper's values are from the whole TIMIT corpus.",
    ]
    claims = findings.claims(right, study, timit, by_sex is not None)
    report = Report(_NAME, f"Paper B, rerun on {found.root.name}", method, claims, parts)
    if folder is not None:
        write_report(report, folder)
    return report
