"""Class probabilities by Bayes' rule."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from lpcore.checks import Array, Floats
from lpcore.kernels.learn.discriminant import BAND, Discriminant, class_probabilities
from lpcore.learn.gaussian.estimation import Normals
from lpcore.learn.tiling import over_tiles


def discriminant(normals: Normals, priors: Floats) -> Discriminant:
    """The classes' log scores, laid out for their kernel."""
    scaling, means, covariances = normals
    roots = np.linalg.cholesky(covariances)
    whitening = np.array([dtrtri(root, lower=1)[0] for root in roots])
    offsets = -(whitening @ means[:, :, None])[:, :, 0]
    constants = np.log(priors, out=np.full(len(priors), -1e300), where=priors > 0)
    if len(covariances) == 1:
        weights = np.column_stack([-offsets @ whitening[0], constants - (offsets**2).sum(axis=1) / 2])
        return Discriminant(scaling, True, weights.ravel(), constants)
    bands = [
        np.dstack([whitening[:, top : top + BAND, : top + BAND], offsets[:, top : top + BAND]])
        for top in range(0, means.shape[1], BAND)
    ]
    weights = np.hstack([band.reshape(len(means), -1) for band in bands]).ravel()
    return Discriminant(scaling, False, weights, constants - np.log(np.einsum("cjj->cj", roots)).sum(axis=1))


def _classify(model: Discriminant, X: Floats, picks: Array, out: Floats) -> None:
    features, classes = X.shape[1], out.shape[1]
    over_tiles(
        lambda part, tile: class_probabilities(X, part, model, tile, out),
        picks,
        2 * features + classes,
        len(model.weights) + 30 * classes + 10 * features,
    )


def probabilities(model: Discriminant, normals: Normals, priors: Floats, X: Floats) -> Floats:
    """(rows, classes). A row with NaN is classified from the features that it has."""
    out, missing = np.empty((len(X), len(priors))), np.isnan(X)
    if not missing.any():
        _classify(model, X, np.arange(len(X)), out)
        return out
    keys = np.packbits(missing, axis=1)
    order = np.lexsort(keys.T)
    changes = np.flatnonzero((keys[order[1:]] != keys[order[:-1]]).any(axis=1)) + 1
    for picks in np.split(order, changes):
        # The marginal distribution: an absent feature becomes a constant that every class shares.
        absent = missing[picks[0]]
        covariances = np.where(absent[:, None] | absent, np.eye(len(absent)), normals.covariances)
        marginal = Normals(normals.scaling * ~absent, normals.means * ~absent, covariances)
        _classify(discriminant(marginal, priors), X, picks, out)
    return out
