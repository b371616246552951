"""Fitting and comparing the epochs of a series, a few at a time, so that memory does not hold all their surfaces."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap, SplineDeformError
from ..base.executors import run_jobs
from ..base.progress import Progress
from ..deformation.change import Terms
from ..deformation.differencing import change_between
from ..epochs.surface import Surface
from ..history.events import Event, find_events
from ..history.pairs import Pair, Step, heights_of, sheet_pairs
from ..io.saved import save
from ..products.comparison import Comparison, Presentation
from ..summary.limits import closure_findings, displaced_findings
from ..summary.summaries import summarize
from .aligning import Aligning
from .settings import PathLike
from .steps import SurfaceLike, as_path, as_surface, is_surface, limited

#: So many epochs are worked on together.
BATCH = 24
#: A part that the epoch before lacks is compared with the last that showed it, among so many, if it is this share.
LOOK_BACK, GAP = 12, 0.003

#: The earlier and the later surface, their places in the series, and for a gap its cells on each sheet.
Job = tuple[Surface, Surface, int, int, "Mapping[str, Array] | None"]


class Shelf(list[Path]):
    """The file of each epoch's surface. A new one lies in a temporary folder, which goes when this does."""

    def __init__(self, epochs: Sequence[SurfaceLike]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="splinedeform-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        saved = [not isinstance(each, Surface) and is_surface(each) for each in epochs]
        super().__init__(Path(as_path(x)) if saved[k] else folder / f"{k}.npz" for k, x in enumerate(epochs))

    def put(self, at: int, surface: Surface) -> None:
        try:
            save(surface, self[at])
        except OSError as error:
            raise SplineDeformError(
                f"Cannot keep the surfaces in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or point TMPDIR at a larger disk."
            ) from error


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
        """The steps that are `known` with all later ones, and the last surface."""
        steps, todo, held = list(known), range(len(known) + 1, len(self.epochs)), {0: self.first}
        batches = [todo[start : start + BATCH] for start in range(0, len(todo), BATCH)]
        for batch, part in zip(batches, progress.split(*map(len, batches))):
            clouds = [k for k in batch if not is_surface(self.epochs[k])]
            fitting, first, second = part.split(1.5 * len(clouds) + 0.01, len(batch), len(batch))
            held = {k: each for k, each in held.items() if k in (0, batch[0] - 1)} | self._fitted(
                batch, clouds, fitting
            )

            def surface(at: int, held: dict[int, Surface] = held) -> Surface:
                return held.get(at) or limited(as_surface(self.shelf[at]), self.sheets)

            against = self._compared([(self.first, held[k], 0, k, None) for k in batch], first)
            pairs = [*(each.baseline for each in steps), *(pair for pair, _ in against if pair)]
            jobs: list[Job] = [(surface(k - 1), held[k], k - 1, k, None) for k in batch if k > 1]
            jobs += [(surface(j), held[k], j, k, gap) for k in batch for j, gap in self._gaps(pairs, k)]
            found = list(zip(jobs, self._compared(jobs, second)))
            for k, (pair, events) in zip(batch, against):
                own = [result for job, result in found if job[3] == k]
                events = [*events, *(each for _, more in own for each in more)]
                steps.append(Step(pairs[k - 1], own[0][0] if k > 1 else pair, events, held[k].shapes))
        return steps, held[todo[-1]]

    def _fitted(self, batch: Sequence[int], clouds: list[int], progress: Progress) -> dict[int, Surface]:
        surfaces = {k: as_surface(self.epochs[k]) for k in batch if k not in clouds}
        for each in surfaces.values():
            self.aligning.require_placed(each)
        surfaces |= zip(clouds, run_jobs(self.fit, [as_path(self.epochs[k]) for k in clouds], self.executor, progress))
        for k in (each for each in batch if each in clouds or isinstance(self.epochs[each], Surface)):
            self.shelf.put(k, surfaces[k])
        progress(1)
        return {k: limited(each, self.sheets) for k, each in surfaces.items()}

    def _compared(self, jobs: list[Job], progress: Progress) -> list[tuple[Pair | None, list[Event]]]:
        found = run_jobs(partial(_compared, self.terms, self.presentation), jobs, self.executor, progress)
        progress(1)
        return found

    def _gaps(self, pairs: Sequence[Pair], at: int) -> Iterator[tuple[int, dict[str, Array]]]:
        """The epochs that were the last to show a part that fog or a vehicle has since hidden, with those parts."""

        def shown(k: int) -> dict[str, Array]:
            if not k:
                return {name: each.cells.covered for name, each in self.first.sheets.items()}
            return {name: each.heights.shown for name, each in pairs[k - 1].sheets.items() if each.heights}

        unseen, frames = shown(at), self.first.site.sheets
        least = GAP * sum(np.count_nonzero(each) * frames[name].cell ** 2 for name, each in unseen.items())
        for k in range(at - 1, max(at - 1 - LOOK_BACK, -1), -1):
            gap = {name: unseen[name] & each for name, each in shown(k).items() if name in unseen}
            unseen = unseen | {name: unseen[name] & ~each for name, each in gap.items()}
            inner = (
                np.count_nonzero(x & ~frames[name].grid.rim(x)) * frames[name].cell ** 2 for name, x in gap.items()
            )
            if k < at - 1 and sum(inner) > least:
                yield k, gap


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
    summary = summarize(result) | {"findings": [*closure_findings(result), *displaced_findings(result)]}
    events = find_events(change, start, end) if end == start + 1 else []
    return Pair(sheets, change.ceilings, summary, account, change.datum), events
