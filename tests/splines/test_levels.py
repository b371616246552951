import numpy as np
import pytest

from splinedeform.core.splines import levels as module
from splinedeform.core.splines.grid import Grid
from splinedeform.core.splines.levels import SplineLevel, bands, levels_of

GRID = Grid((0, 0), (1, 1), (600, 600))
ONES = np.ones(GRID.shape, dtype=np.float32)
U, V = np.meshgrid(*(np.linspace(-1, 1, each) for each in GRID.shape), indexing="ij")


def test_the_constants_are_what_white_noise_gives():
    noise, levels = np.random.default_rng(0).normal(size=GRID.shape), levels_of(GRID, ONES, ONES > 0)
    (*fitted, left), levels = bands(levels, noise), levels[:-1]
    assert left.var() == pytest.approx(module.LEFT_IN_CELLS, rel=0.03)
    for k in (-1, -2, -3):
        energy = levels[k].energy(fitted[k], fitted[k])[4:-4, 4:-4]
        assert energy.mean() == pytest.approx(module.KNOT_ENERGY, rel=0.1)
        down_to_here = sum(fitted[: len(fitted) + k + 1])
        assert 1 / down_to_here.var() / levels[k].spacing ** 2 == pytest.approx(module.AVERAGED, rel=0.15)


def test_the_levels_reproduce_a_cubic_inside_and_a_plane_beside_a_hole():
    cubic = U**3 - 2 * U * V**2 + V**2
    assert np.abs(SplineLevel(GRID, 12, ONES, ONES > 0).fit(cubic) - cubic)[60:-60, 60:-60].max() < 0.01
    there, plane = np.hypot(U, V) > 0.4, 0.3 + U - 2 * V
    assert np.abs(plane - sum(list(bands(levels_of(GRID, ONES * there, there), plane))[:7]))[there].max() < 0.005
