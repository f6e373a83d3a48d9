"""Extractors and members of the user's own."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import vowels
from classifiers import Gaussian
from vowels import Recognizer
from vowels.recognition import MEMBERS, AudioExtractor, AudioFeatures, Member, TableFeatures


class Spectrum(AudioExtractor, kind="tests.Spectrum"):
    def describe(self, samples, rate):
        power = np.abs(np.fft.rfft(samples, rate))[:3000] ** 2
        return np.log(power.reshape(12, -1).sum(axis=1) / power.sum())


def test_another_librarys_classifier_joins_in_one_line(formants):
    result = vowels.evaluate(formants, folds=2, members=[*MEMBERS, ("logistic", LogisticRegression())])
    assert list(result.accuracy)[-2:] == ["logistic", "fusion"]
    assert result.accuracy["logistic"] > 0.75
    assert sum(result.weights.values()) == pytest.approx(1)


def test_the_search_moves_weight_from_a_useless_member_the_more_the_more_tokens_there_are(formants):
    members = [("lda", Gaussian()), Member("useless", Gaussian(priors=np.eye(10)[0]), prior=9)]
    few, many = (vowels.train(formants.loc[[*formants.index] * n], members=members) for n in (1, 20))
    assert 0.1 < few.fusion_.weights_[0] < 0.35 < 0.5 < many.fusion_.weights_[0]
    assert many.weighting_.startswith("learned from 4 folds of whole groups")


def test_an_extractor_of_ones_own_is_trained_saved_and_loaded(tokens, held_out, tmp_path):
    known = tokens[~tokens["speaker"].isin(held_out["speaker"])]
    model = vowels.train(known, tmp_path / "model", extractors=[Spectrum()], members=MEMBERS[-1:])
    assert np.mean(model.predict(held_out) == held_out["label"]) > 0.4
    loaded = Recognizer.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(held_out), model.predict_proba(held_out))
    np.testing.assert_allclose(
        clone(loaded).fit(known).predict_proba(held_out), model.predict_proba(held_out)
    )


def test_what_an_extractor_learns_is_applied_in_prediction_too(tokens, held_out):
    class Reversed(Spectrum):
        def transform(self, examples):
            return examples._replace(values=examples.values[..., ::-1])

    plain, turned = (
        vowels.train(tokens, extractors=[each()], members=MEMBERS[-1:]) for each in (Spectrum, Reversed)
    )
    np.testing.assert_allclose(turned.predict_proba(held_out), plain.predict_proba(held_out), atol=1e-6)


def test_audio_and_a_tables_column_go_together(tokens):
    loud = np.random.default_rng(0).random(80) < 0.5
    table = tokens[:80].assign(label=np.where(loud, "loud", "soft"), level=loud + np.linspace(0, 0.1, 80))
    model = vowels.train(table[:60], extractors=[AudioFeatures(), TableFeatures(["level"])])
    assert np.mean(model.predict(table[60:]) == table["label"][60:]) > 0.9
    with pytest.raises(ValueError, match="'level'"):
        model.predict(table.drop(columns="level"))


def test_an_extractor_learns_only_inside_the_fold(formants):
    seen = []

    class Watched(TableFeatures):
        def fit(self, values, labels, speakers):
            seen.append(set(speakers))
            return super().fit(values, labels, speakers)

    vowels.evaluate(formants, folds=2, extractors=[Watched()], members=MEMBERS[-1:])
    assert sorted(map(len, seen)) == [12, 13]
    assert not seen[0] & seen[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"members": []}, "empty"),
        ({"members": [Gaussian()]}, r"\(name, estimator\)"),
        ({"members": [*MEMBERS, ("mlp", Gaussian())]}, "'mlp' is taken"),
        ({"members": [("one", 1)]}, "predict_proba"),
        ({"members": [Member("one", Gaussian(), "encoder")]}, "must see some of"),
        ({"extractors": TableFeatures()}, "list of Extractors"),
        ({"extractors": []}, "needs one"),
        ({"extractors": [TableFeatures()], "normalize": "lobanov"}, "give normalize= to the extractor"),
    ],
)
def test_bad_parts_are_refused(formants, options, cause):
    with pytest.raises(ValueError, match=cause):
        vowels.train(formants, **options)


def test_a_programming_error_is_no_status(tokens):
    class Broken(AudioExtractor):
        def describe(self, samples, rate):
            return samples + np.ones(2)

    with pytest.raises(ValueError, match="broadcast"):
        vowels.train(tokens[:20], extractors=[Broken()])
