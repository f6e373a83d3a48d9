"""The two solvers that train a perceptron."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from classifiers.inputs import checkable, sample
from classifiers.network import Network
from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.perceptron import BATCH, adam_steps, add_gradient
from lpcore.kernels.simd.vector import aligned, padded
from lpcore.parallel import run_blocks

_NO_NOISE = np.empty(0)
# Held-out rows are scored after a round: an epoch, but within these numbers of steps.
_SHORTEST_ROUND, _LONGEST_ROUND = 25, 200
# Exploring ends when the held-out loss has not fallen by this much for so many rounds.
_LEAST_GAIN, _PATIENCE = 1e-3, 10
_FEWEST_FINAL_STEPS = 400


class Training(NamedTuple):
    network: Network
    rows: Floats
    labels: Array

    def scratch(self) -> tuple[Floats, Floats]:
        tiles = aligned(2 * self.network.lines() * BATCH)
        tiles[:] = 1
        return tiles, np.empty(2 * len(self.network.weights))

    def row_ns(self) -> float:
        return self.network.operations() / 8


def gdx(training: Training, goal: float, max_epochs: int) -> tuple[int, float]:
    """Batch descent with momentum and an adaptive rate. Returns the epochs and the mean squared error."""
    (scaling, sizes, weights, relu, soft), rows, labels = training
    entries, row_ns, spare = len(rows) * int(sizes[-1]), training.row_ns(), [training.scratch()]
    # Half a second's rows at a time, so that few blocks' gradients are held at once.
    waves = np.array_split(np.arange(len(rows)), math.ceil(len(rows) * row_ns / 5e8))

    def work(picks: Array, start: int, stop: int) -> tuple[float, Floats]:
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = training.scratch()
        gradient, network = np.zeros(len(weights)), (scaling, sizes, trial, relu, soft)
        squares = add_gradient(rows, labels, picks[start:stop], *network, *scratch, gradient, _NO_NOISE)
        spare.append(scratch)
        return squares, gradient

    def error_and_descent() -> tuple[float, Floats]:
        total, descent = 0.0, np.zeros(len(weights))
        for picks in waves:
            for squares, gradient in run_blocks(partial(work, picks), len(picks), row_ns, multiple=BATCH):
                total += squares
                descent -= gradient
        return total / entries, descent * (2 / entries)

    trial, rate, epoch = weights.copy(), 0.01, 0
    error, descent = error_and_descent()
    step = rate * descent
    while epoch < max_epochs and error > goal and descent @ descent >= 1e-5**2:
        epoch += 1
        step *= 0.9
        step += 0.1 * rate * descent
        np.add(weights, step, out=trial)
        new_error, new_descent = error_and_descent()
        if new_error <= 1.04 * error:
            rate *= 1.05 if new_error < error else 1
            weights[:], error, descent = trial, new_error, new_descent
        else:
            rate *= 0.7
            step = rate * descent
    return epoch, error


class Adam:
    """Adam on small batches, drawn from one reshuffled epoch after another."""

    def __init__(
        self, training: Training, rate: float, decay: float, noise: float, rng: np.random.Generator
    ) -> None:
        self.training, self.rate, self.rng, self.scratch = training, rate, rng, training.scratch()
        network, size = training.network, len(training.network.weights)
        self.weights, self.gradient, self.decay = aligned(3, padded(size))
        self.moments = aligned(2, padded(size))
        self.weights[:size] = network.weights
        for layer in network._replace(weights=self.decay[:size]).layers():
            layer[:, :-1] = decay / len(training.rows)
        self.noise = rng.normal(0, noise, 2**13 + BATCH - 1) if noise else _NO_NOISE
        self.steps, self.error = 0, math.inf
        self._use(np.arange(len(training.rows)))

    def train(self, held_out: Array | None, goal: float, max_epochs: int) -> tuple[int, float]:
        """Train on the other rows until those held out stop gaining; then, from the best point, on all rows
        at a rate that falls to nothing. Returns the epochs and the mean squared error.
        """
        count = len(self.training.rows)
        steps = -(-max_epochs * count // BATCH)
        length = min(max(count // BATCH, _SHORTEST_ROUND), _LONGEST_ROUND, steps)
        if held_out is not None:
            useful = self._explore(held_out, goal, length, steps // 2)
            steps = min(max(2 * useful, _FEWEST_FINAL_STEPS, count // BATCH), steps - self.steps)
        for first in range(0, steps, length):
            self._run(self.rate * (1 - np.arange(first, min(first + length, steps)) / steps))
            if self.error <= goal:
                break
        return min(-(-self.steps * BATCH // count), max_epochs), self.error

    def _explore(self, held_out: Array, goal: float, length: int, most: int) -> int:
        """Leave the weights where the held-out loss was least, and return the steps that it took."""
        network, rows, labels = self.training
        checks = sample(np.flatnonzero(held_out & checkable(labels, held_out)), 4096, self.rng)
        if len(checks) < 10:
            return 0
        check_rows, right = frozen(rows[checks]), (np.arange(len(checks)), labels[checks])
        best_loss, best_steps, best = math.inf, 0, self.weights.copy()
        self._use(np.flatnonzero(~held_out))
        while (
            self.error > goal
            and self.steps + length <= most
            and self.steps - best_steps < max(_PATIENCE * length, best_steps / 3)
        ):
            self._run(np.full(length, self.rate))
            loss = -np.log(network.outputs(check_rows)[right] + 1e-4).mean()
            if loss < best_loss - _LEAST_GAIN or self.error <= goal:
                best_loss, best_steps, best = loss, self.steps, self.weights.copy()
        self.weights[:] = best
        self._use(np.arange(len(rows)))
        return best_steps

    def _use(self, pool: Array) -> None:
        self.pool, self.queue = pool, pool[:0]

    def _run(self, rates: Floats) -> None:
        """Take a step at each rate, and note the mean squared error on the way."""
        network, rows, labels = self.training
        needed = len(rates) * BATCH
        if len(self.queue) < needed:
            epochs = np.tile(self.pool, (-((len(self.queue) - needed) // len(self.pool)), 1))
            self.queue = np.append(self.queue, self.rng.permuted(epochs, axis=1))
        picks, self.queue = self.queue[:needed], self.queue[needed:]
        squares, most = 0.0, max(1, int(1e8 / BATCH / self.training.row_ns()))
        for first in range(0, len(rates), most):
            squares += adam_steps(
                rows,
                labels,
                picks[first * BATCH :],
                *network._replace(weights=self.weights),
                *self.scratch,
                self.gradient,
                self.noise,
                self.moments,
                self.decay,
                rates[first : first + most],
            )
        network.weights[:] = self.weights[: len(network.weights)]
        self.steps += len(rates)
        self.error = squares / needed / int(network.sizes[-1])
