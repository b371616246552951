"""Selecting curves and surfaces whose true number of control points is known."""

import numpy as np
import pytest
from scipy import signal

from splinedeform import Cancelled, SplineCurve, SplineDeformError, select_curve, select_parametric_surface
from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.surface import SplineSurface

T = np.linspace(0, 1, 500)
TRUTH = SplineCurve(Basis.on(np.linspace(0, 1, 4)), np.array([(0, 0), (1, 2), (3, 3), (5, 0), (7, 1), (8, 3.0)]))(T)


def noisy(seed=0, rho=0.0):
    shocks = np.random.default_rng(seed).normal(0, 0.02, TRUTH.shape)
    shocks[1:] *= np.sqrt(1 - rho**2)
    return TRUTH + signal.lfilter([1], [1, -rho], shocks, axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_bic_and_srm_find_the_curve_and_b_fitting_overfits(seed):
    ranking = select_curve(noisy(seed), range(4, 16), parameters=T)
    assert ranking.chosen == ranking.by("srm").chosen == len(ranking.best.control_points) == 6
    assert not ranking.at_limit
    assert ranking.by("bfit").chosen > 6
    assert ranking.sigma == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("name", CRITERIA)
def test_every_criterion_scores_and_weighs_every_candidate(name):
    ranking = select_curve(noisy(), (size for size in (9, 4, 6, 6, 501)), criterion=name, parameters=T)
    assert (ranking.criterion, ranking.candidates) == (name, (4, 6, 9))
    np.testing.assert_allclose(ranking.scores, select_curve(noisy(), [4, 6, 9], parameters=T).by(name).scores)
    assert ranking.weights.sum() == pytest.approx(1)
    assert ranking.weights.argmax() == ranking.scores.argmin() != 0


def test_estimated_parameters_give_the_curve_and_the_noise():
    ranking = select_curve(noisy(), range(4, 10), knots="piegl-tiller")
    assert ranking.chosen == 6
    assert ranking.sigma == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize(("values", "size"), [(TRUTH, 6), (TRUTH + 5e6, 6), (0 * T, 4), (0 * T + 0.1, 4)])
def test_exact_data_get_the_smallest_exact_candidate(values, size):
    assert select_curve(values, parameters=T).chosen == size


def test_too_few_on_offer_is_flagged():
    assert select_curve(np.sin(40 * T), range(4, 40, 7), parameters=T).at_limit


@pytest.mark.parametrize("seed", range(3))
def test_whitening_restores_bic_under_correlated_noise(seed):
    plain, known, estimated = (
        select_curve(noisy(seed, 0.9), range(4, 16), parameters=T, correlation=each) for each in (None, 0.9, "auto")
    )
    assert plain.chosen > 9
    assert known.chosen == estimated.chosen == 6
    assert estimated.best.whitening.correlation == pytest.approx(0.9, abs=0.06)


def test_independent_noise_is_estimated_as_such():
    ranking = select_curve(noisy(), range(4, 10), parameters=T, correlation="auto")
    assert ranking.best.whitening.correlation == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("name", CRITERIA)
def test_a_long_section_with_gaps(name):
    rng = np.random.default_rng(7)
    stations = rng.uniform(0, 200, 30_000)
    stations = stations[np.sin(stations / 11) < 0.8]
    truth = 0.01 * np.sin(stations / 2)
    points = truth + rng.normal(0, 0.002, len(truth))
    ranking = select_curve(points, range(10, 201, 38), criterion=name, parameters=stations)
    assert np.isfinite(ranking.scores).all()
    assert np.std(ranking.best(stations) - truth) < 0.0003


def test_the_surface_lattice_is_found():
    rng, ticks = np.random.default_rng(8), np.linspace(0, 1, 25)
    bases = Basis.on(np.linspace(0, 1, 3)), Basis.on(np.linspace(0, 1, 5))
    points = SplineSurface(bases, rng.normal(size=(5, 7, 3))).on_grid(ticks, ticks) + rng.normal(0, 0.005, (25, 25, 3))
    ranking = select_parametric_surface(points, parameters=np.stack(np.meshgrid(ticks, ticks, indexing="ij"), axis=2))
    assert len(ranking.candidates) == 64
    assert ranking.chosen == ranking.by("srm").chosen == ranking.best.control_points.shape[:2] == (5, 7)
    assert not ranking.at_limit


def test_progress_rises_to_one_and_can_cancel():
    seen = []
    select_curve(noisy(), [4, 5, 6], parameters=T, progress=lambda done, step: seen.append(done))
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)

    def cancel(done, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        select_curve(noisy(), progress=cancel)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"candidates": []}, "no candidates"),
        ({"candidates": 7}, "must list"),
        ({"candidates": [2, 6]}, "at least 4 control points"),
        ({"candidates": [600]}, "as many points"),
        ({"criterion": "cp"}, "no criterion 'cp'"),
        ({"sigma": -1}, "positive"),
        ({"correlation": "strong"}, "between -1 and 1"),
        ({"points": TRUTH[::125], "criterion": "srm"}, "too few for SRM"),
    ],
)
def test_bad_input_is_explained(changes, message):
    with pytest.raises(SplineDeformError, match=message):
        select_curve(**{"points": TRUTH, **changes})
