"""Fitting and comparing the epochs of a series, a few at a time, so that memory does not hold all their surfaces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Optional

import numpy as np

from ..accounting.account import Account
from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.executors import run_jobs
from ..base.progress import Progress
from ..deformation.change import Terms
from ..deformation.differencing import change_between
from ..epochs.surface import Surface
from ..history.events import Event, find_events
from ..history.pairs import Pair, Step, heights_of, sheet_pairs
from ..products.comparison import Comparison, Presentation
from ..summary.comparison import pair_summary
from .aligning import Aligning
from .kinds import PathLike
from .shelf import Shelf
from .sources import SurfaceLike, as_path, as_surface, is_surface, limited

#: So many epochs are worked on together.
BATCH = 24
#: A part that the epoch before lacks is compared with the last that showed it, among so many, if it is this share.
LOOK_BACK, GAP = 12, 0.003

#: Marks some cells of each sheet.
Cells = dict[str, Array]
#: The earlier and the later surface, their places in the series, and for a gap its cells on each sheet.
Job = tuple[Surface, Surface, int, int, Optional[Cells]]


@dataclass(frozen=True, eq=False)
class Following:
    """How to go from the `first` surface through the other `epochs`. `fit` takes a cloud to its surface."""

    epochs: Sequence[SurfaceLike]
    shelf: Shelf
    first: Surface
    fit: Callable[[PathLike, Progress], Surface]
    aligning: Aligning
    sheets: list[str] | None
    terms: Terms
    presentation: Presentation
    executor: Executor | None

    def __call__(self, known: Sequence[Step], progress: Progress) -> tuple[list[Step], Surface]:
        """The steps that are `known` with all later ones, and the last surface.

        The new steps wait on the shelf. Among the short-lived arrays of the work, they would take twice their size.
        """
        todo, held, live = range(len(known) + 1, len(self.epochs)), {0: self.first}, []
        shown = {0: {name: each.cells.covered for name, each in self.first.sheets.items()}}
        shown |= {k: _shown(each.baseline) for k, each in enumerate(known, 1)}
        batches = [todo[start : start + BATCH] for start in range(0, len(todo), BATCH)]
        for batch, part in zip(batches, progress.split(*map(len, batches))):
            clouds = [k for k in batch if not is_surface(self.epochs[k])]
            fitting, comparing = part.split(1.5 * len(clouds) + 0.01, 2 * len(batch))
            held = {k: held[k] for k in (0, batch[0] - 1) if k in held}
            held |= self._fitted(batch, clouds, fitting)
            for k, step in zip(batch, self._steps(batch, held, shown, comparing)):
                self.shelf.put_step(k, step)
                live.append((step.baseline.account if k == todo[-1] else Account(), step.baseline.datum))
        steps = [self.shelf.step(k) for k in todo]
        steps = [replace(x, baseline=replace(x.baseline, account=y, datum=z)) for x, (y, z) in zip(steps, live)]
        return [*known, *steps], held[todo[-1]]

    def _steps(
        self, batch: Sequence[int], held: Mapping[int, Surface], shown: dict[int, Cells], progress: Progress
    ) -> Iterator[Step]:
        """Adds the cells that each epoch shows to `shown`."""

        def surface(at: int) -> Surface:
            return held.get(at) or limited(as_surface(self.shelf.surfaces[at]), self.sheets)

        first, second = progress.split(1, 1)
        against = self._compared([(self.first, held[k], 0, k, None) for k in batch], first)
        pairs = [pair for pair, _ in against if pair]
        shown.update(zip(batch, map(_shown, pairs)))
        jobs: list[Job] = [(surface(k - 1), held[k], k - 1, k, None) for k in batch if k > 1]
        jobs += [(surface(j), held[k], j, k, gap) for k in batch for j, gap in self._gaps(shown, k)]
        found = list(zip(jobs, self._compared(jobs, second)))
        for k, pair, (_, events) in zip(batch, pairs, against):
            own = [result for job, result in found if job[3] == k]
            events = [*events, *(each for _, more in own for each in more)]
            yield Step(pair, own[0][0] if k > 1 else pair, events, held[k].shapes)

    def _fitted(self, batch: Sequence[int], clouds: list[int], progress: Progress) -> dict[int, Surface]:
        surfaces = {k: as_surface(self.epochs[k]) for k in batch if k not in clouds}
        for each in surfaces.values():
            self.aligning.require_placed(each)
        surfaces |= zip(clouds, run_jobs(self.fit, [as_path(self.epochs[k]) for k in clouds], self.executor, progress))
        for k, each in surfaces.items():
            self.shelf.put(k, each)
        progress(1)
        return {k: limited(each, self.sheets) for k, each in surfaces.items()}

    def _compared(self, jobs: list[Job], progress: Progress) -> list[tuple[Pair | None, list[Event]]]:
        found = run_jobs(partial(_compared, self.terms, self.presentation), jobs, self.executor, progress)
        progress(1)
        return found

    def _gaps(self, shown: Mapping[int, Cells], at: int) -> Iterator[tuple[int, Cells]]:
        """The epochs that were the last to show a part that fog or a vehicle has since hidden, with those parts."""
        unseen, frames = shown[at], self.first.site.sheets
        least = GAP * sum(np.count_nonzero(each) * frames[name].cell ** 2 for name, each in unseen.items())
        for k in range(at - 1, max(at - 1 - LOOK_BACK, -1), -1):
            gap = {name: unseen[name] & each for name, each in shown[k].items() if name in unseen}
            unseen = unseen | {name: unseen[name] & ~each for name, each in gap.items()}
            inner = (
                np.count_nonzero(x & ~frames[name].grid.rim(x)) * frames[name].cell ** 2 for name, x in gap.items()
            )
            if k < at - 1 and sum(inner) > least:
                yield k, gap


def _shown(pair: Pair) -> Cells:
    return {name: each.heights.shown for name, each in pair.sheets.items() if each.heights}


def _compared(
    terms: Terms, presentation: Presentation, job: Job, progress: Progress
) -> tuple[Pair | None, list[Event]]:
    """Two later epochs may each have seen another part of the baseline, and then have no pair."""
    earlier, later, start, end, gap = job
    try:
        change, account = change_between(earlier, later, terms, progress)
    except NoOverlap:
        if not start and gap is None:
            raise
        progress(1)
        return None, []
    if gap is not None:
        return None, find_events(change, start, end, gap)
    result = Comparison(earlier, later, change, account, presentation)
    sheets = sheet_pairs(change, result.zones, None if start else heights_of(change, account, earlier, terms))
    summary = pair_summary(result, against_baseline=not start)
    events = find_events(change, start, end) if end == start + 1 else []
    return Pair(sheets, change.ceilings, summary, account, change.datum), events
