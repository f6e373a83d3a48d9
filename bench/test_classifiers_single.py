"""Single precision beside NumPy and PyTorch in single precision, and prediction with missing features."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.test_classifiers_core import CLASSES, TRAIN, numpy_pnn, single, timit_sized
from classifiers import MLP, PNN, Gaussian


def within(tolerance):
    return lambda ours, theirs: assert_allclose(ours, theirs, atol=tolerance, rtol=0)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(before)


def torch_network(torch, sizes):
    layers = [torch.nn.Linear(m, n) for m, n in pairwise(sizes)]
    return torch.nn.Sequential(
        *[part for layer in layers for part in (layer, torch.nn.ReLU(inplace=True))][:-1]
    )


@pytest.mark.parametrize(("features", "target", "floor"), [(12, 5, 2), (39, 2.5, 1.3), (128, 1.2, 1)])
def test_pnn(race, features, target, floor):
    X, y, queries, _ = single(*timit_sized(features, test=2048))
    spread = (features / 10) ** 0.5
    model = PNN(spread, dtype=np.float32).fit(X, y)
    race(
        f"PNN probabilities in float32, 26,338 × 2,048, {features} dimensions",
        lambda: model.predict_proba(queries),
        {"cache-blocked NumPy in float32": (lambda: numpy_pnn(X, y, queries, spread), target, floor)},
        agree=within(1e-4),
    )


@pytest.mark.parametrize(
    ("features", "hidden", "floor"), [(12, (30,), 1.1), (39, (128,), 1.3), (39, (256, 256), 1)], ids=str
)
def test_mlp_prediction(race, torch, features, hidden, floor):
    X, y, queries, _ = single(*timit_sized(features, 2000, TRAIN))
    model = MLP(hidden, max_epochs=3, scale=False, random_state=0, dtype=np.float32).fit(X, y)
    matrices, biases = ([part.copy() for part in parts] for parts in (model.coefs_, model.intercepts_))
    step = 2**17 // max(hidden)
    network = torch_network(torch, (features, *hidden, CLASSES)).requires_grad_(False)
    for layer, matrix, bias in zip(network[::2], matrices, biases, strict=True):
        layer.weight[:], layer.bias[:] = torch.tensor(matrix.T), torch.tensor(bias)

    def numpy_block(values):
        values = values.T  # with rows along the last axis, the softmax runs on whole vectors
        for matrix, bias in zip(matrices, biases, strict=True):
            values = matrix.T @ values
            values += bias[:, None]
            if matrix is not matrices[-1]:
                np.maximum(values, 0, out=values)
        values -= values.max(axis=0)
        return (np.exp(values, out=values) / values.sum(axis=0)).T

    def with_torch():
        with torch.inference_mode():
            return torch.cat(
                [network(block).softmax(dim=1) for block in torch.from_numpy(queries).split(step)]
            ).numpy()

    race(
        f"MLP prediction in float32, 26,338 × {features}, {' and '.join(map(str, hidden))} units",
        lambda: model.predict_proba(queries),
        {
            "cache-blocked NumPy in float32": (
                lambda: np.vstack([numpy_block(queries[i : i + step]) for i in range(0, TRAIN, step)]),
                1.5,
                floor,
            ),
            "cache-blocked PyTorch in float32": (with_torch, 1.5, 1.5),
        },
        agree=within(1e-4),
    )


def test_mlp_training(race, figure, benchmark, torch):
    X, y, queries, truth = single(*timit_sized(39, TRAIN if benchmark.enabled else 8000))
    model = MLP(
        (256, 256), learning_rate=0.003, early_stopping=False, max_epochs=2, random_state=0, dtype=np.float32
    )

    def with_torch(batch):
        torch.manual_seed(0)
        network, rows, labels = (
            torch_network(torch, (39, 256, 256, CLASSES)),
            torch.tensor(X),
            torch.tensor(y),
        )
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        batches = [picks for _ in range(2) for picks in torch.randperm(len(rows)).split(batch)]
        for step, picks in enumerate(batches):
            optimizer.param_groups[0]["lr"] = 0.003 * (1 - step / len(batches))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(rows[picks]), labels[picks]).backward()
            optimizer.step()
        with torch.inference_mode():
            return np.mean(network(torch.tensor(queries)).argmax(dim=1).numpy() == truth)

    def agree(ours, theirs):
        figure("MLP of 256 and 256 units beside PyTorch: accuracy", f"{ours:.1%} against {theirs:.1%}")
        assert ours > theirs - 0.015

    with_torch(4096)  # its first step imports much
    race(
        "MLP training in float32, two epochs of 26,338 × 39, 256 and 256 units",
        lambda: np.mean(model.fit(X, y).predict(queries) == truth),
        {
            "PyTorch, fused Adam, our batches of 64": (lambda: with_torch(64), 1.2, 2),
            "PyTorch, fused Adam, batches of 512": (lambda: with_torch(512), 1.2, 1.2),
        },
        agree=agree,
    )


@pytest.mark.parametrize(("covariance", "floor"), [("pooled", 0.09), ("class", 0.25)])
def test_gaussian_with_missing_features(race, covariance, floor):
    X, y, queries, _ = timit_sized(39)
    holes = np.where(np.random.default_rng(0).random(queries.shape) < 0.1, np.nan, queries)
    model = Gaussian(covariance).fit(X, y)
    race(
        f"Gaussian ({covariance}) prediction, 9,047 × 39, a tenth of the cells NaN",
        lambda: model.predict(holes),
        {"the same without NaN": (lambda: model.predict(queries), 1 / 20, floor)},
    )
