"""What a plain difference shows clearly, the map shows too."""

import numpy as np
import pytest
import scanned
from scanned import box, compared, face, sampled
from simulated import SITE, SLAB, Structure, flat, nothing, square

import splinedeform

GROUND = Structure((8, 8), flat(0, 0))


def test_a_change_that_is_rough_within_the_cells_is_no_noise():
    rough = GROUND.but(change=lambda a, b: 0.02 * np.sin(2 * np.pi * a / 0.55) * np.sin(2 * np.pi * b / 0.55))
    assert splinedeform.difference(*rough.surfaces(10_000)).verdict == "moved"


@pytest.mark.parametrize(
    ("change", "volume"),
    [
        (lambda a, b: np.maximum(1 - np.hypot(a - 4, b - 4) / 3, 0), 3 * np.pi),
        (lambda a, b: np.maximum(1 - np.abs(a - 4 + 0.2 * (b - 4)) / 2, 0), 16),
    ],
    ids=["heap", "crest"],
)
def test_heaps_and_crests_keep_their_height_and_their_volume(change, volume):
    (zone,) = splinedeform.difference(*GROUND.but(change=change).surfaces(20_000, kind="horizontal")).zones
    assert (zone.peak, zone.volume) == pytest.approx((1, volume), rel=0.03)


def test_a_narrow_ditch_is_no_clutter():
    ditch = GROUND.but(change=lambda a, b: -0.08 * np.maximum(1 - np.abs(a - 0.3 * b - 3) / 0.12, 0))
    result = splinedeform.difference(*ditch.surfaces(26_000))
    assert sum(each.volume for each in result.zones) == pytest.approx(-0.08 * 0.12 * 8, rel=0.1)


def test_scan_lines_that_miss_each_other_on_curved_ground_are_no_movement():
    rng, hilly = np.random.default_rng(0), GROUND.but(relief=lambda a, b: 0.1 * np.sin(3 * a) * np.cos(2 * b))

    def scan(k):
        a, b = 0.4 * (rng.integers(0, 20, 10_000) + k / 2), rng.uniform(0, 8, 10_000)
        return hilly.at(a, b, hilly.relief(a, b) + rng.normal(0, 0.002, len(a)))

    assert not compared(scan(0), scan(1)).moved


def test_the_bar_amid_a_lifted_patch_does_not_count_its_edge():
    result = splinedeform.difference(*GROUND.but(change=lambda a, b: 0.2 * square(a, b, (4, 4), 1.6)).surfaces(10_000))
    amid = np.abs(result.points.xyz - result.points.xyz.mean(axis=0))[:, :2].max(axis=1) < 0.2
    assert result.points.attributes["deformation"][amid] == pytest.approx(0.2, abs=0.004)
    assert result.points.attributes["lod95"][amid].max() < 0.008


@pytest.mark.parametrize(("x", "lift"), [(4.65, 0.15), (4.65, 0.3), (9, 0.3)], ids=["low", "high", "alone"])
def test_a_piece_of_floor_that_rose_is_no_part_of_the_post_beside_it(x, lift):
    room = [scanned.GROUND, scanned.LONG_WALL, *box((3.7, -4.15, 0), (4, -3.85, 2))]
    earlier, later = (scanned.scanned(room, [(6, -6, 3), (1, -2, 3), (9, -2, 3)], seed=k) for k in (0, 1))
    later[:, 2] += lift * (np.hypot(*(later - SITE - [x, -4, 0])[:, :2].T) < 0.6)
    (zone,) = compared(earlier, later).zones
    assert (zone.peak, zone.volume) == pytest.approx((lift, lift * np.pi * 0.6**2), rel=0.15)


def test_the_corners_of_sheet_piles_make_no_large_misfit_plausible():
    plan = np.cumsum(np.tile([[0.45, 0, 0], [0.15, 0.35, 0], [0.45, 0, 0], [0.15, -0.35, 0]], (12, 1)), axis=0)
    piles = [face(a, b - a, (0, 0, 5)) for a, b in zip(plan[:-1], plan[1:])]
    earlier, later = (sampled(piles, 20_000, seed) for seed in (0, 1))
    later[:, 1] -= 0.015 * np.exp(-np.sum((later - SITE - [7, 0, 3])[:, ::2] ** 2, axis=1) / 6)
    result = compared(earlier, later)
    assert result.verdict == "moved"
    assert abs(result.zones[0].peak) == pytest.approx(0.015, rel=0.15)


def test_the_joints_of_masonry_are_no_movement_where_scan_lines_hit_them_differently():
    rng = np.random.default_rng(0)

    def scan(k):
        a, b = np.mgrid[0:8:0.04, 0:8:0.04].reshape(2, -1) + 0.02 * k
        return GROUND.at(a, b, rng.normal(0, 0.002, len(a)) - 0.015 * ((a % 0.61 < 0.03) | (b % 0.33 < 0.03)))

    assert not compared(scan(0), scan(1)).moved


def test_a_slab_that_rose_is_no_part_of_a_new_bin_beside_it():
    corner, bin_ = [scanned.GROUND, scanned.LONG_WALL], box((7.05, -3.3, 0), (7.7, -2.6, 1))
    earlier, later = (scanned.scanned(corner + k * bin_, scanned.STATIONS, seed=k) for k in (0, 1))
    later[:, 2] += 0.15 * np.all(np.abs(later - SITE - [6, -3, 0]) < [1, 0.75, 0.03], axis=1)
    result = compared(earlier, later)
    assert len(result.objects) == 1
    assert [(each.peak, each.volume) for each in result.zones] == [pytest.approx((0.15, 0.45), rel=0.07)]


def test_the_noise_of_a_sparse_later_scan_is_smoothed_away():
    rough = GROUND.but(relief=lambda a, b: 0.06 * np.sin(4 * a) * np.cos(3 * b + a))
    result = compared(rough.scan(0, 24_000), rough.but(noise=0.02).scan(0, 700, 1))
    assert np.nanstd(result.deformation) < 0.006
    assert np.nanmean(np.abs(result.significant)) < 0.07


def test_joints_make_a_surface_jagged_and_a_new_groove_does_not():
    def joints(a, b):
        return -0.01 * (a % 1 < 0.12)

    heights = []
    for slab in (SLAB.but(relief=joints, change=nothing), SLAB.but(change=joints)):
        (sheet,) = splinedeform.difference(*slab.surfaces(20_000)).sheets.values()
        heights.append(np.quantile(sheet.observations.jaggedness[sheet.observations.measured], 0.8))
    assert heights[0] > 1.5 * SLAB.noise > SLAB.noise > heights[1]
