import threading

import numpy as np
import pandas as pd
import pytest

import lpcore
from tests.vowels.corpora import corpus, long_recording, recording
from vowels import read_source
from vowels.corpus import read_audio, walk


def test_a_value_error_is_a_status_unless_the_work_is_pure(tmp_path):
    source = read_source(corpus(tmp_path))

    def work(clips):
        if any(4 in clip.rows for clip in clips):
            raise ValueError("odd")
        return {"rows": np.concatenate([clip.rows for clip in clips])}

    assert walk(source, work, together=True).status.tolist() == ["ok"] * 3 + ["odd"] * 3 + ["ok"] * 6
    with pytest.raises(ValueError, match="odd"):
        walk(source, work, together=True, pure=True)


def test_only_pure_work_goes_to_other_threads(tmp_path):
    source, here = read_source(corpus(tmp_path, 1, 2)), threading.get_ident()
    both_at_work, reporters = threading.Barrier(2, timeout=60), set()

    def where(clip):
        return {"thread": np.full(len(clip.rows), threading.get_ident())}

    def meet(clip):
        both_at_work.wait()
        return where(clip)

    def progress(done, total):
        reporters.add(threading.get_ident())

    with lpcore.threads(2):
        assert set(walk(source, where, batch_size=1).values["thread"]) == {here}
        assert len(set(walk(source, meet, batch_size=1, pure=True, progress=progress).values["thread"])) == 2
    assert reporters == {here}


def test_margins_and_shared_stretches(tmp_path):
    path = long_recording(tmp_path / "long.wav", 60, 40, 16_000)
    source, signal = read_source(path), read_audio(path)[0]

    def work(clip):
        samples = clip.signal[np.rint(clip.spans[:, 0] * clip.rate).astype(int)]
        return {"first": samples, "seconds": np.full(len(samples), len(clip.signal) / clip.rate)}

    alone, shared = walk(source, work, margin=0.25).values, walk(source, work, stretch=20).values
    np.testing.assert_allclose(alone["seconds"][1:-1], 0.7)
    assert 15 < shared["seconds"].max() <= 20
    for values in (alone, shared):
        np.testing.assert_array_equal(
            values["first"], signal[np.rint(source.tokens["start"] * 16_000).astype(int)]
        )


def test_walk_puts_results_in_source_order_and_reports_progress(tmp_path):
    paths = [recording(tmp_path / name) for name in ("x.wav", "y.wav")]
    starts = np.arange(600) / 2000
    source = read_source(pd.DataFrame({"file": paths * 300, "start": starts, "end": starts + 0.1}))
    reports = []

    def work(clip):
        return {"start": clip.spans[:, 0], "status": np.where(clip.rows == 7, "odd", "ok")}

    walked = walk(source, work, progress=lambda *report: reports.append(report))
    np.testing.assert_array_equal(walked.values["start"], np.where(np.arange(600) == 7, np.nan, starts))
    assert walked.status[6:9].tolist() == ["ok", "odd", "ok"]
    assert reports == sorted(reports)
    assert reports[-1] == (600, 600)


def test_walk_can_hand_over_runs_of_clips_at_one_rate(tmp_path):
    for name, rate in zip("abc", (16_000, 16_000, 8000), strict=True):
        recording(tmp_path / f"{name}.wav", "ai", rate=rate)

    def work(clips):
        return {"seen": np.array([(len(clips), clip.rate) for clip in clips for _ in clip.rows])}

    seen = walk(read_source(tmp_path), work, together=True).values["seen"]
    assert seen.tolist() == [[2, 16_000]] * 4 + [[1, 8000]] * 2
