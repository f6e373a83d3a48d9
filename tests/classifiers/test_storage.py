import io
import json
import pickle
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from classifiers import MLP, PNN, RBF, CategoryART, Gaussian, Saveable, load, save
from lpcore.kernels.learn import discriminant, marginal, parzen, perceptron, radial
from lpcore.kernels.learn.art import choice
from tests.twins.classifiers import blobs

X, Y = blobs(60)


class Box(Saveable, BaseEstimator, kind="tests.Box"):
    def __init__(self, content=None):
        self.content = content

    def fit(self, members):
        self.members_ = members
        return self

    def _state(self):
        return {"members": self.members_}

    def _restore(self, state):
        self.members_ = state.value("members", list)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def unpack(path):
    with np.load(path) as file:
        arrays = dict(file)
    return json.loads(arrays.pop("header").item()), arrays


def pack(path, header, arrays, write=np.savez):
    with path.open("wb") as file:
        write(file, header=json.dumps(header), **arrays)


def test_a_loaded_model_predicts_identically(model, path):
    table = pd.DataFrame(X, columns=["F1", "F2", "ɛ"])
    model.fit(table, Y).save(path)
    loaded = type(model).load(path)
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(table + 0.1), model.predict_proba(table + 0.1))
    assert_array_equal(loaded.feature_names_in_, table.columns)
    assert [file.name for file in path.parent.iterdir()] == ["model"]


@pytest.mark.parametrize("estimator", [PNN(), CategoryART(random_state=0), Gaussian("class")], ids=repr)
def test_a_loaded_model_goes_on_learning(estimator, path):
    model = clone(estimator).fit(X[:30], Y[:30])
    model.save(path)
    assert_array_equal(*(one.partial_fit(X[30:], Y[30:]).predict_proba(X) for one in (load(path), model)))


@pytest.mark.parametrize(
    "names",
    [
        np.array(["NA", "007", "@", "ɛː"]),
        np.array(["{", "3:", "$", ""], object),
        np.array([1, 2, 3, 2**64 - 1], np.uint64),
        np.array([1, 2, 3, 10**30], object),
        np.array([1, 2, 3, 4], np.float32),
        np.array([True, False, True, False]),
        np.array([b"a", b"\xff", b"c", b"d"]),
    ],
)
def test_labels_stay_as_they_are(names, path):
    model = Gaussian().fit(X, names[Y])
    save(model, path)
    assert_array_equal(load(path).predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("scale", [1e-305, 1e-200, 1e-150, 1e-135, 1e135, 1e150, 1e153, 1e200, 1e305])
@pytest.mark.parametrize(
    "estimator",
    [
        *(PNN(), PNN(scale=False), PNN(1.0), RBF(), RBF(scale=False), Gaussian(), Gaussian("class")),
        *(CategoryART(n_networks=1), CategoryART(0.9)),
        *(MLP(max_epochs=9, scale=scale, dtype=dtype) for scale in (True, False) for dtype in ("f4", "f8")),
        MLP(max_epochs=9, solver="gdx", init="nguyen-widrow"),
    ],
    ids=repr,
)
def test_whatever_fit_accepts_loads_again(estimator, scale, path):
    try:
        model = clone(estimator).fit(X * scale, Y)
    except ValueError as error:
        assert any(cause in str(error) for cause in ("too small", "too large", "overflow"))  # noqa: PT017
        return
    model.save(path)
    assert_allclose(model.predict_proba(X * scale).sum(axis=1), 1, rtol=1e-5)
    assert_array_equal(load(path).predict_proba(X * scale), model.predict_proba(X * scale))


def test_a_pickled_or_memory_mapped_model_compiles_nothing_anew(model, path):
    kernels = [choice.winners, discriminant.class_probabilities, marginal.marginal_gains]
    kernels += [parzen.class_sums, perceptron.network_outputs, radial.radial_outputs]
    queries = np.where((X > 2) & isinstance(model, Gaussian), np.nan, X)
    expected = model.fit(X, Y).predict_proba(queries)
    before = [len(kernel.signatures) for kernel in kernels]
    joblib.dump(model, path)
    for copy in (joblib.load(path, mmap_mode="r"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(queries), expected)
    assert [len(kernel.signatures) for kernel in kernels] == before


def test_models_nest_fitted_or_not(path):
    content = [("a", MLP((3, 2)), slice(0, 2)), {"b": range(3), 4: None}, float("inf")]
    Box(content).fit([Box().fit([RBF().fit(X, Y)])]).save(path)
    box = load(path)
    assert repr(box.content) == repr(content)
    assert_array_equal(box.members_[0].members_[0].outputs(X), RBF().fit(X, Y).outputs(X))


def test_what_cannot_be_saved_leaves_the_previous_file(path):
    class Derived(Gaussian):
        pass

    path.write_text("before")
    with pytest.raises(NotFittedError):
        PNN().save(path)
    for stranger in (LogisticRegression(), Derived()):
        with pytest.raises(ValueError, match=f"{type(stranger).__name__} cannot be saved"):
            Box().fit([stranger.fit(X, Y)]).save(path)
    assert path.read_text() == "before"


def test_the_wrong_class_an_unknown_kind_and_a_newer_version_are_named(path):
    Gaussian().fit(X, Y).save(path)
    with pytest.raises(ValueError, match=r"holds a classifiers\.Gaussian, not a classifiers\.PNN"):
        PNN.load(path)
    header, arrays = unpack(path)
    header["model"]["model"]["kind"] = "os.system"
    pack(path, header, arrays)
    with pytest.raises(ValueError, match="not a known model"):
        load(path)
    pack(path, header | {"version": 2}, arrays)
    with pytest.raises(ValueError, match="version 2, newer than"):
        load(path)


def test_cut_files_and_flipped_bits_are_refused_or_harmless(path):
    model = MLP(3).fit(X, Y)
    model.save(path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    for position in rng.integers(len(whole), size=200):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            loaded = load(path)
        except ValueError:
            continue
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_every_array_is_checked(model, path):
    model.fit(X, Y).save(path)
    header, arrays = unpack(path)
    for name, array in arrays.items():
        faults = [array[..., :-1], array[None], array[:0], np.full(array.shape, np.nan)]
        for broken in faults:
            pack(path, header, arrays | {name: broken})
            with pytest.raises(ValueError, match="damaged"):
                load(path)


@pytest.mark.parametrize("label", [-1, 4])
def test_indices_are_checked(label, path):
    PNN().fit(X, Y).save(path)
    header, arrays = unpack(path)
    arrays[header["model"]["model"]["state"]["labels"]["array"]][7] = label
    pack(path, header, arrays)
    with pytest.raises(ValueError, match="'labels' has values outside"):
        load(path)


def test_pickles_compression_and_huge_claims_are_refused(path):
    Gaussian().fit(X, Y).save(path)
    header, arrays = unpack(path)
    pack(path, header, arrays | {"array_0": np.array([print], object)})
    with pytest.raises(ValueError, match="values of type object"):
        load(path)
    pack(path, header, arrays | {"zeros": np.zeros(10**6)}, np.savez_compressed)
    with pytest.raises(ValueError, match="compressed"):
        load(path)
    for shape in ((10**12,), (0, 10**12)):
        claim = io.BytesIO()
        np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": shape})
        pack(path, header, arrays)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("huge.npy", claim.getvalue())
        with pytest.raises(ValueError, match="claims the shape"):
            load(path)
    pack(path, header, arrays)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("huge.npy", b"")
        archive.getinfo("huge.npy").file_size = 2**31
    with pytest.raises(ValueError, match="claim more bytes"):
        load(path)


@pytest.mark.parametrize(("name", "tolerance"), [("version1.npz", 1e-8), ("version1-weighted.npz", 1e-5)])
def test_version_1_files_still_open(request, name, tolerance):
    """A file holds every estimator, fitted on X and Y, with the probabilities that it gave.

    The first is from release 0.1.0. The second has the optional entries: weights, and float32.
    """
    members = load(request.path.with_name(name)).members_
    assert len(members) == 7
    for model, probabilities in members:
        assert_allclose(
            model.predict_proba(np.arange(-9, 9).reshape(6, 3) / 5), probabilities, atol=tolerance
        )
        if hasattr(model, "partial_fit"):
            assert model.partial_fit(X, model.classes_[Y]).score(X, model.classes_[Y]) > 0.4
