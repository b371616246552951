"""Points packed in cells, against the same points kept plainly."""

import numpy as np
import pytest

from splinedeform.core.epochs.cell_points import CellPoints
from splinedeform.core.splines.grid import Grid
from splinedeform.core.splines.solve import least_squares
from splinedeform.core.splines.sums import CellSums

GRID = Grid((-3.0, 2.0), (0.05, 0.05), (240, 120))


def scattered(seed, count):
    rng = np.random.default_rng(seed)
    u, v = rng.uniform([[-3], [2]], [[9], [8]], (2, count))
    return np.array([u, v, 0.3 * np.sin(u) * np.cos(v) + rng.normal(0, 0.002, count)])


def test_a_point_keeps_its_place_to_a_nanometre_in_a_corridor_of_ten_kilometres():
    grid, rng = Grid((0.0, 0.0), (0.02, 0.02), (500_000, 8)), np.random.default_rng(0)
    points = rng.uniform(0, [[10_000], [0.16], [0.01]], (3, 1000))
    np.testing.assert_allclose(CellPoints.of(grid, points).coordinates, points, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_each_copy_of_a_point_is_left_out_and_nothing_else(seed):
    points = scattered(seed, 60_000)
    points = points.round(1) if seed % 2 else points
    points = points[:, np.random.default_rng(seed).integers(60_000, size=90_000)] + 0.0
    marks = CellPoints.of(GRID, points).distinct()
    assert marks.sum() == len(np.unique(points.T, axis=0)) == len(np.unique(points.T[marks], axis=0))


def test_the_sums_by_cell_give_the_fit_and_the_residual_sum_of_the_points():
    points, spans = scattered(0, 300_000), GRID.divided((48, 24))
    packed, weight = CellPoints.of(GRID, points), np.ones(300_000)
    residual = points[2] - 0.3 * np.sin(points[0]) * np.cos(points[1])
    exact, pooled = (
        least_squares(CellSums.total(spans, [each]).normal_equations(spans.bases((24, 12))))
        for each in (CellSums.of(spans, *points), packed.sums(spans, weight, residual))
    )
    assert pooled.residual_sum == pytest.approx(exact.residual_sum, rel=0.005)
    # A cell's mean lies off the surface by its curvature times the square of its side over 24, or 0.06 mm here.
    assert np.abs(pooled.surface.in_cells(spans) - exact.surface.in_cells(spans)).max() < 1e-4
