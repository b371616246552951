"""The fit of a rigid motion on squares, against dense least squares and against simulation."""

import numpy as np
import pytest

from splinedeform.core.cells.observations import Observations, step_variance
from splinedeform.core.registration.squares import Squares
from splinedeform.core.splines.grid import Grid

GRID, NOISE = Grid((0, 0), (0.1, 0.1), (120, 90)), 0.002
X, Y = np.meshgrid(*(GRID.centres(k) - GRID.extent[k] / 2 for k in (0, 1)), indexing="ij")
MOTION = np.array([3, -2, 1, 2, -1, 1.5]) * 1e-3


def responses(slope):
    normal = np.stack([slope * np.sin(9 * X), slope * np.cos(7 * Y), 1 + 0 * X], axis=2)
    return np.concatenate([normal, np.cross(np.stack([X, Y, 0 * X], axis=2), normal) / 4], axis=2)


def fitted(terms, value, misfit=0.0, prior=0.01):
    weight = np.full(GRID.shape, NOISE**-2)
    squares = Squares.of({"sheet": Observations(GRID, value, weight, weight > 0, 0 * X, NOISE)}, {"sheet": terms})
    return squares.fit(np.ones(len(squares), dtype=bool), misfit, prior)


def test_the_fit_equals_dense_least_squares_on_the_cells():
    terms = responses(0.3)
    value = terms @ MOTION + np.random.default_rng(0).normal(0, NOISE, GRID.shape)
    design, motion = terms.reshape(-1, 6), fitted(terms, value, prior=1)
    np.testing.assert_allclose(motion.amounts, np.linalg.lstsq(design, value.ravel(), rcond=None)[0], atol=1e-8)
    np.testing.assert_allclose(np.diag(motion.covariance), NOISE**2 * np.diag(np.linalg.inv(design.T @ design)), 0.25)


def test_a_direction_that_nothing_shows_keeps_its_prior():
    motion = fitted(responses(0), responses(0) @ MOTION)
    np.testing.assert_allclose(motion.amounts, MOTION * [0, 0, 1, 1, 1, 0], atol=1e-7)
    assert np.sqrt(np.diag(motion.covariance))[[0, 1, 5]] == pytest.approx([0.01] * 3)


def test_the_prior_gives_way_to_a_motion_that_is_clearly_larger():
    motion = fitted(responses(0), np.full(GRID.shape, 0.5), misfit=0.01, prior=0.002)
    assert motion.amounts[2] == pytest.approx(0.5, abs=1e-4)


def test_the_covariance_holds_under_a_smooth_misfit():
    rng, terms, scores = np.random.default_rng(1), responses(0), []
    for _ in range(40):
        waves = rng.normal(0, 1.2, (2, 20))
        misfit = np.sin(np.stack([X, Y], axis=2) @ waves + rng.uniform(0, 7, 20)).sum(axis=2) / np.sqrt(10)
        motion = fitted(terms, 0.001 * misfit + rng.normal(0, NOISE, GRID.shape), misfit=0.001)
        scores.append(motion.amounts[2:5] / np.sqrt(np.diag(motion.covariance)[2:5]))
    assert np.std(scores) == pytest.approx(1, abs=0.3)


def test_the_false_slopes_beside_a_steep_step_fix_no_shift():
    terms, weight = responses(0), np.full(GRID.shape, NOISE**-2)
    terms[..., 0] = (np.abs(X) < 0.2) * 0.8
    observed = Observations(GRID, 0 * X, weight, weight > 0, 0 * X, NOISE, step_variance(1.0 * (X > 0), GRID))
    squares = Squares.of({"sheet": observed}, {"sheet": terms})
    motion = squares.fit(np.ones(len(squares), dtype=bool), 0, 0.002)
    assert np.sqrt(motion.covariance[0, 0]) == pytest.approx(0.002)
