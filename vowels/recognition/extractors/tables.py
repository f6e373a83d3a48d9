"""Measurements as features: a table's own columns, or formants that are measured from audio first."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from classifiers import State
from lpcore.checks import Array, Floats
from vowels.analysis.normalization.methods import find_method
from vowels.corpus import Source
from vowels.io.text import listing
from vowels.measurement.running import Running, measure_tokens
from vowels.measurement.settings import Settings
from vowels.normalization import needs_labels, normalize_table
from vowels.recognition.extractors import columns as table_columns
from vowels.recognition.extractors.audio import require_audio
from vowels.recognition.extractors.base import Examples, Extractor, Request
from vowels.recognition.extractors.vowel_mix import UsualMix, speaker_mixes
from vowels.schema import Status, formant_column, header_key

_FAILURES = tuple(status for status in Status if status != Status.OK)
_CLASSES_OF_A_WHOLE_SYSTEM = 5
_OTHER_MIX = Status.TOO_FEW_VOWELS.because("their mix is unlike that of the speakers in training")


class Measurements(NamedTuple):
    """A row for each token, its status, and its times (tokens, 2) if audio was read."""

    table: pd.DataFrame
    status: Array
    spans: Floats | None


def check_normalization(method: str | None) -> None:
    if method is not None and needs_labels(method):
        raise ValueError(
            f"{method} reads the vowel labels, and would leak them to the recogniser; try lobanov"
        )


def _measured_status(tokens: pd.DataFrame) -> Array:
    """Each row is "ok", except where `vowels measure` gave a reason, such as rejection in review."""
    status = np.full(len(tokens), Status.OK.value, object)
    if "status" in tokens and "predicted" not in tokens:  # an earlier model's reasons are its own
        stated = tokens["status"].astype(str)
        failed = stated.isin([text for text in stated.dropna().unique() if text.startswith(_FAILURES)])
        status[failed] = stated[failed]
    return status


def _normalized(
    table: pd.DataFrame, speakers: pd.Series, status: Array, method: str, strict: bool
) -> tuple[pd.DataFrame, Array]:
    """The normalised formants, then the columns that do not derive from formants; and each row's status."""
    parsed = {name: formant_column(name) for name in table.columns}
    formants = {name: column for name, column in parsed.items() if column and column.number}
    # Cosine terms repeat the points, so they are used only where there is nothing else.
    chosen = [name for name, column in formants.items() if column.kind != "dct"] or list(formants)
    if not chosen:
        raise ValueError(
            f"normalize= needs formants such as F1, but the features are {listing(table.columns)}"
        )
    given = table[chosen].where(pd.Series(status == Status.OK, table.index), axis=0).assign(speaker=speakers)
    normalized = normalize_table(given, method, label=None, columns=chosen, strict=strict)
    normalized = normalized.drop(columns=given.columns)
    reasons = normalized.pop("normalization_status").to_numpy(object)
    lost = (status == Status.OK) & normalized.isna().all(axis=1).to_numpy()
    stems = {name: formant_column(header_key(name)[:2]) for name in table.columns}
    others = [name for name, stem in stems.items() if stem is None or stem.number == 0]
    return pd.concat([normalized, table[others]], axis=1), np.where(lost, reasons, status)


class TableFeatures(Extractor, kind="vowels.TableFeatures"):
    """A table's columns of measurements. Frequencies and durations are used as logarithms.

    Parameters
    ----------
    columns : sequence of str, optional
        The columns to use, which may be any of a token table's numbers. By default the source's `features`,
        less any that only encode the label.
    normalize : str, optional
        Use the formants as this method normalises them. It must be one that needs no labels.

    Attributes
    ----------
    columns_ : tuple of str
        The columns that a source must have.
    """

    columns_: tuple[str, ...]
    # The first extraction settles which values are logarithms, and whether a speaker can be normalised only
    # with vowels from all over the chart. That holds unless the training speakers themselves lack some.
    # It also settles which mixes of vowels are usual. None of this depends on labels.
    _logarithmic: Array | None = None
    _needs_all_vowels: bool | None = None
    _usual_mix: UsualMix | None = None
    _usual: Floats  # (2, width_): the means and standard deviations in training

    def __init__(self, columns: Sequence[str] | None = None, normalize: str | None = None) -> None:
        self.columns = columns
        self.normalize = normalize

    @property
    def uses_speakers(self) -> bool:
        return self.normalize is not None

    def prepare(self, source: Source, labels: Array) -> None:
        check_normalization(self.normalize)
        self.columns_ = tuple(source.features if self.columns is None else self.columns)
        if not self.columns_:
            raise ValueError("the source has no measurements; name its columns with features=")
        table = self._table(source, Request()).table
        codes = [name for name in table if table_columns.encodes_label(name, table[name].to_numpy(), labels)]
        if not codes:
            return
        if self.columns is not None or source.features_stated or len(codes) == len(self.columns_):
            raise ValueError(f"column {codes[0]!r} only encodes the label, so it cannot be a feature")
        warnings.warn(f"columns that only encode the label are left out: {listing(codes)}", stacklevel=2)
        self.columns_ = tuple(name for name in self.columns_ if name not in codes)

    def _table(self, source: Source, request: Request) -> Measurements:
        """The source's measurements, under the model's names."""
        numbers = source.features if self.columns is None else tuple(source.tokens.select_dtypes("number"))
        stated = source.features_stated and self.columns is None
        found = table_columns.matching_columns(self.columns_, numbers, stated)
        if found is None:
            raise table_columns.mismatch(self.columns_, numbers)
        table = source.tokens[found].set_axis(self.columns_, axis=1).astype(np.float64)
        return Measurements(table, _measured_status(source.tokens), None)

    def _normalized_table(self, source: Source, request: Request, method: str) -> Measurements:
        """Where whole systems are needed, the statistics also count the vowels that `labels=` left out."""
        source.check_speakers()
        everything, selected = source.with_unselected()
        table, status, spans = self._table(everything, request)
        speakers = everything.tokens["speaker"]
        if self._needs_all_vowels is None:
            reasons = (_normalized(table, speakers, status, method, strict)[1] for strict in (True, False))
            strictly, leniently = (np.sum(each == Status.OK) for each in reasons)
            self._needs_all_vowels = bool(2 * strictly >= leniently)
        counted = speakers if self._needs_all_vowels else speakers.where(selected)
        normalized, status = _normalized(table, counted, status, method, self._needs_all_vowels)
        if find_method(method).scaling is not None:  # it goes by speaker
            status[self._of_unusual_mix(table, counted.where(status == Status.OK))] = _OTHER_MIX
        spans = None if spans is None else spans[selected]
        return Measurements(normalized[selected], status[selected], spans)

    def _of_unusual_mix(self, table: pd.DataFrame, speakers: pd.Series) -> Array:
        """Which tokens belong to speakers whose mix of vowels is unlike those in training."""
        mixes = speaker_mixes(table, speakers)
        if self._usual_mix is None and not self.__sklearn_is_fitted__():
            self._usual_mix = UsualMix.of(mixes)
        if self._usual_mix is None:
            return np.zeros(len(speakers), bool)
        return speakers.isin(mixes.index[self._usual_mix.excludes(mixes)]).to_numpy()

    def _values(self, table: pd.DataFrame) -> Floats:
        """The table as numbers (tokens, columns). As logarithms, a speaker's size and tempo are offsets."""
        values = table.to_numpy(np.float64, copy=True)
        negative = (values < 0).any(axis=0)
        if self._logarithmic is None:
            ratios = [table_columns.is_frequency(name) or table_columns.is_duration(name) for name in table]
            self._logarithmic = np.array(ratios) & ~negative
        if table.shape[1] != len(self._logarithmic):
            raise ValueError(f"the model needs {len(self._logarithmic)} values, not {listing(table.columns)}")
        if len(wrong := table.columns[self._logarithmic & negative]):
            raise ValueError(
                f"column {wrong[0]!r} has negative values, but the model was trained on raw ones"
            )
        with np.errstate(divide="ignore"):
            values[:, self._logarithmic] = np.log(values[:, self._logarithmic])
        values[np.isinf(values)] = np.nan
        return values

    def extract(self, source: Source, request: Request) -> Examples:
        if request.snr is not None:
            raise ValueError("snr= adds noise to audio, so it cannot go with measurements or normalize=")
        if self.normalize is None:
            table, status, spans = self._table(source, request)
        else:
            table, status, spans = self._normalized_table(source, request, self.normalize)
        values, self._names = self._values(table), tuple(table.columns)
        status[(status == Status.OK) & np.isnan(values).all(axis=1)] = Status.NO_FEATURES.value
        return Examples(values[:, None], status, spans)

    def apply(self, source: Source, request: Request) -> Examples:
        examples = self.extract(source, request)
        self._check_units(examples.values[examples.status == Status.OK, 0])
        return self.transform(examples)

    def _check_units(self, values: Floats) -> None:
        table_columns.check_units(values, self._names, np.asarray(self._logarithmic), self._usual)

    def fit(self, values: Floats, labels: Array, speakers: Array) -> Self:
        table = pd.DataFrame(values[:, 0])
        self._usual = np.nan_to_num([table.mean(), table.std(ddof=0)])
        return super().fit(values, labels, speakers)

    def transform(self, examples: Examples) -> Examples:
        logarithmic = np.asarray(self._logarithmic)
        wild = table_columns.out_of_range(examples.values[:, 0], self._names, logarithmic, self._usual)
        unlike = wild.any(axis=1) & (examples.status == Status.OK)
        return examples._replace(status=np.where(unlike, Status.UNLIKE_TRAINING.value, examples.status))

    def _state(self) -> dict[str, Any]:
        return {
            "features": self.columns_,
            "logarithmic": np.asarray(self._logarithmic, int),
            "scaling": self._usual,
            "needs_all_vowels": bool(self._needs_all_vowels),
            **({} if self._usual_mix is None else self._usual_mix._asdict()),
        }

    def _restore(self, state: State) -> None:
        self._restore_columns(state)
        self._needs_all_vowels = state.value("needs_all_vowels", bool)
        self._usual_mix = UsualMix.restore(state) if "mix" in state else None

    def restore_recipe_1(self, state: State) -> None:
        """Take the state from that of a whole recogniser, which does not say what its speakers said."""
        self._restore_columns(state)
        self._needs_all_vowels = len(state.labels("classes")) >= _CLASSES_OF_A_WHOLE_SYSTEM

    def _restore_columns(self, state: State) -> None:
        check_normalization(self.normalize)
        self.columns_ = state.value("features", tuple)
        if not all(isinstance(name, str) for name in self.columns_):
            raise ValueError("the names of its features must be text")
        self._logarithmic = state.array("logarithmic", (None,), low=0, high=1, integer=True).astype(bool)
        self.width_ = len(self._logarithmic)
        self._usual = state.array("scaling", (2, self.width_))


class MeasuredFormants(TableFeatures, kind="vowels.MeasuredFormants"):
    """F1 to F3 at 20, 50 and 80% of each vowel, and its duration, as `vowels.measure` finds them in audio.

    Parameters
    ----------
    normalize : str, optional
        Use the formants as this method normalises them. It must be one that needs no labels.
    """

    _COLUMNS = (*(f"F{number}_{point}" for point in (20, 50, 80) for number in (1, 2, 3)), "duration")

    def __init__(self, normalize: str | None = None) -> None:
        self.normalize = normalize

    @property
    def uses_speakers(self) -> bool:
        return True  # the tracker pools each speaker's tokens

    def prepare(self, source: Source, labels: Array) -> None:
        check_normalization(self.normalize)
        self.columns_ = ()

    def _table(self, source: Source, request: Request) -> Measurements:
        require_audio(source)
        table = measure_tokens(source, Settings(), Running(request.channel, progress=request.progress))
        status = table["status"].replace(Status.NO_VOWEL.value, Status.UNLIKE_TRAINING.value)
        spans = table[["start", "end"]].to_numpy()
        return Measurements(table[list(self._COLUMNS)], status.to_numpy(object, copy=True), spans)

    def _check_units(self, values: Floats) -> None:
        """They are our own."""
