"""Time the 64 lattices from 4 x 4 to 11 x 11 on a million points, beside a loop over SciPy's LSQBivariateSpline."""

import itertools
import sys
import time

import numpy as np
from common import verdict
from scipy.interpolate import LSQBivariateSpline

from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.selection.search import LatticeSearch
from splinedeform.core.splines.grid import Grid
from splinedeform.core.splines.sums import CellSums

POINTS, TARGET = 1_000_000, 50


def main() -> int:
    rng = np.random.default_rng(0)
    u, v = rng.uniform(size=(2, POINTS))
    height = 0.05 * np.sin(5 * u) * np.cos(7 * v) + rng.normal(0, 0.002, POINTS)
    grid = Grid((0, 0), (1, 1), (1, 1)).divided((120, 120))
    lattices = list(itertools.product(range(1, 9), repeat=2))

    start = time.perf_counter()
    search = LatticeSearch(CellSums.of(grid, u, v, height), CRITERIA["bic"])
    for spans in lattices:
        search.score(spans)
    ours = time.perf_counter() - start

    start = time.perf_counter()
    knots = ([each.breaks[1:-1] for each in grid.bases(spans)] for spans in lattices)
    residuals = [LSQBivariateSpline(u, v, height, *each, bbox=[0, 1, 0, 1]).get_residual() for each in knots]
    theirs = time.perf_counter() - start

    difference = np.abs(np.array([each.residual_sum for each in search.selection.candidates]) / residuals - 1).max()
    print(f"per-cell sums {ours:.2f} s, SciPy {theirs:.1f} s: {theirs / ours:.0f} times faster (target {TARGET})")
    print(f"largest relative difference of the residual sums: {difference:.0e}")
    return verdict({"speed": theirs / ours >= TARGET, "agreement": difference <= 1e-8})


if __name__ == "__main__":
    sys.exit(main())
