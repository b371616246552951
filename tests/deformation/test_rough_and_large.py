"""Change that is narrow, rough or far larger than the noise, from points to verdict."""

import numpy as np
import pytest
from scipy.spatial import cKDTree
from simulated import SITE, SLAB, dome, nothing, square, surfaces, write_las

import splinedeform

FLOOR = SLAB.but(size=(6, 4), relief=nothing)


def test_a_bulge_of_200_mm_is_found_under_a_stated_registration_error():
    bulging = FLOOR.but(change=lambda a, b: 0.2 * dome(a, b, (3, 2), 1.5))
    result = splinedeform.difference(*bulging.surfaces(30_000), registration_error=0.005)
    assert result.verdict == "moved"
    assert np.nanmax(result.deformation) == pytest.approx(0.2, abs=0.004)


def test_half_a_metre_of_heave_is_found_in_centimetre_coordinates(tmp_path):
    heaving = SLAB.but(relief=nothing, change=lambda a, b: 0.5 * dome(a, b, (5, 4), 2.5))
    result = splinedeform.compare(
        *(write_las(tmp_path / f"{k}.las", heaving.scan(k, 30_000), scale=0.01) for k in (0, 1))
    )
    assert result.verdict == "moved"
    assert np.nanmax(result.deformation) == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("error", [None, 0.005])
def test_a_sunken_paver_is_a_zone(error):
    paved = FLOOR.but(change=lambda a, b: -0.05 * square(a, b, (2, 2), 0.27))
    result = splinedeform.difference(*paved.surfaces(60_000), registration_error=error)
    assert len(result.zones) == 1
    assert np.nanmin(result.deformation) == pytest.approx(-0.05, abs=0.005)


@pytest.mark.parametrize("slant", [0, 0.4])
def test_a_narrow_rut_keeps_its_depth(slant):
    def across(a, b):
        return np.where(np.abs(a - 3) < 2, np.abs(b - 2 - slant * (a - 3)) / np.hypot(1, slant), np.inf)

    rutted = FLOOR.but(change=lambda a, b: -0.012 * (across(a, b) < 0.045))
    result = splinedeform.difference(*rutted.surfaces(100_000))
    bottom = across(*(result.points.xyz - SITE).T[:2]) < 0.02
    assert result.verdict == "moved"
    assert np.median(result.points.attributes["deformation"][bottom]) == pytest.approx(-0.012, abs=0.0015)


def test_the_overhangs_of_a_cobble_bed_are_not_taken_for_detail():
    rng = np.random.default_rng(0)
    centres, radii = rng.uniform(0, (4, 4, 0.05), (1100, 3)), rng.lognormal(np.log(0.06), 0.4, 1100)
    cobble, ways = rng.choice(1100, 200_000, p=radii**2 / np.sum(radii**2)), rng.normal(size=(200_000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    bed = (centres[cobble] + radii[cobble, None] * ways)[ways[:, 2] > -0.35]
    bed = rng.permutation(np.concatenate([bed, rng.uniform(0, (4, 4, 0), (40_000, 3))]))
    distance, nearest = cKDTree(centres).query(bed, 8)
    bed = bed[np.all(distance > radii[nearest] - 1e-6, axis=1) & (bed[:, 2] >= 0)]
    earlier, later = np.array_split(bed + rng.normal(0, 0.002, bed.shape), 2)
    later[:, 2] += 0.02 * dome(*later.T[:2], (2, 2), 1.5)
    points = splinedeform.difference(*surfaces([earlier, later], "horizontal"), registration_error=0).points
    assert np.std(points.attributes["deformation"] - 0.02 * dome(*points.xyz.T[:2], (2, 2), 1.5)) < 0.0009
