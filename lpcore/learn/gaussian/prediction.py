"""Class probabilities by Bayes' rule."""

from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.discriminant import BAND, Discriminant, class_probabilities
from lpcore.kernels.learn.marginal import Scratch, marginal_gains
from lpcore.kernels.simd.vector import LANES, aligned, padded
from lpcore.learn.gaussian.estimation import Normals
from lpcore.learn.tiling import over_tiles, read_only


def _discriminant(normals: Normals, whitening: Floats, priors: Floats) -> Discriminant:
    """The classes' log scores, laid out for their kernel."""
    scaling, means, covariances = normals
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
    return Discriminant(
        scaling, False, weights, constants + np.log(np.einsum("cjj->cj", whitening)).sum(axis=1)
    )


class Predictor:
    """Normal distributions with their priors, ready to classify."""

    def __init__(self, normals: Normals, priors: Floats) -> None:
        self.normals = normals
        self._whitening = np.array(
            [dtrtri(root, lower=1)[0] for root in np.linalg.cholesky(normals.covariances)]
        )
        self._discriminant = _discriminant(normals, self._whitening, priors)

    @cached_property
    def _precisions(self) -> Floats:
        """As `marginal_gains` takes them. The last class fills the lanes to spare."""
        classes, features = self.normals.means.shape
        inverses = np.einsum("cki,ckj->cij", self._whitening, self._whitening)  # no BLAS, so no threads
        inverses = np.broadcast_to(inverses, (classes, features, features))
        matrices = np.dstack([inverses, -np.einsum("cij,cj->ci", inverses, self.normals.means)])
        out = aligned(padded(classes) // LANES, features, features + 1, LANES)
        for c in range(padded(classes)):
            out[c // LANES, :, :, c % LANES] = matrices[min(c, classes - 1)]
        return out

    def probabilities(self, X: Floats) -> Floats:
        """(rows, classes). A row with NaN is classified from the features that it has."""
        (classes, features), model = self.normals.means.shape, read_only(self._discriminant)
        out, operations = np.empty((len(X), classes)), len(model.weights) + 30 * classes + 10 * features
        missing = np.isnan(X)
        most_missing = int(np.count_nonzero(missing, axis=1).max()) if missing.any() else 0
        if most_missing:
            precisions = frozen(self._precisions)
            operations += padded(classes) * most_missing * (features + most_missing**2 // 6 + 100)

        def work(part: Array, tile: Floats) -> None:
            if most_missing:
                vectors = aligned(most_missing**2, LANES), aligned(most_missing, LANES)
                scratch = Scratch(np.empty(features + 1), np.empty(features, np.int64), *vectors)
                marginal_gains(X, part, model.scaling, precisions, scratch, out)
            class_probabilities(X, part, model, most_missing > 0, tile, out)

        over_tiles(work, np.arange(len(X)), 2 * features + classes, operations)
        return out
