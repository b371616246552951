"""Points packed in cells, against the same points kept plainly."""

import numpy as np
import pytest

from splinedeform.core.epochs.cell_points import CellPoints
from splinedeform.core.splines.grid import Grid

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
