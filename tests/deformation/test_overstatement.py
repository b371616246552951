"""Large, small and doubtful changes get figures that claim no more and no less than the scans show."""

import numpy as np
import pytest
from scanned import YARD, compared, sampled
from simulated import SITE, SLAB, WALL, Structure, flat, nothing, square, surfaces

import splinedeform

LEVEL = Structure((10, 10), flat(0, 0))


def vouched(structure, count):
    return splinedeform.summarize(splinedeform.difference(*structure.surfaces(count), registration_error=0))


def test_ground_that_fell_further_than_it_is_wide_is_measured():
    summary = vouched(LEVEL.but(change=lambda a, b: -30.0 * (a > 7)), 12_000)
    assert summary["net_volume_m3"] == pytest.approx(-900, abs=min(summary["net_volume_lod95_m3"], 40))


def test_so_it_is_on_a_site_of_several_sheets():
    later = sampled(YARD, 30_000, 1)
    x, y, _ = (later - SITE).T
    later[(x > 7) & (y < -3), 2] -= 30
    assert splinedeform.summarize(compared(sampled(YARD, 30_000), later))["net_volume_m3"] == pytest.approx(
        -750, rel=0.1
    )


@pytest.mark.parametrize("seed", range(2))
def test_low_grass_is_no_movement(seed):
    rng, scans = np.random.default_rng(seed), [LEVEL.scan(0, 40_000, 2 * seed + k) for k in (0, 1)]
    scans[1][:, 2] += rng.exponential(0.02, 40_000) * (rng.uniform(size=40_000) < 0.05)
    summary = splinedeform.summarize(splinedeform.difference(*surfaces(scans), registration_error=0))
    assert (summary["verdict"], summary["significant_share"] < 0.07) == ("none", True)


def test_a_paver_of_a_few_cells_is_found():
    summary = vouched(LEVEL.but(change=lambda a, b: -0.05 * square(a, b, (4, 6), 0.34)), 25_000)
    assert [round(each["peak_m"], 2) for each in summary["zones"]] == [-0.05]


def test_the_rigid_motion_allows_for_the_stated_registration_error():
    result = splinedeform.difference(*SLAB.but(change=nothing).surfaces(5000), registration_error=0.003)
    bars = {each.name: each.lod95 for each in result.rigid.motions}
    assert bars["shift along the vertical"] == pytest.approx(1.96 * 0.003, rel=0.05)
    assert bars["rotation about north"] == pytest.approx(1.96 * 0.003 / (10 / 12**0.5), rel=0.05)


def test_a_guessed_open_side_is_called_a_guess():
    scans = [WALL.scan(k, 5000) for k in (0, 1)]
    guessed, known = (splinedeform.difference(*surfaces(scans, viewpoint=each)) for each in (None, WALL.viewpoint))
    assert [splinedeform.summarize(each)["open_side_guessed"] for each in (guessed, known)] == [True, False]
    assert "is a guess" in " ".join(splinedeform.summarize(guessed)["notes"])
