"""A Dask cluster as an executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from vowels.extras import require

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """Yield an executor on the Dask scheduler at the address, or None if there is no address."""
    if address is None:
        yield None
        return
    distributed = require("distributed", "a Dask cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(
                f"the scheduler has no workers; start some with `dask worker {address}`"
            ) from None
        yield client.get_executor(pure=False)
