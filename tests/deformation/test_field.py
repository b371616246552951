"""The estimator on cell differences with known truth and noise, in standard deviations of a cell."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from simulated import correlated_noise, dome, square

from splinedeform.core.base.progress import Progress
from splinedeform.core.cells.observations import Observations
from splinedeform.core.deformation.field import estimate_field
from splinedeform.core.deformation.quiet import estimate_noise
from splinedeform.core.deformation.significance import chances, smallest_detectable
from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.splines.grid import Grid
from splinedeform.core.splines.levels import levels_of

SHAPE = 240, 160
A, B = np.meshgrid(*(np.arange(each) + 0.5 for each in SHAPE), indexing="ij")
BULGE = 3 * dome(A, B, (150, 80), 65)


def observed(truth, seed=0, correlated=0.0, lengths=(3, 3)):
    """Each epoch has half of the noise, and only the later one the change."""
    rng = np.random.default_rng(seed)
    weight = rng.uniform(0.5, 1.5, SHAPE)
    before, after = rng.normal(size=(2, *SHAPE)) / np.sqrt(2 * weight)
    if correlated:
        for each in (before, after):
            each += correlated / np.sqrt(2) * correlated_noise(SHAPE, lengths, rng)(A, B)
    value, weight, shape = np.array([after + truth - before, weight, (after + truth + before) / 2], dtype="f4")
    return Observations(Grid((0, 0), (1, 1), SHAPE), value, weight, np.ones(SHAPE, bool), shape, point_noise=1.5)


def noise_of(observations):
    return estimate_noise(observations, levels_of(observations.grid, observations.weight, observations.measured))[0]


def rms(values):
    return np.sqrt(np.mean(values**2))


def estimated(observations, criterion="bic"):
    return estimate_field(observations, CRITERIA[criterion], Progress())


def test_white_noise_has_no_correlated_part():
    noise = noise_of(observed(0))
    assert noise.nugget == pytest.approx(1, abs=0.03)
    assert noise.sill == 0


def test_a_flattened_patch_does_not_set_the_noise():
    """So a lake may be in a DEM."""
    observations = observed(0)
    lake = observations.minus(observations.value * square(A, B, (60, 60), 24))
    assert noise_of(lake).nugget == pytest.approx(1, abs=0.1)


def test_correlated_noise_is_recovered_under_a_bulge():
    noise = noise_of(observed(BULGE, correlated=0.8))
    assert np.sqrt(noise.sill) == pytest.approx(0.8, rel=0.12)
    assert noise.along == noise.across == pytest.approx(3, rel=0.4)


@pytest.mark.parametrize(("lengths", "angle"), [((18, 1.5), 0), ((1.5, 18), np.pi / 2)])
def test_scan_lines_are_recovered_with_their_direction(lengths, angle):
    noise = noise_of(observed(0, correlated=0.7, lengths=lengths))
    assert np.sin(noise.angle - angle) == pytest.approx(0, abs=0.03)
    assert noise.along / noise.across >= 9


@pytest.mark.parametrize("lengths", [(3, 3), (18, 1.5)])
def test_the_noise_under_a_bulge_gives_the_variance_of_block_means(lengths):
    observations = observed(BULGE, correlated=0.8, lengths=lengths)
    means = (observations.value - BULGE).reshape(15, 16, 10, 16).mean(axis=(1, 3))
    assert 0.75 < np.sqrt(noise_of(observations).of_mean(np.float64(256), 256)) / rms(means) < 1.5


def test_oblique_stripes_are_recovered_and_stay_out_of_the_map():
    rng, turn = np.random.default_rng(0), 0.5
    along, across = A * np.cos(turn) + B * np.sin(turn), 120 + B * np.cos(turn) - A * np.sin(turn)
    before, after = (0.5 * correlated_noise((300, 300), (30, 1.5), rng)(along, across) for _ in range(2))
    plain = observed(BULGE)
    field = estimated(replace(plain.minus(before - after), shape=plain.shape + (before + after) / 2))
    assert field.noise.angle == pytest.approx(turn, abs=0.1)
    assert rms(field.value - BULGE) < 0.2


def test_correlated_noise_that_dwarfs_a_cells_own_stays_out_of_the_map():
    """So it is in a very dense scan."""
    observations = replace(observed(BULGE, correlated=3, lengths=(4, 4)), point_noise=6)
    field = estimated(observations)
    best = min(rms(ndimage.gaussian_filter(observations.value, size) - BULGE) for size in (4, 8, 16, 32))
    assert np.isinf(field.resolution).mean() > 0.98
    assert rms(field.value - BULGE) < 1.25 * best


def test_rough_change_everywhere_is_not_taken_for_noise():
    truth = 2 * correlated_noise(SHAPE, (8, 8), np.random.default_rng(7))(A, B)
    observations = observed(truth)
    field = estimated(observations)
    best = min(rms(ndimage.uniform_filter(observations.value, size) - truth) for size in (1, 3, 5, 7))
    assert rms(field.value - truth) < 1.1 * best
    assert np.mean(np.abs(field.value - truth) < 1.96 * np.sqrt(field.variance)) > 0.9


def test_detail_is_selected_only_where_the_change_has_it():
    rough = A < 80
    field = estimated(observed(rough * 3 * correlated_noise(SHAPE, (3, 3), np.random.default_rng(7))(A, B)))
    assert np.median(field.resolution[A < 70]) <= 3
    assert np.isinf(field.resolution[A > 130]).mean() > 0.95


def test_the_criterion_decides_how_much_detail_the_map_has():
    spots = sum(1.1 * square(A, B, (a, b), 5) for a in (40, 120, 200) for b in (40, 120))
    aic, bic = (np.isfinite(estimated(observed(spots), each).resolution).mean() for each in ("aic", "bic"))
    assert aic > 2 * bic


def test_a_faint_patch_is_found_more_readily_among_clear_ones():
    faint, clear = (
        sum(square(A, B, (a, b), 5) for a in rows for b in range(20, 150, 30)) for rows in ((170, 215), (20, 50, 80))
    )
    alone, among = (estimated(observed(faint + size * clear)).value[faint > 0].mean() for size in (0, 3))
    assert 1.3 * alone < among < 1


def test_the_criterion_shapes_the_smooth_part():
    aic, bic, srm = (estimated(observed(BULGE), each).smooth.freedom for each in ("aic", "bic", "srm"))
    assert aic > 1.1 * bic > 1.2 * srm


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


def test_an_empty_cell_beside_a_step_does_not_overshoot():
    scattered = np.random.default_rng(1).random(SHAPE) < 0.3
    observations = observed(1000 * (B > 157))
    field = estimated(replace(observations, weight=observations.weight * ~scattered))
    beside = ndimage.maximum_filter(~scattered, 3)
    assert field.value[beside].max() < 1010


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
        field = estimated(observations)
        return chances(field.value, field, 0, observations).min()

    assert sum(p_value(0, seed) < 0.05 for seed in range(10)) <= 1
    assert p_value(BULGE * (0.4 if correlated else 0.07), 0) < 0.01


@pytest.mark.parametrize("correlated", [0, 0.7])
def test_patches_of_the_smallest_detectable_change_are_found(correlated):
    still = observed(0, 99, correlated)
    table, found = smallest_detectable(still, estimated(still), 0, CRITERIA["bic"]), []
    assert [side for side, _ in table] == [4, 8, 16, 32, 64]
    for seed, (side, change) in enumerate(table * 2):
        rng = np.random.default_rng(seed)
        places = [(50, 40), (120, 120), (190, 40)] if side <= 16 else [(120, 80)]
        patches = [square(A, B, np.add(place, rng.integers(16, size=2)), side) for place in places]
        field = estimated(observed(change * sum(patches), seed, correlated))
        found += [np.mean((field.value > 1.96 * np.sqrt(field.variance))[each > 0]) > 0.25 for each in patches]
    assert np.mean(found) >= 0.9


@pytest.fixture(scope="module")
def exact():
    """Observations, and a field without noise, so that a test sees only the shared error."""
    still = observed(0)
    nothing = np.zeros(SHAPE, dtype=np.float32)
    return still, replace(estimated(still), variance=nothing, unresolved=nothing)


@pytest.mark.parametrize("length", [2, 8, 30, 100, 400])
def test_the_test_of_patches_keeps_its_level_under_a_misfit_of_any_length(exact, length):
    rng, (still, field), rejected = np.random.default_rng(length), exact, 0
    for _ in range(150):
        k, phase = rng.normal(size=(2, 60)) / length, rng.uniform(0, 2 * np.pi, 60)
        waves = np.exp(1j * (np.outer(A[:, 0], k[0]) + phase)) @ np.exp(1j * np.outer(k[1], B[0]))
        rejected += chances(waves.real / np.sqrt(30), field, 1.0, still).min() < 0.05
    assert rejected <= 13  # 5 % are 7.5, with a standard deviation of 2.7


def test_a_patch_is_found_by_its_extent_as_well_as_its_height(exact):
    still, field = exact

    def p_value(patch):
        return chances(patch, field, 1.0, still).min()

    assert p_value(3.2 * square(A, B, (120, 80), 70)) < 0.05 < p_value(3.2 * square(A, B, (120, 80), 10))
    assert p_value(9 * square(A, B, (120, 80), 4)) < 0.05 < p_value(9.0 * (A == 120.5) * (np.abs(B - 80) < 4))
    assert p_value(9.0 * (A == 120.5) * (np.abs(B - 80) < 20)) < 0.05 < p_value(9.0 * (A == 0.5))


def test_a_small_patch_within_the_relief_of_masonry_is_no_finding_but_a_wide_or_a_high_one_is(exact):
    still, field = exact

    def p_value(height, side, jaggedness):
        patch = height * square(A, B, (120, 80), side)
        return chances(
            patch, replace(field, value=patch), 1.0, replace(still, value=patch, jaggedness=jaggedness)
        ).min()

    assert max(p_value(9, 4, 0), p_value(9, 6, 6), p_value(15, 4, 6)) < 0.05 < p_value(9, 4, 6)


def test_a_line_of_strays_is_no_finding_though_the_map_spreads_it(exact):
    """Scan lines hit a joint of masonry in one epoch only. The same map of a real strip is a finding."""
    still, field = exact
    strip, line = (12.0 * (np.abs(A - 120.5) < width) * (np.abs(B - 80) < 4) for width in (2, 1))
    spread = replace(field, value=(strip + line) / 2)
    assert chances(spread.value, spread, 1.0, replace(still, value=line)).min() > 0.05
    assert chances(spread.value, spread, 1.0, replace(still, value=strip)).min() < 0.05
