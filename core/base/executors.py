"""Independent jobs, run in this process or through an executor that the caller supplies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from typing import TypeVar

from .progress import Progress, side_by_side

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_jobs(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], executor: Executor | None, progress: Progress
) -> list[Result]:
    """The results in order. With an executor, `work` and the items must be picklable."""
    if executor is None or not items:
        return side_by_side(work, items, progress)
    futures = [executor.submit(_unwatched, work, each) for each in items]
    try:
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, 0.2, FIRST_EXCEPTION)
            for each in done:
                each.result()
            progress(1 - len(waiting) / len(futures))
        return [each.result() for each in futures]
    finally:
        for each in futures:
            each.cancel()


def _unwatched(work: Callable[[Item, Progress], Result], item: Item) -> Result:
    return work(item, Progress())
