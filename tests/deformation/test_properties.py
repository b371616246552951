"""What must hold for any input, on seeded random banks with a bulge and a sunken block."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from simulated import SITE, SLAB, dome, flat, square, surfaces

import splinedeform

SEEDS, POINTS = range(3), 20_000


@cache
def bank(seed):
    rng = np.random.default_rng(seed)
    bulge, block, side = rng.uniform((6, 2), (8, 6)), rng.uniform((1.5, 2), (3, 6)), rng.uniform(0.6, 1.2)
    return SLAB.but(
        form=flat(*rng.uniform((0, 10), (360, 40))),
        change=lambda a, b: 0.008 * dome(a, b, bulge, 1.8) - 0.012 * square(a, b, block, side),
        correlated=0.0004 * (seed % 2),
    )


@cache
def pair(seed, amount=1.0):
    return surfaces([bank(seed).scan(0, POINTS, seed), bank(seed).scan(amount, POINTS, seed + 100)])


@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_epochs_negates_the_map(seed):
    forth, back = splinedeform.difference(*pair(seed)), splinedeform.difference(*pair(seed)[::-1])
    np.testing.assert_allclose(back.deformation, -forth.deformation, atol=2e-6)
    np.testing.assert_allclose(back.lod95, forth.lod95, rtol=0.02)
    assert back.verdict == forth.verdict == "moved"


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 0.05), (2, 30)])
def test_turning_shifting_and_rescaling_the_site_changes_nothing(seed, scale):
    rng = np.random.default_rng(seed)
    turn, shift = Rotation.from_euler("z", rng.uniform(0, 7)), rng.uniform(-1e4, 1e4, 3)
    scans = [bank(seed).scan(0, POINTS, seed), bank(seed).scan(1, POINTS, seed + 100)]
    plain = splinedeform.difference(*pair(seed))
    other = splinedeform.difference(*surfaces([scale * turn.apply(each - SITE) + shift for each in scans]))
    back = turn.inv().apply(other.points.xyz - shift) / scale + SITE
    nearest = cKDTree(plain.points.xyz).query(back)[1]
    value, lod95 = (other.points.attributes[name] / scale for name in ("deformation", "lod95"))
    assert np.mean(np.abs(value - plain.points.attributes["deformation"][nearest]) < lod95) > 0.97
    assert np.median(lod95) == pytest.approx(np.median(plain.points.attributes["lod95"]), rel=0.25)
    assert (other.verdict, len(other.zones)) == (plain.verdict, len(plain.zones))


@pytest.mark.parametrize("error", [None, 0, 0.005])
def test_a_larger_change_is_never_harder_to_detect(error):
    flagged, moved = [], []
    for amount in (0.3, 1, 5, 25):
        result = splinedeform.difference(*pair(0, amount), registration_error=error)
        truth, _, lod95 = bank(0).errors(result)
        flagged.append(np.mean((np.abs(result.points.attributes["deformation"]) > lod95)[np.abs(truth) > 0.002]))
        moved.append(result.verdict == "moved")
    assert np.all(np.diff(flagged) > -0.02)
    assert moved == sorted(moved)
    assert flagged[-1] > 0.97
    assert moved[-1]


@pytest.mark.parametrize("error", [None, 0.002])
@pytest.mark.parametrize(("seed", "amount"), [(0, 0), (1, 0), (0, 0.3), (1, 1), (0, 25)])
def test_the_verdict_the_zones_the_limits_and_the_map_agree(seed, amount, error):
    result = splinedeform.difference(*pair(seed, amount), registration_error=error, warning=0.004, alarm=0.05)
    summary = splinedeform.summarize(result)
    assert bool(result.zones) == (result.verdict == "moved") == (summary["moved"] is True)
    for zone in result.zones:
        assert np.all(
            zone.sign * result.sheet.against_rest.take(zone.cells) > result.sheet.against_rest_lod95.take(zone.cells)
        )
        assert zone.masked != (result.significant.flat[zone.peak_cell] == zone.sign)
        assert zone.peak == result.deformation.flat[zone.peak_cell]
    largest = np.nanmax(np.abs(result.deformation))
    assert summary["limit_reached"] == ("alarm" if largest >= 0.05 else "warning" if largest >= 0.004 else "none")
    assert all(abs(each.peak) <= largest for each in result.zones)
    assert amount or not result.zones
