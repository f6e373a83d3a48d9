import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from lpcore import clips


@pytest.mark.parametrize("gap", [0, 3])
def test_batches_hold_each_signal_once_with_zeros_around(gap):
    rng = np.random.default_rng(0)
    signals = [rng.integers(1, 9, n).astype(rng.choice(["i2", "f4"])) for n in (0, 5, 300, 7, 0, 90, 20, 1)]
    batches = clips.run_batches(lambda batch: batch, signals, 1, gap=gap, size=100)
    assert len(batches) > 2
    assert [i for batch in batches for i in range(len(signals))[batch.rows]] == list(range(len(signals)))
    for batch in batches:
        for signal, start, length in zip(signals[batch.rows], batch.starts, batch.lengths, strict=True):
            assert_array_equal(batch.samples[start - gap : start + length + gap], np.pad(signal, gap))


def test_a_list_of_signals_is_told_from_one_signal():
    ragged = [np.ones(2), np.ones(3)]
    assert all(map(clips.is_list, (ragged, [[1.0, 2]], [], pd.Series(ragged), np.array(ragged, object))))
    assert not any(map(clips.is_list, ([1.0, 2], np.ones((2, 3)), pd.Series([1.0]))))
    with pytest.raises(ValueError, match=r"signals\[1\] must be one channel"):
        clips.checked([np.ones(4), np.ones((4, 2))])
