"""The recogniser's speed, and the tables of docs/recognition-accuracy.md."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, lfilter, resample_poly

import vowels
from tests.twins.recognizer_sounds import RATE, SOUNDS
from vowels.recognition import Request
from vowels.recognition.evaluation import HeldOut, assign_folds
from vowels.recognition.results import calibration_error
from vowels.recognition.training import Plan, class_indices, speaker_numbers
from vowels.schema import Status

CORPORA = {"hillenbrand": "hillenbrand/tokens.csv", "timit_sample": "timit_sample"}
ENCODER = "facebook/wav2vec2-base-960h"


@pytest.fixture
def rival():
    pytest.importorskip("librosa")
    from tests.twins import recognizer

    return recognizer


@pytest.fixture
def corpus(data, benchmark):
    """corpus(name): all of it, or four speakers in an untimed run."""

    def read(name):
        source = vowels.read_source(data / CORPORA[name])
        kept = source.tokens["speaker"].isin(source.tokens["speaker"].unique()[:4]) | benchmark.enabled
        return replace(source, tokens=source.tokens[kept].reset_index(drop=True))

    return read


@pytest.fixture
def at_least(benchmark):
    """at_least(share, floor): a check that holds only on the whole corpus."""

    def check(share, floor):
        assert share >= floor or not benchmark.enabled, f"{share:.1%} is below {floor:.1%}"

    return check


def test_training(corpus, clock):
    source = corpus("hillenbrand")
    vowels.train(replace(source, tokens=source.tokens[:36]))
    clock("Recogniser: training on `hillenbrand`", lambda: vowels.train(source), limit=10)


@pytest.mark.parametrize(("name", "floor"), [("hillenbrand", 1.6), ("timit_sample", 1.3)])
def test_prediction(corpus, rival, race, name, floor):
    source = corpus(name)
    labels, speakers = source.tokens["label"].to_numpy(object), source.tokens["speaker"]
    model, svc = vowels.train(source), rival.fit([rival.centred(rival.features(source), speakers)], labels)

    def pipeline(mfcc):
        return lambda: svc.predict(rival.centred(rival.features(source, mfcc=mfcc), speakers))

    def agree(ours, theirs):
        assert np.mean(ours == theirs) > 0.8  # both were trained on these tokens

    pipeline(rival.plain_mfcc)()  # its first call loads and compiles
    rivals = {
        "`librosa.feature.mfcc` and `SVC`": (pipeline(rival.plain_mfcc), 2, floor),
        "`librosa.stft`, a stored filter bank and `SVC`": (pipeline(rival.tuned_mfcc), 2, floor),
    }
    work = f"Recogniser: prediction on `{name}`, with reading"
    race(work, lambda: model.predict(source), rivals, agree=agree)


class Folds:
    """`vowels.evaluate`, except that one model for each fold serves every condition of the test tokens."""

    def __init__(self, source, folds):
        self.source, (self.classes, self.labels) = source, class_indices(source)
        self.speakers, self.plan = speaker_numbers(source), Plan.make(source, self.labels)
        self.fold = assign_folds(self.speakers, self.labels >= 0, folds)
        parts = self.plan.extract(source, Request(training=True))
        numbers = range(self.fold.max() + 1)
        self.models = [self.plan.fit(parts, self.labels, self.speakers, self.fold != k) for k in numbers]

    def extract(self, source=None, snr=None):
        return self.plan.extract(source or self.source, Request(snr=snr))

    def classify(self, parts, adapt, chosen=True):
        result = HeldOut.empty(len(self.plan.members), len(self.labels), len(self.classes))
        speakers = speaker_numbers(self.source, adapt)
        for number, trained in enumerate(self.models):
            result.fill(trained, parts, speakers, np.flatnonzero((self.fold == number) & chosen))
        return result

    def accuracy(self, parts, adapt, chosen=True):
        right = self.classify(parts, adapt, chosen).decisions[-1] == self.labels
        return right[chosen].mean()

    def figures(self, parts, adapt):
        """The fusion's accuracy, its best member's, and its calibration error."""
        result = self.classify(parts, adapt)
        right, ok = result.decisions == self.labels, result.status == Status.OK
        error = calibration_error(result.scores[-1, ok].max(axis=1), right[-1, ok])
        return right[-1].mean(), right[:-1].mean(axis=1).max(), error

    def rival_accuracy(self, rival, snr, adapt):
        """With noise, the SVC is also trained on copies at 20, 10, 5 and 0 dB."""
        levels = [None] if snr is None else [None, 20, 10, 5, 0]
        values = [rival.features(self.source, snr=snr)]
        values += [rival.features(self.source, snr=level, seed=1) for level in levels]
        tested, *copies = (rival.centred(each, self.speakers) if adapt else each for each in values)
        return rival.accuracy(copies, tested, self.labels, self.fold)


def percent(*shares):
    return [f"{share:.1%}" for share in shares]


HEADER = ["Test speech", "Speaker", "Recogniser", "Its best member", "Calibration error", "MFCC and `SVC`"]
WAYS = {False: "unknown", True: "given"}


@pytest.fixture(scope="module")
def trained():
    """Hillenbrand's folds, once they have been trained."""
    return {}


@pytest.fixture
def words(corpus, benchmark, trained):
    if not trained:
        trained["folds"] = Folds(corpus("hillenbrand"), 5 if benchmark.enabled else 2)
    benchmark.pedantic(lambda: None, rounds=1)  # the tables count, and not the time
    return trained["folds"]


def test_accuracy_on_words(words, rival, doc_table, at_least):
    untimed = replace(words.source, tokens=words.source.tokens.assign(start=np.nan, end=np.nan))
    conditions = [  # with floors for an unknown and a given speaker
        ("Clean", None, None, (0.959, 0.978)),
        ("White noise at 10 dB", None, 10, (0.935, 0.963)),
        ("White noise at 0 dB", None, 0, (0.854, 0.875)),
        ("Whole words with no times", untimed, None, (0.95, 0.975)),
    ]
    rows, checks = [], []
    for title, source, snr, floors in conditions:
        parts = words.extract(source, snr)
        for (adapt, way), floor in zip(WAYS.items(), floors, strict=True):
            fused, best, error = words.figures(parts, adapt)
            theirs = [""] if source else percent(words.rival_accuracy(rival, snr, adapt))
            rows.append([title, way, *percent(fused, best, error), *theirs])
            checks += [(fused, max(floor, best - 0.01)), (1 - error, 0.96)]
    doc_table("recognition-words", HEADER, rows)
    for check in checks:
        at_least(*check)


def test_accuracy_on_some_of_a_speakers_words(words, doc_table, at_least):
    random, rows = np.random.default_rng(0), []
    conditions = [words.extract(snr=snr) for snr in (None, 10, 0)]
    draws = [pd.Series(random.random(len(words.labels))).groupby(words.speakers).rank() for _ in range(3)]
    for count in (5, 8, 10):
        sets = [(draw <= count).to_numpy() for draw in draws]
        gains = [
            np.mean([words.accuracy(parts, True, each) - words.accuracy(parts, False, each) for each in sets])
            for parts in conditions
        ]
        rows.append([f"{count} of the 12", *(f"{100 * gain:+.1f}" for gain in gains)])
        at_least(min(gains), -0.01)
    doc_table("recognition-subsets", ["The speaker's vowels", "Clean", "10 dB", "0 dB"], rows)


ALTERED = {
    "Resampled to 8 kHz": lambda signal, rate: (resample_poly(signal, 8000, rate), 8000),
    "Resampled to 48 kHz": lambda signal, rate: (resample_poly(signal, 48_000, rate), 48_000),
    "Tilted by the filter 1 − 0.7 z⁻¹": lambda signal, rate: (lfilter([1, -0.7], 1, signal), rate),
    "Limited to 300–3,400 Hz": lambda signal, rate: (
        lfilter(*butter(4, [300, 3400], "bandpass", fs=rate), signal),
        rate,
    ),
    "The vowel cut out of its word": None,
}


def test_accuracy_on_altered_recordings(words, doc_table, at_least, tmp_path):
    rows, tokens = [], words.source.tokens
    for title, alter in ALTERED.items():
        for row in tokens.itertuples():
            signal, rate = soundfile.read(words.source.root / row.file)
            cut = signal[round(row.start * rate) : round(row.end * rate) + 1], rate
            soundfile.write(tmp_path / f"{row.Index}.wav", *(alter(signal, rate) if alter else cut), "FLOAT")
        altered = tokens.assign(file=[f"{row}.wav" for row in tokens.index])
        if not alter:
            altered = altered.assign(start=0.0, end=tokens["end"] - tokens["start"])
        parts = words.extract(replace(words.source, tokens=altered, root=tmp_path))
        shares = [words.accuracy(parts, adapt) for adapt in WAYS]
        rows.append([title, *percent(*shares)])
        at_least(min(shares), 0.94)
    doc_table("recognition-altered", ["Test recordings", "Speaker unknown", "Speaker given"], rows)


def test_what_is_refused_as_no_vowel(words, corpus, doc_table, at_least, tmp_path):
    def refused(source, snr=None):
        return np.mean(words.extract(source, snr)[0].status == Status.UNLIKE_TRAINING)

    rows, checks = [], []
    for name, title in zip(CORPORA, ("Hillenbrand's vowels", "The TIMIT sample's vowels"), strict=True):
        for snr, condition, most in ((None, "", 0.005), (0, ", white noise at 0 dB", 0.02)):
            share = refused(corpus(name), snr)
            rows.append([title + condition, *percent(share)])
            checks.append((1 - share, 1 - most))
    random, starts = np.random.default_rng(0), np.arange(100) / 4 + 0.3
    ends = starts + random.uniform(0.05, 0.3, len(starts))
    for name, sound in SOUNDS.items():
        soundfile.write(path := tmp_path / "sound.wav", sound(random, 26 * RATE), RATE)
        share = refused(vowels.read_source(pd.DataFrame({"file": str(path), "start": starts, "end": ends})))
        rows.append([name.capitalize(), *percent(share)])
        checks.append((share, 0.95))
    doc_table("recognition-refused", ["Tokens", "Refused"], rows)
    for check in checks:
        at_least(*check)


def test_accuracy_on_sentences(corpus, rival, benchmark, doc_table, at_least):
    source = corpus("timit_sample")
    folds = benchmark.pedantic(lambda: Folds(source, 16 if benchmark.enabled else 2), rounds=1)
    parts, rows, checks = folds.extract(), [], []
    for (adapt, way), floor in zip(WAYS.items(), (0.71, 0.735), strict=True):
        fused, best, error = folds.figures(parts, adapt)
        rows.append(["Clean", way, *percent(fused, best, error, folds.rival_accuracy(rival, None, adapt))])
        checks += [(fused, max(floor, best - 0.01)), (1 - error, 0.95)]
    doc_table("recognition-sentences", HEADER, rows)
    for check in checks:
        at_least(*check)


def test_accuracy_with_an_encoder(corpus, benchmark, doc_table, at_least):
    pytest.importorskip("transformers")
    if not benchmark.enabled:
        pytest.skip("it downloads a model and takes minutes")
    source = corpus("timit_sample")
    result = benchmark.pedantic(lambda: vowels.evaluate(source, folds=16, encoder=ENCODER), rounds=1)
    titles = {"fusion": "Recogniser", "encoder": "Its member `encoder`", "joint": "Its member `joint`"}
    rows = [
        [title, *percent(result.accuracy[name]), " to ".join(percent(*result.interval[name]))]
        for name, title in titles.items()
    ]
    doc_table("recognition-encoder", ["Classifier", "Accuracy", "95% interval"], rows)
    at_least(result.accuracy["fusion"], 0.88)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_tables(data, benchmark, clock, figure, doc_table, at_least, tmp_path):
    table = data / "onze" / "onze_vowels_full.csv.gz"
    pd.read_csv(table, nrows=8000).to_csv(small := tmp_path / "small.csv", index=False)
    script = (
        "import sys, lpcore, vowels.cli\n"
        "with lpcore.threads(2): vowels.cli.run(['evaluate', sys.argv[1], '--json'])\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )

    def run(path):
        done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)
        return list(map(json.loads, done.stdout.splitlines()))

    peterson, _ = run(str(files("vowels") / "data" / "peterson_barney.csv"))
    work = "`vowels evaluate` on all 414,679 `onze` rows, two threads"
    onze, kilobytes = clock(work, lambda: run(table if benchmark.enabled else small), limit=120, threads=2)
    figure(work, f"{kilobytes / 1024:,.0f} MB at the peak (limit 2,048)")
    rows = []
    for title, features, result, floor in (
        ("Peterson & Barney, 1,520 tokens", "F0 to F3", peterson, 0.905),
        ("ONZE, 414,679 tokens of running speech", "F1 and F2 at the midpoint", onze, 0.415),
    ):
        fused = result["accuracy"].pop("fusion")
        rows.append([title, features, *percent(fused, max(result["accuracy"].values()))])
        at_least(fused, floor)
    doc_table("recognition-tables", ["Table", "Features", "Recogniser", "Its best member"], rows)
    assert kilobytes < 2 * 2**20
    assert onze["tokens"] == (414_679 if benchmark.enabled else 8000)
