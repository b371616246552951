"""What is an object, and what is change."""

import numpy as np
import pytest
from scanned import GROUND, LONG_WALL, STATIONS, VAN, around, box, compared, face, facing, sampled, scanned
from simulated import SITE

import splinedeform

CORNER = [GROUND, LONG_WALL]
HIGH = [(1, -4, 6), (11, -4, 6), (6, -7.5, 6), (6, -0.5, 6)]
THINGS = {
    "a van before the wall": (CORNER, VAN, (3.5, 1.7, 1.9)),
    "a van on bare ground": ([GROUND], VAN, (3.5, 1.7, 1.9)),
    "a loaded pallet": (CORNER, box((6, -3.5, 0), (7.2, -2.7, 0.6)), (1.2, 0.8, 0.6)),
    "a person": (CORNER, box((6, -3, 0), (6.5, -2.7, 1.8)), (0.5, 0.3, 1.8)),
}


@pytest.mark.parametrize("epoch", ["earlier", "later"])
@pytest.mark.parametrize(("site", "thing", "size"), THINGS.values(), ids=THINGS)
def test_an_object_is_listed_and_is_never_movement(site, thing, size, epoch):
    scans = [scanned(site + thing * (epoch == each), STATIONS, seed=k) for k, each in enumerate(("earlier", "later"))]
    result = compared(*scans)
    (found,) = splinedeform.summarize(result)["objects"]
    centre = SITE + np.mean([each[0] + (each[1] + each[2]) / 2 for each in thing], axis=0)
    assert found["epoch"] == epoch
    assert np.linalg.norm([found[axis] for axis in "xyz"] - centre) < 0.4
    assert found["size_m"] == pytest.approx(size, abs=0.35)
    assert np.abs(result.points.attributes["deformation"]).max() < 0.004
    assert not result.moved


def test_a_thing_that_stays_is_no_object():
    assert compared(*(scanned(CORNER + VAN, STATIONS, seed=k) for k in (0, 1))).objects == []


def _pyramid(x, y, half, height):
    """Faces that run on below the ground, so that what shows of them is a pyramid."""
    corners = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) * half - [0, 0, height]
    return [face((x, y, height), a, b) for a, b in zip(corners, np.roll(corners, 1, axis=0))]


PIT = [*around(GROUND, (4.5 / 12, 3 / 8), (7.5 / 12, 5 / 8)), *box((4.5, -5, -1), (7.5, -3, 0))[:5], LONG_WALL]
SCAR = [GROUND, *around(LONG_WALL, (5 / 12, 1.5 / 4), (7 / 12, 3 / 4)), *box((5, 0, 1.5), (7, 0.4, 3))]
CHANGES = {
    "a pit with vertical sides": (PIT, HIGH, -6),
    "a heap": (CORNER + _pyramid(6, -4, 2, 1.4), HIGH, 16 * 1.4 / 3),
    "a heap against the wall": (CORNER + _pyramid(6, 0, 2.4, 1.6), STATIONS, 4.8**2 * 1.6 / 6),
    "a new slab": (CORNER + box((4, -5, 0), (8, -2, 0.2)), HIGH, 2.4),
    "a rockfall scar": ([*SCAR[:7], *SCAR[8:]], [*STATIONS, (6, -4, 2)], -1.2),
}


@pytest.mark.parametrize("sign", [1, -1], ids=["made", "undone"])
@pytest.mark.parametrize(("changed", "stations", "volume"), CHANGES.values(), ids=CHANGES)
def test_a_change_with_sides_has_its_volume_whichever_epoch_has_it(changed, stations, volume, sign):
    scans = [scanned(each, stations, seed=k) for k, each in enumerate((CORNER, changed))]
    summary = splinedeform.summarize(compared(*scans[::sign]))
    assert summary["objects"] == []
    assert summary["net_volume_m3"] == pytest.approx(sign * volume, rel=0.05)
    assert summary["net_volume_lod95_m3"] < 0.2 * abs(volume)


@pytest.mark.parametrize("push", [0.02, 0.2, -0.3])
def test_a_wall_that_moved_as_a_whole_is_no_object_and_leaves_the_ground_alone(push):
    moved = face((0, -push, 0), (12, 0, 0), (0, 0, 4))
    result = compared(scanned(CORNER, STATIONS), scanned([GROUND, moved], STATIONS, seed=1))
    assert facing(result, (0, -1, 0))["median_deformation_m"] == pytest.approx(push, abs=0.001)
    assert np.nanmax(np.abs(result.sheets["ground"].deformation)) < 0.003
    assert result.objects == []


def test_a_shelf_that_only_one_epoch_saw_is_not_a_risen_floor():
    shelf, floor = face((5, -5, 1.2), (1, 0, 0), (0, 1, 0)), around(GROUND, (5 / 12, 3 / 8), (6 / 12, 4 / 8))
    result = compared(sampled(CORNER), sampled([*floor, shelf, LONG_WALL], seed=1))
    assert np.abs(result.points.attributes["deformation"]).max() < 0.003
