"""The two solvers that train a perceptron."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from lpcore.checks import Array, Floats, frozen
from lpcore.kernels.learn.backpropagation import (
    BATCH,
    SPARE_LINES,
    AdamState,
    Inputs,
    Workspace,
    adam_steps,
    add_gradient,
)
from lpcore.kernels.learn.perceptron import Network
from lpcore.kernels.simd.vector import aligned, lanes, padded
from lpcore.learn.examples import Examples
from lpcore.learn.holdout import sample_every_class, scorable
from lpcore.learn.mlp.network import layers, outputs, row_operations, tile_lines
from lpcore.learn.tiling import read_only
from lpcore.parallel import run_blocks

_NONE = np.empty(0)
# Held-out rows are scored after a round: an epoch, but within these numbers of steps.
_SHORTEST_ROUND, _LONGEST_ROUND = 25, 200
# Exploring ends when the held-out loss has not fallen by this much for so many rounds.
_LEAST_GAIN, _PATIENCE = 1e-3, 10
_FEWEST_FINAL_STEPS = 400
# A class with less than this part of an even share of the rows is shown more often.
_LEAST_SHARE = 1 / 8


class Outcome(NamedTuple):
    epochs: int
    error: float  # the mean squared error over rows and outputs


def workspace(network: Network) -> Workspace:
    dtype, width = network.weights.dtype, lanes(network.weights)
    tiles = aligned(2 * (tile_lines(network) + SPARE_LINES) * BATCH, dtype=dtype)
    tiles[:] = 1
    gradient = aligned(padded(len(network.weights), width) + width, dtype=dtype)
    return Workspace(tiles, aligned(BATCH * width, dtype=dtype), gradient)


def _inputs(examples: Examples, noise: Floats) -> Inputs:
    weights = _NONE if examples.weights is None else examples.weights
    return Inputs(frozen(examples.rows), examples.labels, weights, noise)


def _row_ns(network: Network) -> float:
    return row_operations(network) / 8


def gdx(network: Network, examples: Examples, goal: float, max_epochs: int) -> Outcome:
    """Train the weights in place by batch descent with momentum and an adaptive rate.

    The constants are the defaults of MATLAB's traingdx.
    """
    weights, rows, inputs = (
        network.weights,
        examples.rows,
        _inputs(examples, np.empty(0, network.weights.dtype)),
    )
    entries, row_ns, spare = len(rows) * int(network.sizes[-1]), _row_ns(network), [workspace(network)]
    # Half a second's rows at a time, so that few blocks' gradients are held at once.
    waves = np.array_split(np.arange(len(rows)), math.ceil(len(rows) * row_ns / 5e8))

    def work(picks: Array, start: int, stop: int) -> tuple[float, Floats]:
        try:
            space = spare.pop()
        except IndexError:
            space = workspace(network)
        space.gradient[:] = 0
        squares = add_gradient(inputs, picks[start:stop], read_only(network._replace(weights=trial)), space)
        gradient = space.gradient[: len(weights)].copy()
        spare.append(space)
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
    return Outcome(epoch, error)


class AdamOptions(NamedTuple):
    rate: float  # at the start
    decay: float  # the loss summed over rows gains half this times the squared weights
    noise: float  # the deviation of what is added to the scaled features


def _repeats(examples: Examples) -> Array:
    """How often an epoch shows each class's rows. A rare class would get too few steps to be learned."""
    sizes = np.maximum(np.bincount(examples.labels, minlength=examples.classes), examples.totals())
    return np.maximum(_LEAST_SHARE * sizes.mean() // np.maximum(sizes, 1), 1).astype(np.int64)


class Adam:
    """Adam on small batches, drawn from one reshuffled epoch after another."""

    def __init__(
        self, network: Network, examples: Examples, options: AdamOptions, rng: np.random.Generator
    ) -> None:
        self.trained, self.rate, self.rng, size = network.weights, options.rate, rng, len(network.weights)
        dtype = network.weights.dtype
        self.state = AdamState(*aligned(4, padded(size, lanes(dtype)), dtype=dtype))
        self.state.weights[:size] = network.weights
        self.network, self.space = read_only(network._replace(weights=self.state.weights)), workspace(network)
        for layer in layers(network.sizes, self.state.decay):
            layer[:, :-1] = options.decay / len(examples.rows)
        noise = rng.normal(0, options.noise, 2**13 + BATCH - 1) if options.noise else _NONE
        self.examples, self.inputs = examples, _inputs(examples, noise.astype(dtype))
        self.steps, self.error, self.repeats = 0, math.inf, _repeats(examples)
        self._use(np.arange(len(examples.rows)))

    def train(self, held_out: Array | None, goal: float, max_epochs: int) -> Outcome:
        """Train on the other rows until those held out stop gaining; then, from the best point, on all rows
        at a rate that falls to nothing. The network's weights change in place.
        """
        count = len(self.examples.rows)
        steps = math.ceil(max_epochs * count / BATCH)
        length = min(max(count // BATCH, _SHORTEST_ROUND), _LONGEST_ROUND, steps)
        if held_out is not None:
            useful = self._explore(held_out, goal, length, steps // 2)
            steps = min(max(2 * useful, _FEWEST_FINAL_STEPS, count // BATCH), steps - self.steps)
        for first in range(0, steps, length):
            self._run(self.rate * (1 - np.arange(first, min(first + length, steps)) / steps))
            if self.error <= goal:
                break
        # Repeats multiplied a class's odds, and a softmax's bias undoes exactly that.
        layers(self.network.sizes, self.state.weights)[-1][:, -1] -= np.log(self.repeats)
        self.trained[:] = self.state.weights[: len(self.trained)]
        return Outcome(min(math.ceil(self.steps * BATCH / count), max_epochs), self.error)

    def _explore(self, held_out: Array, goal: float, length: int, most: int) -> int:
        """Leave the weights where the held-out loss was least, and return the steps that it took."""
        rows, labels = self.examples.rows, self.examples.labels
        checks = sample_every_class(
            np.flatnonzero(held_out & scorable(labels, held_out)), labels, 4096, self.rng
        )
        if len(checks) < 10:
            return 0
        check_rows, right = frozen(rows[checks]), (np.arange(len(checks)), labels[checks])
        weights = self.examples.weights_of(checks) * self.repeats[labels[checks]]
        best_loss, best_steps, best = math.inf, 0, self.state.weights.copy()
        self._use(np.flatnonzero(~held_out))
        while (
            self.error > goal
            and self.steps + length <= most
            and self.steps - best_steps < max(_PATIENCE * length, best_steps / 3)
        ):
            self._run(np.full(length, self.rate))
            loss = -np.average(np.log(outputs(self.network, check_rows)[right] + 1e-4), weights=weights)
            if loss < best_loss - _LEAST_GAIN or self.error <= goal:
                best_loss, best_steps, best = loss, self.steps, self.state.weights.copy()
        self.state.weights[:] = best
        self._use(np.arange(len(rows)))
        return best_steps

    def _use(self, pool: Array) -> None:
        self.pool, self.queue = pool.repeat(self.repeats[self.examples.labels[pool]]), pool[:0]

    def _run(self, rates: Floats) -> None:
        """Take a step at each rate, and note the mean squared error on the way."""
        needed = len(rates) * BATCH
        if len(self.queue) < needed:
            epochs = np.tile(self.pool, (math.ceil((needed - len(self.queue)) / len(self.pool)), 1))
            self.queue = np.append(self.queue, self.rng.permuted(epochs, axis=1))
        picks, self.queue = self.queue[:needed], self.queue[needed:]
        squares, most = 0.0, max(1, int(1e8 / BATCH / _row_ns(self.network)))  # turns of a tenth of a second
        for first in range(0, len(rates), most):
            some_picks, some_rates = picks[first * BATCH :], rates[first : first + most]
            squares += adam_steps(self.inputs, some_picks, self.network, self.space, self.state, some_rates)
        self.steps += len(rates)
        self.error = squares / needed / int(self.network.sizes[-1])
