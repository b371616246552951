"""The estimator on cell differences with known truth and noise, in standard deviations of a cell."""

import numpy as np
import pytest
from simulated import correlated_noise, dome, square

from splinedeform.core.base.progress import Progress
from splinedeform.core.deformation.field import estimate_field
from splinedeform.core.deformation.noise import estimate_noise
from splinedeform.core.deformation.observations import Observations
from splinedeform.core.deformation.significance import congruency, smallest_detectable
from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.splines.grid import Grid

SHAPE = 240, 160
A, B = np.meshgrid(*(np.arange(each) + 0.5 for each in SHAPE), indexing="ij")
BULGE = 3 * dome(A, B, (150, 80), 65)


def observed(truth, seed=0, correlated=0.0, lengths=(3, 3)):
    rng = np.random.default_rng(seed)
    weight = rng.uniform(0.5, 1.5, SHAPE)
    value = truth + rng.normal(size=SHAPE) / np.sqrt(weight)
    if correlated:
        value += correlated * correlated_noise(SHAPE, lengths, rng)(A, B)
    return Observations(Grid((0, 0), (1, 1), SHAPE), value.astype("f4"), weight.astype("f4"), np.ones(SHAPE, bool))


def estimated(observations, criterion="bic"):
    return estimate_field(observations, CRITERIA[criterion], Progress())


def test_white_noise_has_no_correlated_part():
    noise = estimate_noise(observed(0))
    assert noise.nugget == pytest.approx(1, abs=0.03)
    assert not noise.parts


def test_correlated_noise_is_recovered_under_a_bulge():
    (part,) = estimated(observed(BULGE, correlated=0.8)).noise.parts
    assert np.sqrt(part.sill) == pytest.approx(0.8, rel=0.12)
    assert part.along == part.across == pytest.approx(3, rel=0.4)


@pytest.mark.parametrize(("lengths", "angle"), [((18, 1.5), 0), ((1.5, 18), np.pi / 2)])
def test_scan_lines_are_recovered_with_their_direction(lengths, angle):
    part = max(estimate_noise(observed(0, correlated=0.7, lengths=lengths)).parts, key=lambda each: each.sill)
    assert part.angle == pytest.approx(angle)
    assert part.along / part.across >= 9


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_correlated_noise_does_not_drive_the_criterion_to_a_fine_lattice(criterion):
    assert estimated(observed(BULGE, correlated=1), criterion).selection.best.supported < 100


def test_one_map_holds_a_bulge_a_block_and_a_scar_without_ringing():
    block, scar = square(A, B, (150, 80), 12) > 0, np.hypot(A - 45, B - 80) < 22
    truth = BULGE + 6 * block - 40 * scar
    field = estimated(observed(truth))
    error = field.value - truth
    assert abs(np.median(error[block])) < 0.3
    assert abs(np.median(error[scar])) < 0.2
    assert np.all(np.abs(error) < np.maximum(1, 1.96 * np.sqrt(field.variance)))
    assert np.sqrt(np.mean(error**2)) < 0.12


def test_intervals_hold_beside_and_on_a_block():
    block, around = square(A, B, (120, 80), 20), square(A, B, (120, 80), 36) > 0
    fields = [estimated(observed(15 * block, seed)) for seed in range(4)]
    assert np.mean([(np.abs(each.value - 15 * block) < 1.96 * np.sqrt(each.variance))[around] for each in fields]) > 0.9


@pytest.mark.parametrize("correlated", [0, 0.7])
def test_intervals_cover_the_truth_without_being_wide(correlated):
    fields = [estimated(observed(BULGE, seed, correlated)) for seed in range(5)]
    scores = np.array([(each.value - BULGE) / np.sqrt(each.variance) for each in fields])
    assert np.mean(np.abs(scores) < 1.96) > 0.93
    assert np.mean(np.abs(scores[:, BULGE > 0.5]) < 1.96) > 0.9
    assert scores.std() > 0.55


@pytest.mark.parametrize("correlated", [0, 0.7])
def test_the_global_test_keeps_its_level_and_sees_a_faint_bulge(correlated):
    def p_value(truth, seed):
        observations = observed(truth, seed, correlated)
        return congruency(observations, estimate_noise(observations), 0)

    assert sum(p_value(0, seed) < 0.05 for seed in range(20)) <= 2
    assert p_value(BULGE * (0.4 if correlated else 0.07), 0) < 0.01


@pytest.mark.parametrize("correlated", [0, 0.7])
def test_patches_of_the_smallest_detectable_change_are_found(correlated):
    still = observed(0, 99, correlated)
    table, found = smallest_detectable(still, estimate_noise(still), 0), []
    assert [side for side, _ in table] == [4, 8, 16, 32, 64]
    for seed, (side, change) in enumerate(table * 2):
        rng = np.random.default_rng(seed)
        places = [(50, 40), (120, 120), (190, 40)] if side <= 16 else [(120, 80)]
        patches = [square(A, B, np.add(place, rng.integers(16, size=2)), side) for place in places]
        field = estimated(observed(change * sum(patches), seed, correlated))
        found += [np.mean((field.value > 1.96 * np.sqrt(field.variance))[each > 0]) > 0.25 for each in patches]
    assert np.mean(found) >= 0.9
