import itertools

import numpy as np
import pytest

from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.selection.search import LatticeSearch
from splinedeform.core.splines.grid import Grid
from splinedeform.core.splines.sums import CellSums
from splinedeform.core.splines.surface import SplineSurface


def searched(height, count=20_000, cells=48, criterion="bic", seed=0):
    rng = np.random.default_rng(seed)
    grid, (u, v) = Grid((0, 0), (1, 1), (1, 1)).divided((cells, cells)), rng.uniform(size=(2, count))
    search = LatticeSearch(CellSums.of(grid, u, v, height(u, v) + rng.normal(0, 0.001, count)), CRITERIA[criterion])
    search.explore()
    return search


@pytest.mark.parametrize("lattice", [(4, 4), (5, 7), (9, 5), (11, 15), (7, 27)])
def test_finds_the_lattice_that_made_the_data(lattice):
    bases = Grid((0, 0), (1 / 48, 1 / 48), (48, 48)).bases((lattice[0] - 3, lattice[1] - 3))
    truth = SplineSurface(bases, np.random.default_rng(1).normal(0, 0.05, lattice))
    selection = searched(truth).selection
    assert selection.best.control_points == lattice
    assert not selection.at_limit


@pytest.mark.parametrize("criterion", ["bic", "aic", "aicc"])
def test_walk_comes_near_the_best_of_all_pairs(criterion):
    search = searched(lambda u, v: 0.01 * np.sin(9 * u) * np.cos(4 * v), criterion=criterion)
    found, tried = search.selection.best.score, len(search.selection.candidates)
    best = min(search.score(spans) for spans in itertools.product(range(1, 13), repeat=2))
    assert found <= best + 2
    assert tried < 80


def test_finds_ribs_that_coarse_lattices_cannot_see():
    best = searched(lambda u, v: 0.01 * np.sin(2 * np.pi * 30 * u), count=200_000, cells=264).selection.best
    assert best.control_points[0] > 90
    assert best.control_points[1] <= 5


def test_says_when_the_best_is_at_the_limit():
    assert searched(lambda u, v: np.sin(40 * u) * np.sin(40 * v), cells=24).selection.at_limit


@pytest.mark.parametrize(("wavelength", "share"), [(0.0, 0), (2.3, 1), (3, 1), (6, 1), (4, 0.1), (12, 1)])
def test_leaving_out_the_lattices_that_cannot_win_changes_no_choice(wavelength, share, monkeypatch):
    rng, grid = np.random.default_rng(0), Grid((0, 0), (1, 1), (72, 72))
    u, v = rng.uniform(0, 72, (2, 30_000))
    ribs = np.sin(2 * np.pi * u / (wavelength or 1)) * np.sin(2 * np.pi * v / (wavelength or 1)) * (u < 72 * share)
    sums = CellSums.of(grid, u, v, 20 * np.sin(u / 20) + 30 * ribs + rng.normal(size=30_000))

    def searched():
        search = LatticeSearch(sums, CRITERIA["bic"])
        search.explore()
        return search.selection

    bounded = searched()
    monkeypatch.setattr(CellSums, "between_cells", lambda *_: (1e30, 1))
    whole = searched()
    assert bounded.best == whole.best
    assert share or len(bounded.candidates) < len(whole.candidates)
