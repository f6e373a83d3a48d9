"""Where tasks run: on this process's threads, in its forks, or on the caller's executor."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue
from typing import TypeVar

from lpcore.parallel import run_blocks, thread_count
from vowels.execution.cluster import ClusterExecutor
from vowels.forking import forked_workers

Task = TypeVar("Task")
Result = TypeVar("Result")

_CHECK_SECONDS = 2.0  # of silence from a cluster, before asking whether it is still there
_TASK_NS = 1e9  # so long that the thread driver hands tasks out one by one


def _on_executor(
    run: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], None],
    executor: Executor,
) -> None:
    check = executor.check if isinstance(executor, ClusterExecutor) else lambda: None
    pending: set[Future[Result]] = set()
    finished: SimpleQueue[Future[Result]] = SimpleQueue()
    try:
        for task in tasks:
            pending.add(future := executor.submit(run, task))
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=_CHECK_SECONDS)
            except Empty:
                check()
                continue
            pending.remove(future)
            if future.cancelled() or future.exception():
                check()
            if future.cancelled():
                raise ConnectionError("the executor dropped a task, as Dask does when its scheduler is lost")
            collect(future.result())
    finally:
        for future in pending:
            future.cancel()


def _on_threads(
    run: Callable[[Task], Result], tasks: Sequence[Task], collect: Callable[[Result], None]
) -> None:
    caller = threading.current_thread()
    finished: list[Result] = []

    def work(start: int, stop: int) -> None:
        for task in tasks[start:stop]:
            finished.append(run(task))
        while finished and threading.current_thread() is caller:
            collect(finished.pop())

    run_blocks(work, len(tasks), _TASK_NS)
    work(0, 0)


def run_tasks(
    run: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], None],
    executor: Executor | None,
) -> None:
    """Call collect(run(task)) for every task, in any order. `collect` is called on this thread.

    With no executor, the tasks run on as many threads as `lpcore.threads` allows, this one among them.
    """
    if executor:
        _on_executor(run, tasks, collect, executor)
    else:
        _on_threads(run, tasks, collect)


def here_or_in_forks(
    run: Callable[[Task], Result], tasks: Sequence[Task], collect: Callable[[Result], None]
) -> None:
    """As `run_tasks`, on this thread alone unless `vowels.forking.allow_forks` is in force."""
    # The first task loads whatever the forks can then share. The second shows the pace.
    seconds = 0.0
    for task in tasks[:2]:
        began = time.thread_time()
        collect(run(task))
        seconds = time.thread_time() - began
    rest = tasks[2:]
    with forked_workers(seconds * len(rest), min(thread_count(), len(rest))) as pool:
        if pool:
            _on_executor(run, rest, collect, pool)
        else:
            for task in rest:
                collect(run(task))
