"""Deterding's vowels: eight speakers to train on and seven others, 462 frames, to test on."""

import numpy as np
import pandas as pd
import pytest

from classifiers import MLP, PNN, RBF, Gaussian

SPEAKERS = np.arange(528) // 66


@pytest.fixture(scope="module")
def parts(data):
    tables = [pd.read_csv(data / "deterding" / f"vowel_{part}.csv") for part in ("train", "test")]
    return [(table.filter(like="x.").to_numpy(), table["y"].to_numpy()) for table in tables]


def right(model, part):
    return int((model.predict(part[0]) == part[1]).sum())


@pytest.mark.parametrize(("covariance", "published"), [("pooled", [361, 205]), ("class", [522, 218])])
def test_gaussian_gets_the_published_counts(parts, covariance, published):
    model = Gaussian(covariance).fit(*parts[0])
    assert [right(model, part) for part in parts] == published


def test_a_very_narrow_pnn_is_the_published_nearest_neighbour(parts):
    assert right(PNN(1e-3).fit(*parts[0]), parts[1]) == 260


def test_default_networks_match_robinsons_of_their_size(parts):
    assert right(PNN().fit(*parts[0], SPEAKERS), parts[1]) >= 220
    assert right(RBF().fit(*parts[0], SPEAKERS), parts[1]) >= 247
    assert np.mean([right(MLP(random_state=s).fit(*parts[0], SPEAKERS), parts[1]) for s in range(10)]) >= 206


def test_holding_out_speakers_keeps_the_pnn_honest(parts):
    def overconfidence(model):
        return model.predict_proba(parts[1][0]).max(axis=1).mean() - model.score(*parts[1])

    assert abs(overconfidence(PNN().fit(*parts[0], SPEAKERS))) < 0.1
    assert abs(overconfidence(PNN().fit(*parts[0]))) < 0.15


@pytest.mark.parametrize("speakers", [8, 7, 6, 5])
@pytest.mark.parametrize("by_vowel", [False, True])
def test_runs_of_rows_stand_in_for_speakers(parts, speakers, by_vowel):
    X, y = (column[: 66 * speakers] for column in parts[0])
    order = np.argsort(y, kind="stable") if by_vowel else np.arange(len(y))
    assert 0.7 < PNN().fit(X[order], y[order]).spread_ < 1.5
