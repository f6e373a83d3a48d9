"""Counting on an executor's workers: each takes a shard of the samples, and the counts are added."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from lpcore.checks import Array
from lpcore.weights.samples import Labelled
from lpcore.weights.scores import Selection, size_of, split

_SHARD_BYTES = 8_000_000  # Dask warns of a task of over 10 MB
_FEWEST_SHARDS = 8
_MOST_IN_FLIGHT = 64


def count_in_shards(
    count: Callable[[Labelled, Selection], Array],
    data: Labelled,
    samples: Selection,
    executor: Executor | None,
) -> Array:
    """count(data, samples), whose whole numbers must add up over samples. Without an executor it runs here.

    Scores travel with their task, so workers need no access to the files behind memory maps.
    """
    if executor is None:
        return count(data, samples)
    sample_bytes = sum(member[0].nbytes for member in data.scores.by_member) + 16  # and its class and units
    size = min(max(_SHARD_BYTES // sample_bytes, 1), math.ceil(size_of(samples) / _FEWEST_SHARDS))
    total: Any = 0
    in_flight: deque[Future[Array]] = deque()
    try:
        for shard in split(samples, size):
            if len(in_flight) == _MOST_IN_FLIGHT:
                total += in_flight.popleft().result()
            in_flight.append(
                executor.submit(partial(count, data.of_samples(shard), slice(0, size_of(shard))))
            )
        while in_flight:
            total += in_flight.popleft().result()
    finally:
        for future in in_flight:
            future.cancel()
    return total
