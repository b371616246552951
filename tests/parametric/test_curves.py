"""Curves against SciPy, dense least squares and known shapes."""

import numpy as np
import pytest
from scipy import linalg
from scipy.interpolate import make_lsq_spline

from splinedeform import SplineDeformError, fit_curve, whiten
from splinedeform.core.parametric.curves import chord_lengths
from splinedeform.core.parametric.knots import piegl_tiller

X = np.linspace(0, 1, 40)
ARC = np.column_stack([np.cos(4 * X**1.5), np.sin(4 * X**1.5)])


@pytest.mark.parametrize("degree", range(1, 6))
@pytest.mark.parametrize("knots", ["uniform", "piegl-tiller"])
@pytest.mark.parametrize("shape", [(), (1,), (4,)])
def test_fit_and_derivative_match_scipy(degree, knots, shape):
    rng = np.random.default_rng(degree)
    stations, points = np.sort(rng.uniform(100, 130, 300)), rng.normal(size=(300, *shape))
    curve = fit_curve(points, 11, parameters=stations, degree=degree, knots=knots)
    reference, at = make_lsq_spline(stations, points, curve.basis.knots, degree), rng.uniform(101, 129, (5, 2))
    np.testing.assert_allclose(curve(at), reference(at), atol=1e-9)
    np.testing.assert_allclose(curve(at, 1), reference(at, 1), atol=1e-9)
    assert curve.residual_sum == pytest.approx(np.sum((points - reference(stations)) ** 2))
    assert curve(110.0).shape == shape
    assert curve.supported == 11


def test_chord_lengths_follow_the_polygon():
    np.testing.assert_allclose(chord_lengths(np.array([[0, 0], [3, 4], [3, 4], [3, 19]])), [0, 0.25, 0.25, 1])


def test_piegl_tiller_knots_follow_the_formula():
    # Ten points in three spans: 10 / 3 = 3 + 1 / 3 and 20 / 3 = 6 + 2 / 3.
    np.testing.assert_allclose(piegl_tiller(np.arange(10.0)[::-1] ** 2, (0, 81), 3), [0, 17 / 3, 97 / 3, 81])


def test_repeated_parameters_make_no_repeated_knots():
    stations = np.concatenate([np.zeros(200), X])
    curve = fit_curve(stations**2, 9, parameters=stations, knots="piegl-tiller")
    assert np.diff(curve.basis.breaks).min() > 0
    np.testing.assert_allclose(curve(X), X**2, atol=1e-9)


def test_many_points_at_few_stations_give_their_means():
    stations = np.repeat([0.0, 1, 2, 3, 4], 1000)
    curve = fit_curve(np.sin(stations), 7, parameters=stations)
    np.testing.assert_allclose(curve(stations), np.sin(stations), atol=1e-6)
    assert np.abs(curve(np.linspace(0, 4, 50))).max() < 1.1


@pytest.mark.parametrize("seed", range(5))
def test_corrections_never_raise_the_residual_sum(seed):
    points = ARC + np.random.default_rng(seed).normal(0, 0.03, ARC.shape)
    sums = [fit_curve(points, 6, corrections=count).residual_sum for count in range(6)]
    assert np.all(np.diff(sums) <= 0)
    assert sums[-1] < 0.9 * sums[0]


def test_corrections_leave_residuals_normal_to_the_curve():
    points = ARC + np.random.default_rng(0).normal(0, 0.01, ARC.shape)
    curve = fit_curve(points, 7, corrections=30)
    tangents = curve(curve.parameters, 1)
    along = np.sum((points - curve(curve.parameters)) * tangents, axis=1) / np.linalg.norm(tangents, axis=1)
    assert np.abs(along[1:-1]).max() < 1e-3
    np.testing.assert_allclose(np.linalg.norm(curve(X), axis=1), 1, atol=0.02)


def test_map_coordinates_cost_no_digits():
    site = np.array([431_000.0, 5_712_000.0])
    np.testing.assert_allclose(fit_curve(ARC + site, 8)(X) - site, fit_curve(ARC, 8)(X), atol=1e-7)


@pytest.mark.parametrize("degree", range(1, 6))
def test_a_gap_is_bridged_and_its_control_points_do_not_count(degree):
    rng = np.random.default_rng(3)
    stations = rng.uniform(0, 100, 5000)
    stations = stations[np.abs(stations - 50) > 15]
    curve = fit_curve(0.01 * stations + rng.normal(0, 0.001, len(stations)), 60, parameters=stations, degree=degree)
    np.testing.assert_allclose(curve(stations), 0.01 * stations, atol=0.002)
    assert curve(50) == pytest.approx(0.5, abs=0.2)  # noise in the slope at the edges carries into the gap
    assert 42 <= curve.supported <= 49


def test_correlated_fits_are_generalised_least_squares():
    points, covariance = np.random.default_rng(1).normal(size=(40, 2)), linalg.toeplitz(0.7 ** np.arange(40))
    design, precision = fit_curve(points, 8, parameters=X).design().toarray(), np.linalg.inv(covariance)
    expected = np.linalg.solve(design.T @ precision @ design, design.T @ precision @ points)
    residuals = points - design @ expected
    for noise in ({"correlation": 0.7}, {"covariance": covariance}):
        curve = fit_curve(points, 8, parameters=X, **noise)
        np.testing.assert_allclose(curve.control_points, expected, atol=1e-9)
        assert curve.residual_sum == pytest.approx(np.trace(residuals.T @ precision @ residuals))
        assert curve.whitening.log_determinant == pytest.approx(np.linalg.slogdet(covariance)[1])


def test_variances_whiten_like_a_diagonal_covariance():
    np.testing.assert_allclose(whiten(ARC, covariance=1 + X), whiten(ARC, covariance=np.diag(1 + X)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": []}, "empty"),
        ({"points": [[1, 2], [3]]}, "array of numbers"),
        ({"points": np.where(ARC > 0.9, np.nan, ARC)}, "NaN"),
        ({"points": X}, "need `parameters`"),
        ({"points": np.ones((9, 2))}, "same place"),
        ({"points": X, "parameters": X, "corrections": 2}, "at least 2 coordinates"),
        ({"parameters": X[1:]}, "40 points, but 39"),
        ({"parameters": 0 * X}, "same parameter"),
        ({"control_points": 3}, "at least 4 control points"),
        ({"control_points": 41}, "as many points"),
        ({"control_points": 5.5}, "whole number"),
        ({"degree": 6}, "from 1 to 5"),
        ({"knots": "even"}, "uniform, piegl-tiller"),
        ({"corrections": -1}, "at least 0"),
        ({"correlation": 1}, "between -1 and 1"),
        ({"correlation": 0.5, "covariance": 1 + X}, "not both"),
        ({"covariance": X}, "positive"),
        ({"covariance": np.eye(3)}, "has shape"),
        ({"covariance": np.tri(40)}, "symmetric"),
        ({"covariance": np.ones((40, 40))}, "positive definite"),
    ],
)
def test_bad_input_is_explained(changes, message):
    with pytest.raises(SplineDeformError, match=message):
        fit_curve(**{"points": ARC, "control_points": 6, **changes})
