"""A Dask cluster as an executor that notices when the cluster is lost."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from vowels.extras import require

Result = TypeVar("Result")

_ANSWER_SECONDS = 10
_FIRST_WORKER_SECONDS = 60
_NEW_WORKER_SECONDS = 20  # time for a worker that died to be restarted
_CLOSING_SECONDS = 3


class ClusterExecutor(Executor):
    """Dask's own executor, which would wait for ever on a cluster with no workers, and a check for that."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._idle_since: float | None = None

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        """Run function(*args, **kwargs) on a worker."""
        try:
            return self._executor.submit(function, *args, **kwargs)
        except Exception:
            self.check()
            raise

    def check(self) -> None:
        """Raise ConnectionError if the scheduler does not answer, or has had no worker for a while."""
        workers = None
        if self._client.status == "running":
            with suppress(OSError, RuntimeError):  # timeouts and closed connections are among these
                workers = self._client.sync(self._client.nthreads, callback_timeout=_ANSWER_SECONDS)
        if workers is None:
            raise ConnectionError(f"lost the Dask scheduler at {self._address}")
        if workers:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif time.monotonic() - self._idle_since > _NEW_WORKER_SECONDS:
            raise ConnectionError(f"the Dask scheduler at {self._address} has lost its last worker")


@contextmanager
def _without_client_log() -> Iterator[None]:
    """Dask's client logs a traceback for each attempt to reconnect. Our one error says it all."""
    levels = {log: log.level for log in map(logging.getLogger, ("distributed", "distributed.client"))}
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """Connect to a Dask cluster for the length of a `with` block.

    Parameters
    ----------
    address : str or None
        The scheduler's, such as `tcp://10.0.0.1:8786`.

    Yields
    ------
    concurrent.futures.Executor or None
        For `measure` and `walk`, which raise ConnectionError within a minute if the scheduler or its last
        worker is lost. None if there is no address.
    """
    if address is None:
        yield None
        return
    distributed = require("distributed", "a Dask cluster")
    with _without_client_log():
        try:
            client = distributed.Client(address, timeout=_ANSWER_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            try:
                client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            except TimeoutError:
                raise ValueError(
                    f"the scheduler has no workers; start some with `dask worker {address}`"
                ) from None
            yield ClusterExecutor(client, address)
        finally:
            with suppress(OSError):  # a lost scheduler takes no leave
                client.close(timeout=_CLOSING_SECONDS)
