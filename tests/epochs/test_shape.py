"""Clutter, gaps and uneven density, from the points on."""

import numpy as np
import pytest
from simulated import SITE, SLAB, TUNNEL, WALL, dome, nothing, square, surfaces

import splinedeform

STILL = SLAB.but(change=nothing)


def compared(earlier, later, **options):
    return splinedeform.difference(*surfaces([earlier, later]), **options)


def within(result, region):
    points = result.points
    x, y, _ = (points.xyz - SITE).T
    return {name: values[region(x, y) > 0] for name, values in points.attributes.items()}


def patch(x, y):
    return square(x, y, (3, 4), 1.5)


CLUTTER = {
    "shrub": (patch, lambda rng, n: rng.uniform(0.012, 0.5, n)),
    "low grass": (patch, lambda rng, n: rng.uniform(0.01, 0.06, n)),
    "passer-by": (patch, lambda rng, n: rng.normal(1.2, 0.002, n)),
    "cable": (lambda x, y: np.abs(y - 0.3 * x - 2) < 0.06, lambda rng, n: rng.normal(0.08, 0.002, n)),
    "ghosts behind": (patch, lambda rng, n: -rng.uniform(0.02, 3, n)),
}


@pytest.mark.parametrize(("region", "heights"), CLUTTER.values(), ids=CLUTTER)
def test_clutter_is_rejected_where_it_is_half_of_the_points(region, heights):
    rng, later = np.random.default_rng(0), STILL.scan(1, 80_000)
    hit = (region(*(later - SITE).T[:2]) > 0) & (rng.uniform(size=len(later)) < 0.5)
    later[hit, 2] += heights(rng, hit.sum())
    result = compared(STILL.scan(0, 80_000), later)
    assert result.later.sheet.rejected + result.later.on_no_sheet == pytest.approx(hit.sum(), rel=0.1)
    assert np.abs(within(result, region)["deformation"]).max() < 0.0005
    assert not result.moved


@pytest.mark.parametrize(("side", "depth"), [(0.3, -0.05), (0.3, -0.5), (0.3, 0.5), (1.5, 0.02), (1.5, -1.0)])
def test_a_block_or_scar_that_really_moved_is_kept(side, depth):
    result = splinedeform.difference(*SLAB.but(change=lambda a, b: depth * square(a, b, (3, 4), side)).surfaces(80_000))
    inside = within(result, lambda x, y: square(x, y, (3, 4), side - 0.13))["deformation"]
    assert len(inside) * result.frame.sheet.cell**2 > 0.6 * (side - 0.13) ** 2
    assert np.median(inside) == pytest.approx(depth, rel=0.05)
    assert np.abs(within(result, lambda x, y: 1 - square(x, y, (3, 4), side + 0.3))["deformation"]).max() < 0.0015
    assert len(result.zones) == 1


@pytest.mark.parametrize("epoch", [0, 1])
def test_a_gap_in_either_epoch_gets_no_value(epoch):
    def gaps(a, b):
        return dome(a, b, (6, 4), 1) + square(a, b, (2, 2), 0.5) + (a + b > 15)

    scans = [SLAB.but(hidden=gaps if k == epoch else nothing).scan(k, 80_000) for k in (0, 1)]
    result = compared(*scans)
    deep = within(result, lambda x, y: dome(x, y, (6, 4), 0.88) + square(x, y, (2, 2), 0.3) + (x + y > 15.2))
    assert len(deep["deformation"]) == 0
    assert splinedeform.summarize(result)["measured_area_m2"] == pytest.approx(80 - np.pi - 0.25 - 4.5, rel=0.02)


def test_density_that_falls_a_hundredfold_leaves_no_holes_and_widens_the_bars():
    def scan(epoch):
        xyz = SLAB.scan(epoch, 1_000_000)
        return xyz[np.random.default_rng(epoch + 5).uniform(size=len(xyz)) < 0.5 * 100 ** (-(xyz[:, 0] - SITE[0]) / 10)]

    result = compared(scan(0), scan(1))
    _, error, lod95 = SLAB.errors(result)
    assert result.sheet.observations.measured.mean() > 0.97
    assert np.mean(np.abs(error) < lod95) > 0.9
    assert np.median(within(result, lambda x, y: x > 9)["lod95"]) > 3 * np.median(
        within(result, lambda x, y: x < 1)["lod95"]
    )


def test_a_noisier_part_gets_wider_bars():
    scans = [STILL.scan(k, 40_000) for k in (0, 1)]
    for k, each in enumerate(scans):
        each[:, 2] += (each[:, 0] > SITE[0] + 5) * np.random.default_rng(k + 7).normal(0, 0.012, len(each))
    result = compared(*scans)
    assert not result.zones
    assert np.median(within(result, lambda x, y: x > 7)["lod95"]) > 2.5 * np.median(
        within(result, lambda x, y: x < 3)["lod95"]
    )


def test_rough_ground_does_not_leak_into_the_map():
    rough = SLAB.but(relief=lambda a, b: 0.1 * np.sin(7 * a) * np.sin(9 * b + a))
    assert np.std(rough.errors(splinedeform.difference(*rough.surfaces(60_000, kind="horizontal")))[1]) < 0.00015


@pytest.mark.parametrize(("structure", "gap"), [(SLAB, 0.4), (WALL, 0.3), (TUNNEL, 0.6)])
def test_scans_of_distant_profiles_that_do_not_coincide(structure, gap):
    def profiles(epoch):
        rng = np.random.default_rng(epoch)
        a, b = structure.but(hidden=nothing).places(30_000, rng)
        a = (a // gap + 0.2 + 0.5 * epoch) * gap
        return structure.at(
            a, b, structure.relief(a, b) + epoch * structure.change(a, b) + rng.normal(0, 0.002, len(a))
        )

    result = splinedeform.difference(*surfaces([profiles(0), profiles(1)], viewpoint=structure.viewpoint))
    assert result.sheet.observations.measured.mean() > 0.9
    assert np.mean(np.abs(structure.errors(result)[1])) < 0.0003


def test_a_narrow_road_that_curves_through_its_frame_is_not_taken_for_a_profile():
    rng = np.random.default_rng(0)
    along, across = rng.uniform([[0], [-4]], [[1200], [4]], (2, 30_000))
    height = 0.5 * np.sin(along / 20) - 0.002 * across**2 + rng.normal(0, 0.002, len(along))
    turn, radius = along / 1500, 1500 + across
    (road,) = surfaces([SITE + np.column_stack([radius * np.sin(turn), radius * np.cos(turn), height])], "horizontal")
    assert road.residual_rms == pytest.approx(0.002, rel=0.1)


def test_a_scan_against_itself_shows_nothing():
    result = compared(SLAB.scan(0, 5000), SLAB.scan(0, 5000))
    assert np.nanmax(np.abs(result.deformation)) < 1e-9
    assert not result.moved


@pytest.mark.parametrize("relief", [nothing, SLAB.relief])
def test_scans_without_noise_give_the_exact_lift(relief):
    result = splinedeform.difference(*SLAB.but(noise=0, relief=relief, change=lambda a, b: 0.01 + 0 * a).surfaces(5000))
    assert np.nanmax(np.abs(result.deformation - 0.01)) < 1e-5
    assert result.verdict == "offset"


@pytest.mark.parametrize(("size", "count"), [((10, 8), 80), ((10, 8), 400), ((300, 0.6), 30_000), ((0.05, 0.05), 5000)])
def test_small_and_narrow_scans_work(size, count):
    lifted = SLAB.but(size=size, noise=0.0005, change=lambda a, b: 0.01 + 0 * a)
    result = splinedeform.difference(*lifted.surfaces(count, kind="horizontal"))
    assert np.nanmedian(result.deformation) == pytest.approx(0.01, abs=0.002)
    assert result.verdict == "offset"
