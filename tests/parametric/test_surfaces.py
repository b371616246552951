"""Parametric surfaces against dense least squares and known shapes."""

import numpy as np
import pytest
from scipy.interpolate import BSpline

from splinedeform import SplineDeformError, fit_curve, fit_parametric_surface
from splinedeform.core.parametric.coons import coons_parameters, coons_patch

A, B = np.meshgrid(np.linspace(0, 1, 24), np.linspace(0, 1, 30), indexing="ij")
UV = np.stack([A, B], axis=2)


def vault(a, b):
    """Half a barrel of radius 4 about the x axis."""
    return np.stack([10 * a + np.sin(3 * b), 4 * np.cos(np.pi * b), 4 * np.sin(np.pi * b)], axis=-1)


VAULT = vault(A, B)
EDGES = [VAULT[:, 0], VAULT[:, -1], VAULT[0], VAULT[-1]]


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5, (1, 4)])
@pytest.mark.parametrize("knots", ["uniform", "piegl-tiller"])
def test_fit_matches_dense_least_squares(degree, knots):
    rng = np.random.default_rng(2)
    parameters, points = rng.uniform(-3, 5, (900, 2)), rng.normal(size=(900, 3))
    surface = fit_parametric_surface(points, (6, 8), parameters=parameters, degree=degree, knots=knots)
    u, v = (BSpline.design_matrix(x, b.knots, b.degree).toarray() for x, b in zip(parameters.T, surface.bases))
    design = (u[:, :, None] * v[:, None, :]).reshape(900, -1)
    expected, sums = np.linalg.lstsq(design, points, rcond=None)[:2]
    np.testing.assert_allclose(surface(*parameters.T), design @ expected, atol=1e-7)
    assert surface.residual_sum == pytest.approx(sums.sum())


def test_the_coons_patch_blends_its_edge_curves():
    south, north, west, east = (fit_curve(edge, 6, corrections=0) for edge in EDGES)
    u, v = np.random.default_rng(0).random((2, 50))
    s, t = u[:, None], v[:, None]
    corners = (1 - t) * ((1 - s) * south(0) + s * south(1)) + t * ((1 - s) * north(0) + s * north(1))
    blend = (1 - t) * south(u) + t * north(u) + (1 - s) * west(v) + s * east(v) - corners
    np.testing.assert_allclose(coons_patch(EDGES)(u, v), blend, atol=0.02)  # the curves' ends differ by that much


def test_coons_parameters_of_a_parallelogram_are_its_own():
    sheet = A[..., None] * [4, 1, 0] + B[..., None] * [1, 2, 2]
    lifted = sheet.reshape(-1, 3) + 0.01 * np.cross([4, 1, 0], [1, 2, 2])
    found = coons_parameters(lifted, [sheet[:, 0], sheet[:, -1], sheet[0], sheet[-1]])
    np.testing.assert_allclose(found, UV.reshape(-1, 2), atol=1e-7)


@pytest.mark.parametrize("scattered", [False, True])
def test_a_half_barrel_is_recovered_without_parameters(scattered):
    rng = np.random.default_rng(4)
    points = vault(*rng.random((2, 1500))) if scattered else VAULT
    points = points + rng.normal(0, 0.002, points.shape)
    surface = fit_parametric_surface(points, (4, 10), edges=EDGES if scattered else None)
    np.testing.assert_allclose(np.linalg.norm(surface(A, B)[..., 1:], axis=2), 4, atol=0.006)


def test_corrections_take_up_the_residuals_along_the_surface():
    points = VAULT + np.random.default_rng(5).normal(0, 0.01, VAULT.shape)
    before, after = (fit_parametric_surface(points, (4, 9), parameters=UV, corrections=count) for count in (0, 3))
    assert after.residual_sum / before.residual_sum == pytest.approx(1 / 3, abs=0.08)


def test_moving_and_turning_the_points_moves_and_turns_the_surface():
    turn, site = np.linalg.qr(np.random.default_rng(6).normal(size=(3, 3)))[0], np.array([431e3, 5712e3, 120])
    moved = fit_parametric_surface(VAULT @ turn + site, (5, 8))(A, B)
    np.testing.assert_allclose((moved - site) @ turn.T, fit_parametric_surface(VAULT, (5, 8))(A, B), atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_crowded_parameters_still_give_a_fit(seed):
    parameters = np.random.default_rng(seed).random((300, 2)) ** 6
    surface = fit_parametric_surface(parameters @ [2, -1], (14, 12), parameters=parameters, knots="piegl-tiller")
    np.testing.assert_allclose(surface(*parameters.T), parameters @ [2, -1], atol=0.01)


def test_a_height_field_with_a_hole_keeps_its_plane():
    parameters = UV[np.hypot(A - 0.5, B - 0.5) > 0.35]
    surface = fit_parametric_surface(parameters @ [2, -1], (14, 14), parameters=parameters)
    assert surface.supported < 14 * 14
    assert surface(0.5, 0.5) == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"points": VAULT.reshape(-1, 3)}, "need `edges` or `parameters`"),
        ({"points": UV}, "3 coordinates"),
        ({"points": VAULT[:1]}, "at least 2 points"),
        ({"edges": EDGES[:3]}, "four arrays"),
        ({"edges": [EDGES[0][::-1], *EDGES[1:]]}, "do not meet"),
        ({"edges": EDGES, "parameters": UV}, "not both"),
        ({"parameters": UV[1:]}, r"needs \(720, 2\)"),
        ({"control_points": 5}, "must be a pair"),
        ({"control_points": (30, 30)}, "as many points"),
        ({"degree": (3, 0)}, "from 1 to 5"),
    ],
)
def test_bad_input_is_explained(changes, message):
    with pytest.raises(SplineDeformError, match=message):
        fit_parametric_surface(**{"points": VAULT, "control_points": (5, 5), **changes})
