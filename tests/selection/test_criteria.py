"""The criteria's formulas and model weights."""

import math

import numpy as np
import pytest
import simulated

import splinedeform
from splinedeform import SplineDeformError, structural_risk
from splinedeform.core.selection.criteria import CRITERIA, Evidence, model_weights

EVIDENCE = Evidence(residual_sum=50.0, points=100, control_points=6, dimensions=2)


@pytest.mark.parametrize(
    ("name", "expected"), [("aic", -251.2589), ("aicc", -249.3019), ("bic", -208.3807), ("srm", 0.7322)]
)
def test_scores_of_a_worked_example(name, expected):
    assert CRITERIA[name].score(EVIDENCE) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("points", "control_points", "charge"), [(4900, 35, 15), (10**6, 900, 45)])
def test_srm_charges_more_for_a_parameter_than_bic(points, control_points, charge):
    fewer, more = (CRITERIA["srm"].score(Evidence(1.0, points, control_points + extra)) for extra in (0, 1))
    assert more - fewer == pytest.approx(charge, abs=0.5)


def test_the_risk_grows_with_the_dimension_and_stays_infinite():
    risks = [structural_risk(1.0, 50, dimension) for dimension in range(1, 200)]
    assert risks == sorted(risks)
    assert risks[10] < risks[45] == math.inf


def test_weights_are_likelihood_ratios():
    np.testing.assert_allclose(model_weights([1e6, 1e6 + 2 * math.log(3), math.inf]), [0.75, 0.25, 0])


def test_b_fitting_says_what_it_lacks():
    with pytest.raises(SplineDeformError, match="needs the points"):
        CRITERIA["bfit"].score(EVIDENCE)


def test_srm_selects_the_shape_and_the_deformation(slab_files):
    result = splinedeform.compare(*slab_files, criterion="srm")
    assert np.abs(simulated.SLAB.errors(result)[1]).mean() < 0.0005
