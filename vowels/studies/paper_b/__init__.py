"""Paper B: formants of many speakers, classified by CategoryART and by a Gaussian classifier."""

from collections.abc import Callable

from lpcore import checks
from lpcore.files import StrPath
from vowels.corpus import MONOPHTHONGS, Source, SourceLike, document_reading, read_source
from vowels.io.audio import Channel
from vowels.io.text import counted
from vowels.studies.page import prepare_folder, write_report
from vowels.studies.paper_b import findings, pictures
from vowels.studies.paper_b.experiments import FEWEST_ORDERS, SMALL, Experiments, held_out
from vowels.studies.paper_b.tokens import FEWEST_SPEAKERS, Tokens, read_tokens, sexes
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


def _report(source: Source, tokens: Tokens, seeds: int) -> Report:
    tests, how = held_out(tokens)
    study = Experiments(tokens, tests, seeds)
    # Only TIMIT's monophthongs can be judged against the paper. Its folders give each token a dialect.
    has_dialects = "dialect" in source.tokens and bool(source.tokens["dialect"].notna().all())
    timit = has_dialects and set(study.vowels) <= set(MONOPHTHONGS)
    by_sex, steps = study.table_1(), study.steps()

    parts: list[Table | Picture] = [findings.token_table(tokens), pictures.figure_1(study)]
    orders = f"{counted(seeds, 'order')} of presentation"
    if by_sex is None:
        how += " Table 1 is left out: it needs speakers known to be men and women, to train and to test on."
    else:
        parts.append(findings.table_1(by_sex, study, timit))
        if seeds < FEWEST_ORDERS:
            orders += f" ({FEWEST_ORDERS} in Table 1)"
    parts += [findings.step_table(steps, study), pictures.confusions(study, steps["paper"].gaussian)]
    method = [
        "Weenink and Pols, Multi-Speaker Vowel Classification with Adaptive Neural Nets.",
        f"The speech is from {source.root.name}: {tokens.account}. {how}",
        _RECIPE,
        f"CategoryART's figures are the mean ± standard deviation over {orders}. Comparisons below average "
        "over test speakers, and hold or fail only where the 95% interval of the paired difference leaves "
        "out zero. The paper's values are from the whole TIMIT corpus.",
    ]
    claims = findings.claims(steps, study, timit, both_sexes=by_sex is not None)
    return Report(_NAME, f"Paper B, rerun on {source.root.name}", method, claims, parts)


@document_reading
def reproduce_b(
    source: SourceLike,
    folder: StrPath | None = None,
    *,
    seeds: int | None = None,
    sex: str | None = None,
    channel: Channel = None,
    progress: Callable[[int, int], None] | None = None,
    tier: str | None = None,
    word_tier: str | None = None,
    labels: str | None = None,
    labels_from: StrPath | None = None,
    speaker_from: str | None = None,
    sheet: str | None = None,
    label: str | None = None,
    speaker: str | None = None,
) -> Report:
    """Rerun Weenink and Pols's study of many speakers' vowels, and the next steps that it proposes.

    Parameters
    ----------
    source : path, DataFrame or Source
        TIMIT or other labelled recordings. Training and test parts are used where it has them (in a table,
        a `part` column); otherwise speakers are held out.
    folder : path, optional
        Where paper-b.html goes, with its CSV tables and PNG figures. None writes nothing.
    seeds : int, optional
        How many orders of presentation CategoryART is averaged over. By default 5, or 1 above 3,000 tokens.
        Table 1 always has at least 5.
    sex : str, optional
        A table's column that tells men (m, male, man) from women (f, female, w, woman), if it is not `sex`
        or `gender`. All other speakers make up a third set.
    channel : int or "mean", optional
        The channel to read, from 1. By default, each speaker's own.
    progress : callable, optional
        Called with the tokens measured and the tokens in all.
    {reading options}

    Returns
    -------
    Report
        Tables of accuracies in percent beside the published ones, and a verdict on each claim.
    """
    found = read_source(
        source,
        tier=tier,
        word_tier=word_tier,
        labels=labels,
        labels_from=labels_from,
        speaker_from=speaker_from,
        sheet=sheet,
        label=label,
        speaker=speaker,
    )
    check_source(found, FEWEST_SPEAKERS)
    if seeds is None:
        seeds = FEWEST_ORDERS if len(found.tokens) <= SMALL else 1
    seeds, known_sex = checks.integer(seeds, "seeds", 1, MOST_SEEDS), sexes(found.tokens, sex)
    if folder is not None:
        prepare_folder(folder, _NAME, found.inputs)
    report = _report(found, read_tokens(found, known_sex, channel, progress), seeds)
    if folder is not None:
        write_report(report, folder)
    return report
