"""The search for the best lattice of a height field, on per-cell sums alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.progress import Progress
from ..splines.solve import Fit, least_squares
from ..splines.sums import CellSums
from ..splines.surface import SplineSurface, surface_design
from .criteria import Criterion, Evidence, model_weights
from .ranker import Ranker

Spans = tuple[int, int]

#: Above this many control points the search only halves and doubles, and takes half-steps between.
FINE_STEPS_UP_TO = 3000
#: Large lattices differ in score by far more than this loose a solution misses.
RANKING_TOLERANCE = 20.0
#: The best one is iterated until a step adds a ten-thousandth of the noise that its control points have anyway.
FINAL_TOLERANCE = 0.1
#: A spline can take up at most about so many times the relief that the means of the cells show.
UNSEEN_RELIEF = 3.0
#: A periodic cubic needs this many spans for its functions not to meet themselves.
FEWEST_PERIODIC_SPANS = 4


@dataclass(frozen=True)
class Candidate:
    """One lattice that was tried."""

    control_points: tuple[int, int]
    supported: int
    residual_sum: float
    score: float

    def spans(self, periodic: bool) -> tuple[int, int]:
        return spans_of(self.control_points, periodic)


def spans_of(control_points: tuple[int, int], periodic: bool) -> Spans:
    n, m = control_points
    return n - 3, m if periodic else m - 3


@dataclass(frozen=True)
class Selection:
    """The evidence for a lattice. `at_limit` says that the best one is the finest on offer along an axis."""

    criterion: str
    candidates: tuple[Candidate, ...]
    at_limit: bool = False

    @property
    def best(self) -> Candidate:
        return min(self.candidates, key=lambda each: each.score)

    @property
    def weights(self) -> Array:
        return model_weights(np.array([each.score for each in self.candidates]))


@dataclass(frozen=True)
class PointAccess:
    """For criteria that need the points: their (u, v) in chunks, and the noise of one."""

    chunks: Callable[[], Iterable[tuple[Array, Array]]]
    sigma: float


class LatticeSearch:
    """Scores lattices on one set of sums, each once, and remembers the best."""

    def __init__(
        self, sums: CellSums, criterion: Criterion, points: PointAccess | None = None, progress: Progress | None = None
    ) -> None:
        self._sums, self._criterion, self._points = sums, criterion, points
        self._progress = progress or Progress()
        self._ranker: Ranker[Spans, Fit] = Ranker(criterion, self._fitted)

    def score(self, spans: Spans) -> float:
        """Fit the lattice with this many spans along u and v, and return its score."""
        return self._ranker.score(spans)

    def _fitted(self, spans: Spans) -> tuple[Fit, Evidence]:
        fit = self._solved(spans, RANKING_TOLERANCE)
        self._progress(1 - 0.9 ** (len(self._ranker.scores) + 1))
        return fit, self._evidence(fit)

    def _solved(self, spans: Spans, tolerance: float) -> Fit:
        equations, best = self._sums.normal_equations(self._sums.grid.bases(spans)), self._ranker.best_fit
        return least_squares(equations, best.surface if best else None, tolerance, self._progress)

    def _evidence(self, fit: Fit) -> Evidence:
        points = self._points
        if points is None:
            return Evidence(fit.residual_sum, self._sums.count, fit.supported)

        def designs() -> Iterable[sparse.csr_matrix]:
            for u, v in points.chunks():
                self._progress()
                yield surface_design(fit.surface.bases, u, v)

        return Evidence(fit.residual_sum, self._sums.count, fit.supported, designs=designs, sigma=points.sigma)

    def explore(self) -> None:
        """Double a square lattice up to one span a cell, then walk downhill from the best.

        The doubling goes on past a worse score, since a ribbed surface gains nothing until the spans resolve its ribs.
        """
        grid = self._sums.grid
        ladders = _ladder(1, grid.shape[0]), _ladder(FEWEST_PERIODIC_SPANS if grid.periodic else 1, grid.shape[1])

        def nearest(wanted: Iterable[float]) -> Spans:
            u, v = (min(rungs, key=lambda rung: abs(math.log(rung / goal))) for rungs, goal in zip(ladders, wanted))
            return u, v

        self.score((ladders[0][0], ladders[1][0]))
        for halvings in range(math.ceil(math.log2(max(grid.shape))), -1, -1):
            spans = nearest(cells / 2**halvings for cells in grid.shape)
            if self._may_win(spans):
                self.score(spans)
        centre = None
        while centre != self.best_spans:
            centre = self.best_spans
            if centre[0] * centre[1] > FINE_STEPS_UP_TO:
                moves = [(f, g) for factor in (2 / 3, 3 / 2) for f, g in ((factor, 1), (1, factor))]
                neighbours = [nearest((centre[0] * f, centre[1] * g)) for f, g in moves]
            else:
                neighbours = _neighbours(centre, ladders)
            for spans in neighbours:
                if spans[0] * spans[1] < self._most_spans:
                    self.score(spans)

    @cached_property
    def _most_spans(self) -> float:
        """So many leave two points to each span on the sheet, which may fill little of its rectangle."""
        points, cells = self._sums.count, self._sums.grid.size
        filled = np.count_nonzero(self._sums.monomials[:, 0, :, 0]) / (cells * -math.expm1(-points / cells))
        return points / 2 / min(filled, 1)

    def _may_win(self, spans: Spans) -> bool:
        """Whether a lattice could pay for its control points, if it took up all relief that the best one leaves."""
        sums, best, count = self._sums, self._ranker.best_fit, spans[0] * spans[1]
        if count >= self._most_spans or count <= FINE_STEPS_UP_TO or best is None or self._criterion.needs_points:
            return count < self._most_spans
        between, cells = sums.between_cells(best.surface)
        noise = max(best.residual_sum - between, 0) / max(sums.count - cells, 1)
        supported = round(count * cells / sums.grid.size)
        least = best.residual_sum - UNSEEN_RELIEF * max(between - cells * noise, 0) - supported * noise
        hoped = Evidence(max(least, 1e-300), sums.count, supported)
        return self._criterion.score(hoped) < self._ranker.scores[self.best_spans]

    @property
    def best_spans(self) -> Spans:
        return self._ranker.best

    @property
    def selection(self) -> Selection:
        """The scores of all lattices that were tried."""
        finest = any(count == cells for count, cells in zip(self.best_spans, self._sums.grid.shape))
        extra = 0 if self._sums.grid.periodic else 3
        candidates = tuple(
            Candidate((n + 3, m + extra), evidence.control_points, evidence.residual_sum, self._ranker.scores[n, m])
            for (n, m), evidence in sorted(self._ranker.evidence.items())
        )
        return Selection(self._criterion.name, candidates, finest and len(candidates) > 1)

    def surface(self) -> SplineSurface:
        """The best surface, solved more closely than its ranking needed."""
        return self._solved(self.best_spans, FINAL_TOLERANCE).surface


def _ladder(fewest: int, most: int) -> list[int]:
    """Span counts: every one up to 12, then four to each doubling, and the most."""
    coarse = (step * 2**power for power in range(1, most.bit_length()) for step in (7, 8, 10, 12))
    rungs = {*range(1, 13), *coarse}
    return sorted(
        {rung for rung in rungs if fewest <= rung and (rung <= 12 or rung < 0.9 * most) and rung < most} | {most}
    )


def _neighbours(centre: Spans, ladders: tuple[list[int], list[int]]) -> list[Spans]:
    """Lattices a rung away along both axes, and two rungs, half or double along one."""
    near, far = [], []
    for count, rungs in zip(centre, ladders):
        at = rungs.index(count)
        near.append(rungs[max(at - 1, 0) : at + 2])
        far.append([*rungs[max(at - 2, 0) : at + 3], *(each for each in (count // 2, 2 * count) if each in rungs)])
    return [
        *itertools.product(near[0], near[1]),
        *((count, centre[1]) for count in far[0]),
        *((centre[0], count) for count in far[1]),
    ]
