"""The empirical VC dimension against Harmening and Neuner's table."""

import numpy as np
import pytest

from splinedeform import SplineDeformError, estimate_vc_dimension
from splinedeform.core.parametric.vc_dimension import deviation_bound


@pytest.mark.parametrize(("control_points", "degree", "published"), [(4, 3, 6), (5, 4, 8), (7, 5, 11), (8, 3, 13)])
def test_the_doubled_estimate_is_the_published_one(control_points, degree, published):
    estimate = estimate_vc_dimension(control_points, degree=degree, repeats=300)
    assert 2 * estimate.dimension == pytest.approx(published, abs=1)
    np.testing.assert_allclose(estimate.deviations, deviation_bound(estimate.sizes / estimate.dimension), atol=0.08)


def test_the_estimate_keeps_in_step_with_larger_splines():
    assert 0.65 < estimate_vc_dimension(25, repeats=10).dimension / 25 < 1


def test_the_bound_falls_from_one_without_a_jump():
    bound = deviation_bound(np.linspace(0, 30, 30_000))
    assert bound[0] == 1
    assert np.abs(np.diff(bound)).max() < 0.002
    assert bound[-1] == pytest.approx(0.1047, abs=1e-4)


def test_bad_input_is_explained():
    with pytest.raises(SplineDeformError, match="repeats"):
        estimate_vc_dimension(6, repeats=0)
