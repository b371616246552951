"""The B score against its literal definition, and as a criterion for clouds."""

import math

import numpy as np
import pytest
import simulated

import splinedeform
from splinedeform import SplineDeformError, b_score, select_curve
from splinedeform.core.selection.bhattacharyya import overlap_penalty
from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.surface import surface_design


def literal_score(design, residuals):
    """Thacker's steps one by one, with n x n matrices, for noise of 1."""
    normal = design.T @ design
    covariance = np.mean([np.linalg.inv(normal - np.outer(row, row)) for row in design], axis=0)
    variances, axes = np.linalg.eigh(design @ covariance @ design.T + np.eye(len(design)))
    turned = axes.T @ residuals
    return np.sum(turned**2 / (4 * (1 + variances)) + np.log((1 + variances) / (2 * np.sqrt(variances))) / 2)


def residuals_of(design, values):
    return values - design @ np.linalg.lstsq(design, values, rcond=None)[0]


def lattice(spans, degree=3, periodic=False):
    return Basis.on(np.linspace(0, 1, spans[0] + 1), degree), Basis.on(
        np.linspace(0, 1, spans[1] + 1), degree, periodic=periodic
    )


def test_the_polynomial_vector():
    x = np.linspace(-1, 1, 10)
    y = 2 - x + x**2 - x**3 + [0.05, -0.08, 0.02, 0.11, -0.04, -0.07, 0.09, -0.01, 0.06, -0.10]
    scores = [b_score(np.vander(x, k), residuals_of(np.vander(x, k), y), 0.08) for k in range(3, 10)]
    np.testing.assert_allclose(scores, [9.88760, 0.99181, 1.08664, 1.13787, 1.72393, 3.05220, 5.43757], atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("periodic", [False, True])
def test_the_banded_form_equals_the_literal_one(degree, periodic):
    rng = np.random.default_rng(degree)
    u, v = rng.random((2, 400))
    u[:20], v[10:30] = 0, 0.5  # on knots, where some functions are exactly 0
    design = surface_design(lattice((2, 14), degree, periodic), u, v)
    residuals = residuals_of(design.toarray(), rng.normal(size=400))
    assert b_score(design, 3 * residuals, 3) == pytest.approx(literal_score(design.toarray(), residuals), rel=1e-9)


@pytest.mark.parametrize("noise", [{}, {"correlation": 0.6}, {"covariance": np.eye(60) + 0.1}])
def test_the_criterion_is_eight_times_the_literal_score_of_all_coordinates(noise):
    x, points = np.linspace(0, 1, 60), np.random.default_rng(0).normal(size=(60, 2))
    ranking = select_curve(points, [9], criterion="bfit", parameters=x, sigma=1, **noise)
    residuals = splinedeform.whiten(points - ranking.best(x), **noise)
    expected = sum(literal_score(ranking.best.design().toarray(), each) for each in residuals.T)
    assert ranking.scores[0] == pytest.approx(8 * expected)


def test_chunks_add_up_and_a_parameter_costs_its_limit():
    u, v = np.random.default_rng(1).random((2, 30_000))
    design = surface_design(lattice((4, 5)), u, v)
    whole = overlap_penalty(lambda: [design])
    assert overlap_penalty(lambda: [design[:7], design[7:7], design[7:]]) == pytest.approx(whole)
    assert 8 * whole / design.shape[1] == pytest.approx(4 * math.log(3 / 8**0.5), rel=1e-3)


def test_empty_and_repeated_columns_cost_nothing():
    design, nothing = np.random.default_rng(2).normal(size=(30, 4)), np.zeros(30)
    padded = np.column_stack([design, nothing, design[:, 0]])
    assert b_score(padded, nothing, 1) == pytest.approx(b_score(design, nothing, 1), abs=1e-4)


def test_a_point_that_no_other_predicts_rules_the_fit_out():
    assert b_score([[1, 0], [1, 0], [1, 1]], np.zeros(3), 1) == math.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((3, 1)), np.ones(4), 1), "3 rows"),
        ((np.ones((3, 1)), np.ones(3), 0), "sigma"),
        ((np.zeros((3, 1)), np.ones(3), 1), "not all zero"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(SplineDeformError, match=message):
        b_score(*arguments)


@pytest.mark.parametrize("periodic", [False, True])
def test_holes_and_a_ragged_outline_rule_no_lattice_out(periodic):
    u, v = np.random.default_rng(3).random((2, 6000))
    seen = (u > 0.3 * np.sin(9 * v) ** 2) & (np.hypot(u - 0.7, v - 0.9) > 0.2)
    for spans in ((6, 6), (12, 30), (24, 24)):
        design = surface_design(lattice(spans, periodic=periodic), u[seen], v[seen])
        reached = len(np.unique(design.indices))
        assert 0.15 < 8 * overlap_penalty(lambda design=design: [design], reached - 1) / reached < 0.25


def test_clouds_are_fitted_and_compared_with_it(tmp_path):
    files = simulated.WALL.write_pair(tmp_path, 3000)
    by_b, by_bic = (splinedeform.fit(files[0], criterion=name).selection for name in ("bfit", "bic"))
    assert np.isfinite([each.score for each in by_b.candidates]).all()
    assert by_b.best.supported > by_bic.best.supported
    result = splinedeform.compare(*files, criterion="bfit", viewpoint=simulated.WALL.viewpoint)
    assert np.abs(simulated.WALL.errors(result)[1]).mean() < 0.001
