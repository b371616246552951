"""Progress, cancelling and the threads that share the work."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import numpy as np

from .arrays import Array
from .errors import Cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Takes the share done (0 to 1) and the name of the current step. It raises `Cancelled` to stop.
Callback = Callable[[float, str], None]

#: More threads than this add memory and little speed, since numpy's small steps hold the GIL.
MOST_THREADS = 8
#: While it waits for other work, a thread gives a chance to cancel this often.
POLL_SECONDS = 0.2


class Progress:
    """One part of a job. Parts may advance in any order and from any thread."""

    def __init__(self, callback: Callback | None = None) -> None:
        self._callback = callback
        self._done = 0.0
        self._step = ""
        self._lock = threading.Lock()

    def __call__(self, done: float = 0.0, step: str = "") -> None:
        """Report that at least `done` of this part is finished, and give a chance to cancel."""
        self._advance(max(0.0, min(done, 1.0) - self._done), step)

    def _advance(self, amount: float, step: str) -> None:
        with self._lock:
            self._done = min(1.0, self._done + amount)
            self._step = step or self._step
            if self._callback:
                self._callback(self._done, self._step)

    @property
    def polling(self) -> Progress:
        """For work that is no share of this part, but must give chances to cancel."""
        return Progress(lambda *_: self())

    def split(self, *weights: float) -> list[Progress]:
        """Divide this part in proportion to `weights`."""
        return [self._part(weight / sum(weights)) for weight in weights]

    def _part(self, share: float) -> Progress:
        passed_on = 0.0

        def pass_on(done: float, step: str) -> None:
            nonlocal passed_on
            amount, passed_on = share * (done - passed_on), done
            self._advance(amount, step)

        return Progress(pass_on)


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress | None = None,
    step: str = "",
    unread: int = 2,
) -> Iterator[Result]:
    """Yield `work(item)` in order, with only so many `unread` results a thread in memory."""
    if len(items) == 1:  # a site has hundreds of small sheets, and starting a thread costs more than their work
        result = work(items[0])
        if progress:
            progress(1, step)
        yield result
        return
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    lead = unread * threads
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        running.extend(pool.submit(work, item) for item in items[:lead])
        try:
            for index in range(len(items)):
                result = awaited(running.popleft(), progress or Progress())
                if progress:
                    progress((index + 1) / len(items), step)
                if index + lead < len(items):
                    running.append(pool.submit(work, items[index + lead]))
                yield result
        finally:
            for each in running:
                each.cancel()


def awaited(future: Future[Result], progress: Progress) -> Result:
    """The result of a job, with chances to cancel while it runs."""
    while not wait([future], POLL_SECONDS).done:
        progress()
    return future.result()


def side_by_side(
    work: Callable[[Item, Progress], Result], items: Sequence[Item], progress: Progress, weights: Sequence[float] = ()
) -> list[Result]:
    """Long jobs in threads, each with its part of the progress. Once one fails, the others stop too."""
    failures: list[Exception] = []

    def guarded(job: tuple[Item, Progress]) -> Result:
        def report(done: float, step: str) -> None:
            if failures:
                raise failures[0]
            job[1](done, step)

        if failures:
            raise failures[0]
        try:
            return work(job[0], Progress(report))
        except Exception as error:
            failures.append(error)
            raise

    jobs = list(zip(items, progress.split(*weights or [1] * len(items))))
    return list(in_threads(guarded, jobs, unread=len(jobs)))


def in_batches(
    work: Callable[[slice], Sequence[Array]], total: int, batch: int, progress: Progress | None = None
) -> list[Array]:
    """The arrays that `work` gives for each slice of `total` rows, joined. Small batches stay in the cache."""
    batches = [slice(start, start + batch) for start in range(0, max(total, 1), batch)]
    return [np.concatenate(each) for each in zip(*in_threads(work, batches, progress))]


def together(*steps: Callable[[], Result], worthwhile: bool = True) -> list[Result]:
    """The results of a few short, independent steps, which run in threads if that is `worthwhile`."""
    return list(in_threads(lambda step: step(), steps, unread=len(steps))) if worthwhile else [x() for x in steps]


def ahead(items: Iterator[Item], worthwhile: bool = True) -> Iterator[Item]:
    """The same items. If that is `worthwhile`, another thread makes each while the one before is in use."""
    if not worthwhile:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, islice(items, 1))
        while made := coming.result():
            coming = pool.submit(list, islice(items, 1))
            yield from made


@contextmanager
def in_background(work: Callable[[Progress], Result], progress: Progress) -> Iterator[Callable[[], Result]]:
    """Start work that may turn out not to be needed. Gives a function that waits for its result or raises its error.

    Work that is still running at the end of the block is cancelled.
    """
    dropped = threading.Event()

    def report(*_: object) -> None:
        if dropped.is_set():
            raise Cancelled

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, Progress(report))
        try:
            yield lambda: awaited(future, progress)
        finally:
            dropped.set()
