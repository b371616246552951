"""Gating against its definition, and against the truth that it should recover."""

import numpy as np
import pytest

from splinedeform import (
    SplineDeformError,
    fit_curve,
    fit_parametric_surface,
    gate_eigenvectors,
    gate_ordered,
    gate_spline,
)

X = np.linspace(-1, 1, 10)
CUBIC = 2 - X + X**2 - X**3
DESIGN = np.vander(X, 8, increasing=True)


@pytest.mark.parametrize("seed", range(5))
def test_eigenvector_gating_follows_the_definition(seed):
    values = CUBIC + np.random.default_rng(seed).normal(0, 0.08, 10)
    strengths, axes = np.linalg.eigh(DESIGN.T @ DESIGN / 0.08**2)
    turned = axes.T @ np.linalg.lstsq(DESIGN, values, rcond=None)[0]
    kept = strengths * turned**2 > 4
    variances = np.where(kept, 1 / strengths, strengths * turned**4 / 16)
    gated = gate_eigenvectors(DESIGN, values, 0.08)
    np.testing.assert_array_equal(gated.kept, kept[::-1])
    np.testing.assert_allclose(gated.coefficients, axes @ (kept * turned), atol=1e-8)
    np.testing.assert_allclose(gated.covariance, axes * variances @ axes.T, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_ordered_gating_gives_the_fit_of_the_true_order(seed):
    values = CUBIC + np.random.default_rng(seed).uniform(-0.08, 0.08, 10)
    gated, cubic = gate_ordered(DESIGN, values, 0.08), DESIGN[:, :4]
    np.testing.assert_allclose(gated.coefficients, [*np.polyfit(X, values, 3)[::-1], 0, 0, 0, 0], atol=1e-9)
    np.testing.assert_allclose(gated.covariance[:4, :4], 0.08**2 * np.linalg.inv(cubic.T @ cubic), atol=1e-9)


def test_gating_rescues_an_oversized_net_with_a_hole_whatever_the_datum():
    rng = np.random.default_rng(0)
    parameters = rng.random((3000, 2))
    parameters = parameters[np.abs(parameters - 0.7).max(axis=1) > 0.17]
    truth = 0.02 * np.exp(-np.sum((parameters - 0.4) ** 2, axis=1) / 0.1)
    heights, datum = truth + rng.normal(0, 0.001, len(truth)), 100 + parameters @ [3, -2]
    fit, lifted = (fit_parametric_surface(heights + each, (18, 18), parameters=parameters) for each in (0, datum))
    gated = gate_spline(fit, 0.001)
    values = gated(*parameters.T)
    assert np.std(values - truth) < 0.7 * np.std(fit(*parameters.T) - truth)
    assert gated.supported < 60
    assert gated.residual_sum == pytest.approx(np.sum((heights - values) ** 2), rel=0.01)  # exact only without ties
    np.testing.assert_allclose(gate_spline(lifted, 0.001)(*parameters.T) - datum, values, atol=1e-7)


def test_a_noisy_line_is_gated_to_its_regression_line():
    x = np.linspace(0, 1, 200)
    values = 1e-4 * x + np.random.default_rng(1).normal(0, 0.01, 200)
    gated = gate_spline(fit_curve(values, 20, parameters=x), 0.01, threshold=16)
    assert gated.supported == 2
    assert gated.residual_sum == pytest.approx(np.sum((values - gated(x)) ** 2))
    np.testing.assert_allclose(gated(x), np.polyval(np.polyfit(x, values, 1), x), atol=1e-9)


def test_gating_a_curve_does_not_depend_on_the_axes():
    x, turn = np.linspace(0, 1, 200), np.array([[0.6, 0.8], [-0.8, 0.6]])
    points = np.column_stack([x, np.sin(5 * x)]) + np.random.default_rng(2).normal(0, 0.02, (200, 2))
    plain, turned = (gate_spline(fit_curve(each, 30, parameters=x), 0.02) for each in (points, points @ turn))
    assert 2 < plain.supported < 15
    np.testing.assert_allclose(turned(x), plain(x) @ turn, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gate_ordered(np.vander(X, 11), CUBIC, 1), "Offer fewer"),
        (lambda: gate_ordered(DESIGN, CUBIC[1:], 1), "9 values"),
        (lambda: gate_eigenvectors(DESIGN, CUBIC, 1, threshold=0), "threshold"),
        (lambda: gate_spline(DESIGN, 1), "fitted curve"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(SplineDeformError, match=message):
        call()
