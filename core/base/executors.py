"""Independent jobs, run in this process or through an executor that the caller supplies."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, wait
from typing import TypeVar

from .progress import POLL_SECONDS, Progress, awaited, in_threads, side_by_side

Item = TypeVar("Item")
Result = TypeVar("Result")

#: So many short jobs, each with its points, are with an executor at a time.
MOST_SENT = 32


def run_jobs(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    executor: Executor | None,
    progress: Progress,
    weights: Sequence[float] = (),
) -> list[Result]:
    """The results in order. With an executor, `work` and the items must be picklable."""
    if executor is None or not items:
        return side_by_side(work, items, progress, weights)
    futures = [executor.submit(_unwatched, work, each) for each in items]
    try:
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, POLL_SECONDS, FIRST_EXCEPTION)
            for each in done:
                each.result()
            progress(1 - len(waiting) / len(futures))
        return [each.result() for each in futures]
    finally:
        for each in futures:
            each.cancel()


def stream_jobs(
    work: Callable[[Item], Result], items: Sequence[Item], executor: Executor | None, progress: Progress, step: str
) -> Iterator[Result]:
    """Yield the results of many short jobs in order. Only a few jobs and results are in memory at a time."""
    if executor is None:
        yield from in_threads(work, items, progress, step)
        return
    running: deque[Future[Result]] = deque()
    try:
        for done in range(len(items)):
            for each in items[done + len(running) : done + MOST_SENT]:
                progress(done / len(items), step)
                running.append(executor.submit(work, each))
            result = awaited(running[0], progress)
            running.popleft()
            progress((done + 1) / len(items), step)
            yield result
    finally:
        for future in running:
            future.cancel()


def _unwatched(work: Callable[[Item, Progress], Result], item: Item) -> Result:
    return work(item, Progress())
