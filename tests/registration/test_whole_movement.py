"""A structure that moves as a whole is never called unmoved, and the change never sets its own error bar."""

from functools import cache

import numpy as np
import pytest
from scanned import GROUND, LONG_WALL, YARD, compared, face, sampled
from simulated import SITE, Structure, dome, flat, surfaces, write_las

import splinedeform
from splinedeform import Polygons
from splinedeform.core.report.pages import comparison_page
from splinedeform.core.summary.verdicts import verdict

NOISE, POINTS = 0.002, 12_000
DECK, SLAB = Structure((24, 6), flat(0, 0)), Structure((12, 12), flat(0, 0))
SAGGING = DECK.but(change=lambda a, b: -np.sin(np.pi * a / 24))


def text_of(result):
    return " ".join(verdict(splinedeform.summarize(result)))


def budget_of(result):
    return {each["component"]: each for each in splinedeform.summarize(result)["budget"]}


def written(folder, scans):
    return [write_las(folder / f"{k}.las", each) for k, each in enumerate(scans)]


def yard(faces, move):
    """Two scans, in the later of which each wall has moved by `move(xyz)`."""
    later = [sampled([each], POINTS // 2, 1 + k) for k, each in enumerate(faces)]
    later[1:] = [each + move(each - SITE) for each in later[1:]]
    return [np.vstack([sampled([each], POINTS // 2, 9 + k) for k, each in enumerate(faces)]), np.vstack(later)]


@cache
def sagged(amount):
    return surfaces([SAGGING.scan(k * amount, POINTS, k) for k in (0, 1)])


def test_the_bars_of_a_sag_do_not_grow_with_it():
    results = [splinedeform.difference(*sagged(each)) for each in (0.025, 0.4)]
    assert [(each.verdict, each.datum.share) for each in results] == [("moved", 0)] * 2
    # Three of the six motions show on a deck, and each has the noise of a point. So has the misfit.
    assert [np.nanmean(each.lod95) for each in results] == pytest.approx([1.96 * 2 * NOISE] * 2, rel=0.1)
    assert [each.zones[0].peak for each in results] == pytest.approx([-0.025, -0.4], abs=0.001)


def test_an_alignment_leaves_a_sagging_deck_as_registered_and_says_so(tmp_path):
    result = splinedeform.compare(*written(tmp_path, [SAGGING.scan(k * 0.1, POINTS, k) for k in (0, 1)]), align=True)
    assert (result.verdict, result.zones[0].peak) == ("moved", pytest.approx(-0.1, abs=0.001))
    np.testing.assert_allclose(result.alignment, np.eye(4), atol=1e-9)
    assert "left as registered" in text_of(result)
    assert "No part is stable" in comparison_page(result)


def test_the_straight_flank_of_a_wide_trough_is_not_stable():
    trough = SLAB.but(change=lambda a, b: -0.02 * np.exp(-((a - 6) ** 2) / 18))
    result = splinedeform.difference(*trough.surfaces(POINTS), align=True)
    assert (result.verdict, [each.direction for each in result.zones]) == ("moved", ["away"])
    assert np.abs(trough.errors(result)[1]).max() < 0.001


@pytest.mark.parametrize("reach", [9, 12])
def test_a_long_slide_along_a_battered_arch_is_not_taken_for_its_bending(reach):
    """A slide of decimetres downstream and up the batter changes the face by the same few millimetres as the bend."""

    def arch(a, b):
        return (30 + 0.15 * b) * np.sin((a - 15) / 30), (30 + 0.15 * b) * np.cos((a - 15) / 30), b

    dam = Structure((30, 12), arch, lambda a, b: 0.006 * np.maximum(1 - ((a - 15) / reach) ** 2, 0))
    result = splinedeform.difference(*dam.surfaces(4 * POINTS), align=True)
    assert result.datum.removed < 0.01
    assert np.nanmax(result.deformation) == pytest.approx(0.006, abs=0.001)


def test_a_cantilever_is_no_tilt():
    result = splinedeform.difference(*DECK.but(change=lambda a, b: -0.05 * (a / 24) ** 2).surfaces(POINTS))
    assert (result.verdict, result.zones[0].peak) == ("moved", pytest.approx(-0.05, abs=0.001))


@pytest.mark.parametrize("side", [0.7, 3])
def test_a_small_stable_area_in_a_corner_removes_a_shift_and_invents_no_tilt(tmp_path, side):
    scans = [SLAB.scan(0, POINTS, k) + np.array([0, 0, 0.1 * k]) for k in (0, 1)]
    corner = Polygons([[SITE[:2] + 0.5 + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])]])
    result = splinedeform.compare(*written(tmp_path, scans), stable=corner, align=True)
    assert result.verdict == "none"
    assert np.nanmax(np.abs(result.deformation)) < 0.006


def test_gentle_relief_fixes_a_shift_along_the_ground():
    gentle = SLAB.but(relief=lambda a, b: 0.04 * np.sin(1.2 * a) * np.cos(b))
    result = compared(*(gentle.scan(0, POINTS, k) + np.array([0.12 * k, 0, 0]) for k in (0, 1)), align=True)
    assert (result.verdict, result.datum.removed) == ("offset", pytest.approx(0.12, rel=0.05))
    assert np.nanmean(np.abs(result.deformation)) < 0.0002


def test_grass_does_not_make_the_slide_of_a_wall_plausible():
    def scan(k):
        wall = sampled([LONG_WALL], POINTS // 2, k, 0.001) + np.array([0, 0.03 * k, 0])
        return np.vstack([sampled([GROUND], POINTS, 2 + k, 0.015), wall])

    result = compared(scan(0), scan(1), align=True)
    assert result.verdict == "offset"
    assert np.nanmedian(result.sheets["wall"].deformation) == pytest.approx(-0.03, abs=0.001)


def test_a_bowl_within_a_drawn_stable_area_is_still_found():
    bowl = SLAB.but(change=lambda a, b: -0.02 * dome(a, b, (4, 6), 2.5))
    area = Polygons([[SITE[:2] + np.array([[0, 0], [8, 0], [8, 12], [0, 12]])]])
    result = splinedeform.difference(*bowl.surfaces(POINTS), stable=area, align=True)
    assert [each.peak for each in result.zones] == [pytest.approx(-0.02, abs=0.001)]


def test_a_sag_is_still_found_in_scans_that_were_never_registered(tmp_path):
    scans = [SAGGING.scan(k * 0.04, POINTS, k) + np.array([0, 0, 0.8 * k]) for k in (0, 1)]
    result = splinedeform.compare(*written(tmp_path, scans), align=True)
    assert (result.verdict, np.nanmax(np.abs(result.deformation)) < 0.04) == ("moved", True)
    assert "more than a registration is usually off" in text_of(result)


@pytest.mark.parametrize("align", [False, True])
def test_the_stable_part_may_be_a_minority(align):
    sunk = SLAB.but(change=lambda a, b: -0.1 * (a > 3))
    scans = [sunk.scan(k, POINTS) + np.array([0, 0, 0.002 * k]) for k in (0, 1)]
    result = compared(*scans, align=align)
    (zone,) = result.zones
    assert (zone.direction, zone.area) == ("away", pytest.approx(108, rel=0.03))
    assert (zone.mean, result.datum.offset) == pytest.approx((-0.1 + 0.002 * (not align), 0.002), abs=0.002)
    assert 0.1 < result.datum.share < 0.25


def test_a_hollow_with_wide_tails_does_not_hide_a_large_offset():
    hollow = SLAB.but(change=lambda a, b: 0.02 - 0.03 * np.exp(-((a - 6) ** 2 + (b - 6) ** 2) / 2.9))
    result = splinedeform.difference(*hollow.surfaces(2 * POINTS))
    assert [each.direction for each in result.zones] == ["away"]
    assert result.datum.offset == pytest.approx(0.02, abs=0.0005)


def test_a_zone_is_what_moved_against_the_stable_part_and_its_figures_are_those_of_the_map():
    hollow = SLAB.but(change=lambda a, b: 0.02 - 0.03 * dome(a, b, (6, 6), 4))
    result = splinedeform.difference(*hollow.surfaces(POINTS), alarm=0.015)
    (zone,) = result.zones
    assert (zone.direction, zone.peak, zone.against_rest) == ("away", *map(pytest.approx, (-0.01, -0.03), [0.1] * 2))
    assert zone.area > 30
    assert splinedeform.summarize(result)["loss_volume_m3"] == pytest.approx(
        np.nansum(np.minimum(result.deformation, 0) * result.sheet.areas), rel=0.01
    )


@pytest.mark.parametrize("slide", [0.02, 0.3])
def test_the_only_wall_of_a_yard_that_slid_stays_in_the_map_with_both_readings(tmp_path, slide):
    scans = yard([GROUND, LONG_WALL], lambda xyz: [0, slide, 0])
    result = splinedeform.compare(*written(tmp_path, scans), align=True)
    assert (result.verdict, result.datum.unfixed) == ("offset", ["wall"])
    assert np.nanmedian(result.sheets["wall"].deformation) == pytest.approx(-slide, abs=0.0005)
    assert np.nanmax(result.sheets["wall"].lod95) < 5 * NOISE
    for text in (text_of(result), comparison_page(result)):
        assert "Either wall has moved, or the registration is off" in text
    assert "Wall. Unrolled" in text
    assert splinedeform.difference(result.earlier, result.later, registration_error=0.002).verdict == "moved"


@pytest.mark.parametrize("size", [0.02, 0.3])
def test_a_large_motion_with_two_witnesses_is_removed_and_is_an_offset_unless_an_area_vouches(tmp_path, size):
    files = written(tmp_path, yard(YARD, lambda xyz: [-size, size, 0]))
    result = splinedeform.compare(*files, align=True)
    assert np.abs(result.points.attributes["deformation"]).mean() < 0.0003
    assert (result.verdict, result.datum.removed) == ("offset", pytest.approx(np.hypot(size, size), rel=0.02))
    everything = Polygons([[SITE[:2] + np.array([[-2, -9], [13, -9], [13, 2], [-2, 2]])]])
    assert splinedeform.difference(result.earlier, result.later, stable=everything, align=True).verdict == "none"


@pytest.mark.parametrize("top", [0.005, 0.02])
def test_a_wall_that_leans_has_moved_and_its_bar_is_that_of_the_registration(top):
    result = compared(*yard([GROUND, LONG_WALL], lambda xyz: np.outer(xyz[:, 2], [0, -top / 4, 0])))
    assert (result.verdict, [(each.sheet, each.direction) for each in result.zones]) == ("moved", [("wall", "towards")])
    assert np.nanmedian(result.sheets["wall"].lod95) < 3 * NOISE
    assert max(each.lod95 or 0 for each in result.rigid.motions[:3]) < 3 * NOISE


def test_a_stable_area_on_the_ground_does_not_vouch_for_a_wall():
    pair = surfaces(yard([GROUND, LONG_WALL], lambda xyz: [0, 0.003, 0]))
    pavement = Polygons([[SITE[:2] + np.array([[1, -7], [11, -7], [11, -2], [1, -2]])]])
    result = splinedeform.difference(*pair, stable=pavement, align=True)
    wall = result.sheets["wall"]
    assert (result.verdict, np.nanmax(np.abs(wall.significant))) == ("offset", 0)
    assert "does not fix every shift and tilt of wall" in text_of(result)


def test_overlapping_stations_lower_the_ceiling_of_the_misfit(tmp_path):
    """A sag of three times the noise could be the misfit of unknown scans, but not of stations that agree."""
    scans, station = [SAGGING.scan(k * 3 * NOISE, 2 * POINTS, k) for k in (0, 1)], 1 + np.arange(2 * POINTS) % 2
    numbered = splinedeform.compare(
        *(write_las(tmp_path / f"{k}.las", each, point_source_id=station) for k, each in enumerate(scans))
    )
    merged = compared(*scans)
    assert (numbered.verdict, merged.verdict) == ("moved", "offset")
    ceilings = [budget_of(each)["misfit"]["ceiling_m"] for each in (numbered, merged)]
    assert ceilings == pytest.approx([NOISE / 4, NOISE], rel=0.2)
    assert "overlaps of the stations" in budget_of(numbered)["misfit"]["rests_on"]
    assert splinedeform.difference(merged.earlier, merged.later, align=True).verdict == "offset"


def test_the_budget_adds_up_to_the_bars():
    result = splinedeform.difference(*sagged(0.025))
    sizes = [each["size_m"] for name, each in budget_of(result).items() if name != "correlated noise"]
    assert 1.96 * np.linalg.norm(sizes) == pytest.approx(np.nanmedian(result.lod95), rel=0.02)


@pytest.mark.parametrize("align", [False, True])
def test_a_series_follows_a_deck_that_sags_as_a_whole(align):
    epochs = surfaces([SAGGING.scan(0.015 * k, 6000, k) for k in range(4)])
    series = splinedeform.series(epochs, dates=[f"{2020 + k}-01-01" for k in range(4)], align=align)
    assert (series.verdict, series.behaviour) == ("moved", "steady")
    assert np.nanmin(series.rate.deformation) == pytest.approx(-0.015, abs=0.0005)


def test_track_never_aligns_a_slide_away_in_silence(tmp_path):
    rough = SLAB.but(relief=lambda a, b: 0.012 * np.sin(3 * a + np.sin(b)) * np.cos(2.5 * b))
    scans = [rough.scan(0, 2 * POINTS, k) + np.array([0.04 * k, 0, 0]) for k in (0, 1)]
    result = splinedeform.track(*written(tmp_path, scans), align=True)
    difference = splinedeform.summarize(result)["difference"]
    assert (result.verdict, difference["removed_m"]) == ("offset", pytest.approx(0.04, rel=0.2))


def test_a_deck_between_its_abutments_may_be_a_soffit():
    deck, ends = face((0, 0, 4), (14, 0, 0), (0, 6, 0)), [face((x, 0, 0), (0, 6, 0), (0, 0, 4)) for x in (0, 14)]
    sites = (surfaces([sampled(faces, POINTS)])[0].site for faces in ([deck, *ends], [GROUND, LONG_WALL]))
    assert [splinedeform.summarize(each)["open_side_guessed"] for each in sites] == [True, False]
