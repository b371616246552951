"""Collapses and losses are measured or listed, and shadows are not."""

import numpy as np
import pytest
from scanned import BREACHED, GROUND, LONG_WALL, STATIONS, VAN, YARD, around, box, compared, face, sampled, scanned
from simulated import SITE, SLAB, surfaces

import splinedeform
from splinedeform.core.base.geodata import Polygons

ROOM = box((0, 0, 0), (10, 6, 3), inwards=True)
HOLED = around(ROOM[5], (0.2, 0.3), (0.7, 0.7))


def summary_of(*epochs, count=25_000, **options):
    """Both epochs have the same density."""
    areas = [sum(np.linalg.norm(np.cross(*one[1:])) for one in faces) for faces in epochs]
    scans = (sampled(faces, round(count * areas[k] / areas[0]), k) for k, faces in enumerate(epochs))
    return splinedeform.summarize(compared(*scans, **options))


LOST = {
    "a third of a wall": ([GROUND, LONG_WALL], [GROUND, *BREACHED], 16, (6, 0, 2)),
    "a whole wall": (YARD, YARD[:2], 24, (0, -3, 2)),
    "a wall in the open": ([GROUND, face((2, -4, 0), (8, 0, 0), (0, 0, 2))], [GROUND], 16, (6, -4, 1)),
    "a parapet": ([GROUND, LONG_WALL], [GROUND, face((0, 0, 0), (12, 0, 0), (0, 0, 3.5))], 6, (6, 0, 3.75)),
    "a part of a roof": (ROOM, ROOM[:5] + HOLED, 12, (5, 2.7, 3)),
}


@pytest.mark.parametrize(("whole", "rest", "area", "middle"), LOST.values(), ids=LOST)
def test_what_only_one_scan_shows_is_missing_or_new(whole, rest, area, middle):
    for key, other, epochs in (("missing", "new_surface", (whole, rest)), ("new_surface", "missing", (rest, whole))):
        summary = summary_of(*epochs)
        areas, places = zip(*((each["area_m2"], [each[axis] for axis in "xyz"]) for each in summary[key]))
        assert sum(areas) == pytest.approx(area, rel=0.2)
        assert np.average(places, axis=0, weights=areas) == pytest.approx(SITE + middle, abs=0.5)
        assert all("not scanned" in each["state"] for each in summary[key])
        assert (summary[other], summary["objects"], summary["verdict"]) == ([], [], "none")


BEHIND = [face((0, 0, 0), (12, 0, 0), (0, 5, 0)), face((-6, 5, 0), (24, 0, 0), (0, 0, 9))]


def test_a_wall_that_the_scanner_saw_through_is_gone_and_one_behind_a_van_is_hidden():
    earlier = scanned([GROUND, LONG_WALL, *BEHIND], STATIONS, 40_000)
    gone, hidden = (
        splinedeform.summarize(compared(earlier, scanned(each, STATIONS, 40_000, 1), viewpoint=SITE + STATIONS))
        for each in ([GROUND, *BREACHED, *BEHIND], [GROUND, LONG_WALL, *BEHIND, *VAN])
    )
    assert (gone["verdict"], [each["state"] for each in gone["missing"]]) == ("moved", ["gone"])
    assert gone["missing_area_m2"] == pytest.approx(16, rel=0.2)
    assert (hidden["missing"], len(hidden["objects"]), hidden["moved"]) == ([], 1, False)
    assert hidden["hidden_area_m2"] > 5


def test_the_shadow_of_a_van_is_not_missing_without_viewpoints_either():
    result = compared(scanned(YARD, STATIONS, 40_000), scanned(YARD + VAN, STATIONS, 40_000, 1))
    assert result.account.missing == []


def test_a_van_in_the_yard_does_not_explain_a_collapse_away():
    van = box((4, -7, 0.2), (7.5, -5.3, 2.1))
    summary = summary_of([GROUND, LONG_WALL], [GROUND, *BREACHED, *van])
    assert (len(summary["objects"]), summary["missing_area_m2"]) == (1, pytest.approx(16, rel=0.2))


CLIFF = face((0, 0, 0), (16, 0, 0), (0, 0, 8))
YARD_OF_20 = face((0, 0, 0), (20, 0, 0), (0, 20, 0))


def _ledge(width, depth, height):
    """Its sides, its front and its underside, which are what a scanner on the ground sees."""
    faces = box((6, -depth, 4), (6 + width, 0, 4 + height))
    return [*around(CLIFF, (6 / 16, 0.5), ((6 + width) / 16, 0.5 + height / 8)), *faces[:3], faces[4]]


def _quarry(y):
    return [
        face((0, -10, 0), (20, 0, 0), (0, 10 + y, 0)),
        face((0, y, 0), (20, 0, 0), (0, 0, 6)),
        face((0, y, 6), (20, 0, 0), (0, 9 - y, 0)),
    ]


BUILDING = box((6, 6, 0), (14, 12, 5))
VOLUMES = {
    "a ledge": (_ledge(3, 1.5, 2), [CLIFF], -9),
    "a ledge that stood out further than it is high": (_ledge(2, 1.4, 1.2), [CLIFF], -3.36),
    "a ledge above the ground": ([*_ledge(3, 1, 2), GROUND], [CLIFF, GROUND], -6),
    "a building": ([*around(YARD_OF_20, (0.3, 0.3), (0.7, 0.6)), *BUILDING[:4], BUILDING[5]], [YARD_OF_20], -240),
    "a new building": ([YARD_OF_20], [*around(YARD_OF_20, (0.3, 0.3), (0.7, 0.6)), *BUILDING[:4], BUILDING[5]], 240),
    "a quarry face": (_quarry(0), _quarry(4), -480),
}


@pytest.mark.parametrize(("earlier", "later", "volume"), VOLUMES.values(), ids=VOLUMES)
def test_a_volume_is_the_space_between_the_surfaces_on_whichever_sheets(earlier, later, volume):
    summary = summary_of(earlier, later, count=40_000, alarm="50mm")
    assert summary["net_volume_m3"] == pytest.approx(volume, rel=0.1)
    assert abs(summary["net_volume_m3"] - volume) < summary["net_volume_lod95_m3"] + 0.03 * abs(volume)
    assert (summary["verdict"], summary["limit_reached"]) == ("moved", "alarm")
    assert summary["objects"] == summary["missing"] == []


def _cone(a, b):
    return np.maximum(2.4 - 0.8 * np.hypot(a - 5, b - 4), 0)


def _bank(a, b):
    return np.maximum(1.6 - np.abs(b - 4) / 1.5, 0)


EARTHWORKS = {
    "a stockpile": (_cone, lambda a, b: 0 * a, -np.pi * 9 * 2.4 / 3),
    "a bank": (_bank, lambda a, b: np.minimum(_bank(a, b), 0.8 + 9 * (np.abs(a - 5) > 3)), -6 * 0.8 * 1.2),
}


@pytest.mark.parametrize(("before", "after", "volume"), EARTHWORKS.values(), ids=EARTHWORKS)
def test_earthworks_that_were_taken_away_have_their_volume(before, after, volume):
    result = compared(*(SLAB.but(relief=each).scan(0, 25_000, k) for k, each in enumerate((before, after))))
    summary = splinedeform.summarize(result)
    assert summary["net_volume_m3"] == pytest.approx(volume, rel=0.02)
    assert not [each for each in summary["notes"] if "slid" in each]


def test_a_wall_that_toppled_is_missing_and_lies_on_the_ground():
    lying = box((4, -4, 0), (8, 0, 0.3))
    summary = summary_of(
        [GROUND, LONG_WALL], [*around(GROUND, (1 / 3, 0.5), (2 / 3, 1)), *BREACHED, *lying[:3], lying[5]]
    )
    assert summary["missing_area_m2"] == pytest.approx(16, rel=0.2)
    assert (summary["verdict"], summary["gain_volume_m3"]) == ("moved", pytest.approx(4.8, rel=0.1))


def _standing(low, size, shift):
    low = np.add(low, shift)
    hole = [(each[:2] - GROUND[0, :2]) / [12, 8] for each in (low, low + size)]
    faces = box(low, low + size)
    return [*around(GROUND, *hole), *faces[:4], faces[5], LONG_WALL]


@pytest.mark.parametrize("shift", [(0.5, -0.3, 0), (4, 0, 0)])
@pytest.mark.parametrize(("size", "portable"), [((3.5, 1.7, 1.9), True), ((2, 1.5, 5), False)], ids=["van", "pier"])
def test_a_thing_at_another_place_is_displaced(size, portable, shift):
    summary = summary_of(*(_standing((2, -5, 0), size, each) for each in ((0, 0, 0), shift)), alarm="100mm")
    (thing,) = summary["displaced"]
    assert thing["shift_m"] == pytest.approx(shift, abs=thing["length_lod95_m"])
    assert (thing["length_lod95_m"] < 0.1, thing["portable"]) == (True, portable)
    assert (summary["verdict"], summary["limit_reached"]) == (("none", "none") if portable else ("moved", "alarm"))
    assert summary["missing"] == []


def test_a_pier_that_the_user_has_left_out_is_not_displaced():
    scans = (sampled(_standing((2, -5, 0), (2, 1.5, 5), (shift, 0, 0)), 15_000, shift) for shift in (0, 4))
    epochs, corners = surfaces(list(scans)), np.add(SITE[:2], [(1, -6), (9, -6), (9, -2.5), (1, -2.5), (1, -6)])
    whole, *parts = (
        splinedeform.difference(*epochs, **options)
        for options in ({}, {"exclude": Polygons([[corners]])}, {"sheets": ["wall 1"]})
    )
    assert (len(whole.account.displaced), whole.verdict) == (1, "moved")
    assert [(each.account.displaced, each.verdict) for each in parts] == [([], "none")] * 2


def test_a_ledge_that_was_scanned_from_below_is_a_loss_and_a_lorry_is_an_object():
    site, stations = [face((0, -12, 0), (16, 0, 0), (0, 12, 0)), CLIFF], [(4, -10, 1.6), (12, -10, 1.6)]
    things = box((2, -1.5, 3), (6, 0, 5)) + box((8, -3, 0.3), (15, -0.6, 3.2))
    summary = splinedeform.summarize(compared(scanned(site + things, stations), scanned(site, stations, seed=1)))
    assert abs(summary["net_volume_m3"] + 12) < summary["net_volume_lod95_m3"] < 4
    assert [each["x"] - SITE[0] for each in summary["objects"]] == [pytest.approx(11.5, abs=0.5)]
