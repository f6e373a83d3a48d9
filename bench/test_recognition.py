"""The recogniser's speed and accuracy beside MFCC trajectories with an SVC; see docs/accuracy.md."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import vowels
from vowels.recognition.evaluation import assign_folds, calibration_error
from vowels.recognition.examples import speaker_codes, training_examples, unseen_examples
from vowels.recognition.recognizer import fit_model, labels_of

CORPORA = {"hillenbrand": "hillenbrand/tokens.csv", "timit_sample": "timit_sample"}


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


def first(source, tokens):
    return replace(source, tokens=source.tokens[:tokens])


def test_training(corpus, clock):
    source = corpus("hillenbrand")
    vowels.train(first(source, 36))
    clock("Recogniser: training on `hillenbrand`", lambda: vowels.train(source), limit=20)


@pytest.mark.parametrize("name", CORPORA)
def test_prediction(corpus, rival, race, name):
    source = corpus(name)
    labels, speakers = source.tokens["label"].to_numpy(object), source.tokens["speaker"]
    model, svc = vowels.train(source), rival.fit([rival.centred(rival.features(source), speakers)], labels)

    def pipeline(mfcc):
        return lambda: svc.predict(rival.centred(rival.features(source, mfcc=mfcc), speakers))

    def agree(ours, theirs):
        assert np.mean(ours == theirs) > 0.7

    pipeline(rival.plain_mfcc)()  # its first call loads and compiles
    rivals = {
        "`librosa.feature.mfcc` and `SVC`": (pipeline(rival.plain_mfcc), 2, 1.5),
        "`librosa.stft`, a stored filter bank and `SVC`": (pipeline(rival.tuned_mfcc), 2, 0.7),
    }
    race(
        f"Recogniser: prediction on `{name}`, with reading",
        lambda: model.predict(source),
        rivals,
        agree=agree,
    )


def cross_validated(source, folds, conditions):
    """For each (snr, adapt, timed): the members' and the fusion's accuracy, and its calibration error.

    It is `vowels.evaluate`, except that all conditions share each fold's model.
    """
    labels, speakers = labels_of(source)[1], speaker_codes(source)
    examples = training_examples(source, None, None, None)[0]
    fold = assign_folds(speakers, labels >= 0, folds)
    models = [fit_model(examples, labels, speakers, fold != number) for number in range(fold.max() + 1)]
    untimed = replace(source, tokens=source.tokens.assign(start=np.nan, end=np.nan))
    for snr, adapt, timed in conditions:
        values = unseen_examples(source if timed else untimed, None, None, snr, None, None).values[:, 0]
        right, confidence = np.empty((6, len(labels)), bool), np.empty(len(labels))
        for number, (model, known) in enumerate(models):
            rows = fold == number
            members = model.fusion.member_scores(
                model.columns(values[rows], np.where(adapt, speakers[rows], -1))
            )
            fused = model.fusion.combine(members)
            right[:, rows] = known[np.array([*members, fused]).argmax(axis=2)] == labels[rows]
            confidence[rows] = fused.max(axis=1)
        yield right[-1].mean(), right[:-1].mean(axis=1).max(), calibration_error(confidence, right[-1])


def rival_accuracy(rival, source, folds, snr, adapt):
    """With noise, the SVC is also trained on copies at 20, 10, 5 and 0 dB."""
    speakers = speaker_codes(source)
    copies = [
        rival.features(source, snr=level, seed=1)
        for level in ([None] if snr is None else [None, 20, 10, 5, 0])
    ]
    tested, *copies = (
        rival.centred(each, speakers) if adapt else each
        for each in (rival.features(source, snr=snr), *copies)
    )
    fold = assign_folds(speakers, speakers >= 0, folds)
    return rival.accuracy(copies, tested, source.tokens["label"].to_numpy(object), fold)


@pytest.mark.parametrize(
    ("name", "folds", "rows"),
    [
        (
            "hillenbrand",
            5,
            {
                "speaker unknown (target 96%)": (None, False, True, 0.95),
                "speaker given (target 98.5%)": (None, True, True, 0.975),
                "10 dB, speaker unknown (target 93%)": (10, False, True, 0.92),
                "10 dB, speaker given": (10, True, True, 0.95),
                "0 dB, speaker unknown (target 80%)": (0, False, True, 0.8),
                "0 dB, speaker given": (0, True, True, 0.84),
                "no times, speaker unknown": (None, False, False, 0.93),
                "no times, speaker given": (None, True, False, 0.96),
            },
        ),
        ("timit_sample", 16, {"one speaker out (target 68%)": (None, True, True, 0.67)}),
    ],
    ids=CORPORA,
)
def test_accuracy(corpus, rival, benchmark, figure, name, folds, rows):
    source, folds = corpus(name), folds if benchmark.enabled else 2
    conditions = [row[:3] for row in rows.values()]
    results = benchmark.pedantic(lambda: list(cross_validated(source, folds, conditions)), rounds=1)
    for (title, (snr, adapt, timed, floor)), (fused, best, error) in zip(rows.items(), results, strict=True):
        text = f"{fused:.1%}; best member {best:.1%}; calibration error {error:.1%}"
        if timed:
            text += f"; MFCC and `SVC` {rival_accuracy(rival, source, folds, snr, adapt):.1%}"
        figure(f"Recognition, `{name}`, {title}", text, table="accuracy")
        assert not benchmark.enabled or (fused >= max(floor, best - 0.01) and error < 0.06), (
            f"{title}: {text}"
        )


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_onze(data, benchmark, clock, figure, tmp_path):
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

    run(small)
    work = "`vowels evaluate` on all 414,679 `onze` rows, two threads"
    result, kilobytes = clock(work, lambda: run(table if benchmark.enabled else small), limit=120, threads=2)
    figure(
        work,
        f"{kilobytes / 1024:,.0f} MB at the peak (limit 2,048); fusion {result['accuracy']['fusion']:.1%}",
    )
    assert kilobytes < 2 * 2**20
    assert result["tokens"] == (414_679 if benchmark.enabled else 8000)
