"""Displacement vectors and rigid bodies, against known movement."""

import csv
import json
from dataclasses import replace

import laspy
import numpy as np
import pyogrio
import pytest
from scanned import box, face, sampled
from simulated import SITE, SLAB, Structure, correlated_noise, dome, flat, square, surfaces

import splinedeform
from splinedeform.cli import main

HILLS = correlated_noise((24, 24), (0.8, 0.8), np.random.default_rng(0))
ROUGH = Structure((12, 10), flat(20, 25), relief=lambda a, b: 0.05 * HILLS(a + 5, b + 5), noise=0.003)


def tracked(structure, field, count=30_000, later=None, **options):
    """The result, and the truth, the error and the lod95 of each of its vectors."""
    xyz = (later or structure).scan(1, count, 1)
    result = splinedeform.track(
        *surfaces([structure.scan(0, count), xyz + field(xyz - SITE)], viewpoint=structure.viewpoint), **options
    )
    points = result.points
    found, bars = (
        np.column_stack([points.attributes[form.format(axis)] for axis in "xyz"]) for form in ("d{}", "lod95_{}")
    )
    truth = field(points.xyz - SITE) + 0 * found
    return result, truth, found - truth, bars


def test_a_creeping_slope_is_recovered_and_compare_points_to_track():
    def creep(xyz):
        return np.outer(0.1 + 0.9 * dome(xyz[:, 0], xyz[:, 1], (4, 6), 12), [0.3, -0.8, -0.4])

    result, _, error, bars = tracked(ROUGH, creep)
    assert np.median(np.linalg.norm(error, axis=1)) < 0.012  # a fifth of the points' spacing
    assert np.mean(np.abs(error) < bars) > 0.9
    assert (result.verdict, result.bodies) == ("moved", [])


def test_a_large_movement_along_the_normal_does_not_bend_the_slide():
    def swelling(xyz):
        return np.outer(0.2 + 0.8 * np.sin(xyz[:, 0] / 4) * np.sin(xyz[:, 1] / 3), [0.4, 0.3, 0.8])

    error = tracked(ROUGH, swelling)[2]
    assert np.median(np.linalg.norm(error, axis=1)) < 0.012


def test_compare_says_when_its_map_is_a_slide_and_not_when_it_is_erosion():
    slid, far = (ROUGH.scan(0, 20_000, 1) + np.array(each) for each in ([0.08, 0.03, 0], [1.5, 0.5, 0]))
    worn = ROUGH.but(change=lambda a, b: -0.02 * np.abs(HILLS(b, a))).scan(1, 20_000, 1)
    first, *others = surfaces([ROUGH.scan(0, 20_000), slid, far, worn, ROUGH.scan(0, 20_000, 1)])
    summaries = [splinedeform.summarize(splinedeform.difference(first, each, registration_error=0)) for each in others]
    assert [each["sliding"] for each in summaries] == [True, True, False, False]
    assert "Use track" in summaries[0]["notes"][-1]


def test_a_slab_is_one_body_and_a_scar_is_none():
    def slab(xyz):
        return np.outer(square(xyz[:, 0], xyz[:, 1], (7, 7), 4.5), [0.02, -0.05, -0.04])

    result, truth, error, bars = tracked(
        ROUGH, slab, 50_000, ROUGH.but(change=lambda a, b: -0.15 * square(a, b, (2, 2), 1)), align=True
    )
    (body,) = splinedeform.summarize(result)["bodies"]
    assert body["shift_m"] == pytest.approx([0.02, -0.05, -0.04], abs=0.002)
    assert np.median(np.linalg.norm(error[truth.any(axis=1)], axis=1)) < 0.002
    assert np.mean(np.abs(error) < bars) > 0.9
    assert np.quantile(np.linalg.norm(error[~truth.any(axis=1)], axis=1), 0.97) < 0.01
    assert splinedeform.summarize(result)["worn_area_m2"] > 1


@pytest.mark.parametrize("correlated", [0, 0.002])
def test_a_smooth_plane_that_slid_gets_wide_bars_along_itself(correlated):
    plane = Structure((10, 8), flat(0, 0), correlated=correlated)
    _, _, error, bars = tracked(plane, lambda xyz: np.array([0.05, 0.02, 0]), 20_000)
    assert bars[:, :2].min() > 0.2 > 0.005 > np.median(bars[:, 2])
    assert np.abs(error[:, :2]).max() < 0.06


def masonry(stones):
    heights = np.random.default_rng(1).normal(0, stones, (99, 99))

    def relief(a, b):
        row = (b / 0.3).astype(int)
        along = a / 0.5 + 0.5 * (row % 2)
        return np.where((along % 1 < 0.16) | (b / 0.3 % 1 < 0.25), -0.015, heights[along.astype(int), row])

    return Structure((6, 3), flat(0, 90), relief=relief, noise=0.001)


@pytest.mark.parametrize("stones", [0, 0.006])
def test_masonry_never_locks_onto_the_wrong_joint_with_a_narrow_bar(stones):
    _, _, error, bars = tracked(masonry(stones), lambda xyz: np.array([0.35, 0, 0]), 50_000, registration_error=0)
    assert np.mean(np.abs(error) < bars) > 0.9
    assert np.median(np.abs(error[:, 0])) < 0.004 if stones else np.median(bars[:, 0]) > 0.4


@pytest.fixture(scope="module")
def pier(tmp_path_factory):
    """It leans 1.5 mm/m to the north-east, on a yard with two walls that did not move."""
    folder = tmp_path_factory.mktemp("pier")
    yard = [
        face((-6, -6, 0), (12, 0, 0), (0, 12, 0)),
        face((-6, 6, 0), (12, 0, 0), (0, 0, 4)),
        face((6, 6, 0), (0, -12, 0), (0, 0, 4)),
    ]
    scans = []
    for k in (0, 1):
        xyz = sampled([*yard, *box((-1.5, -1, 0), (1.5, 1, 7))[:4]], 70_000, k) - SITE
        own = (np.abs(xyz[:, 0]) < 1.52) & (np.abs(xyz[:, 1]) < 1.02)
        scans.append(
            SITE
            + (xyz + k * own[:, None] * np.outer(xyz[:, 2], [1.2e-3, 0.9e-3, 0]) + k * np.array([2e-3, -1e-3, 1e-3]))[
                ~own | (xyz[:, 2] > 0.02)
            ]
        )
    for k, each in enumerate(surfaces(scans)):
        splinedeform.save(each, folder / f"{k}.npz")
    assert (
        main(["track", str(folder / "0.npz"), str(folder / "1.npz"), "--align", "--alarm", "8mm", "--out", str(folder)])
        == 0
    )
    return folder


def test_a_pier_is_one_body_with_its_lean(pier):
    summary = json.loads((pier / "summary.json").read_text())
    (body,) = summary["bodies"]
    assert (body["tilt_mm_per_m"], body["tilt_bearing_deg"] / 30) == pytest.approx((1.5, 53.1 / 30), abs=0.1)
    assert (len(body["sheets"]), summary["limit_reached"]) == (4, "alarm")
    assert body["shift_lod95_m"][2] > 0.05  # smooth faces cannot show a settlement
    assert "mm/m to the north-east" in (pier / "report.html").read_text(encoding="utf-8")
    assert {"dx", "lod95_z", "sheet"} <= set(laspy.read(pier / "displacement.laz").point_format.extra_dimension_names)
    assert 300 < pyogrio.read_info(pier / "displacement.gpkg")["features"] < 1000


def test_all_three_components_are_checked_against_prism_readings(pier, tmp_path):
    x, y, z = SITE + np.array([0, -1.05, 5])
    (tmp_path / "p.csv").write_text(f"name,x,y,z\nTop,{x},{y},{z}\n")
    (tmp_path / "r.csv").write_text("name,dx_mm,dy_mm,dz_mm,sigma_mm\nTop,6.0,-4.5,0,0.3\n")
    table = splinedeform.sample(pier, tmp_path / "p.csv", tmp_path, readings=tmp_path / "r.csv").table
    assert (table["dx_m"][0], table["dy_m"][0]) == pytest.approx((0.006, 0.0045), abs=0.0005)
    with (tmp_path / "agreement.csv").open() as stream:
        assert {each["component"]: each["agrees"] for each in csv.DictReader(stream)} == {
            "east": "yes",
            "north": "no",
            "up": "yes",
        }


def test_a_slab_that_sank_has_moved_although_it_has_no_relief():
    floor = Structure((10, 8), flat(0, 0), change=lambda a, b: -0.05 * square(a, b, (5, 4), 3))
    summary = splinedeform.summarize(splinedeform.track(*floor.surfaces(15_000), alarm="20mm"))
    assert (summary["verdict"], summary["limit_reached"]) == ("moved", "alarm")
    assert summary["peak"]["shift_m"][2] == pytest.approx(-0.05, abs=0.004)


def test_a_slump_on_relief_that_repeats_is_the_peak_although_its_direction_is_in_doubt():
    rippled = Structure((10, 8), flat(0, 0)).but(
        relief=lambda a, b: 0.1 * np.sin(4 * a) * np.sin(4 * b), change=lambda a, b: -0.05 * dome(a, b, (6, 4), 2.5)
    )
    summary = splinedeform.summarize(splinedeform.track(*rippled.surfaces(12_000)))
    assert summary["peak_displacement_m"] == pytest.approx(0.05, rel=0.15)


def test_a_peak_without_a_vector_is_given_along_the_normal():
    result = splinedeform.track(*SLAB.surfaces(4000))
    ((name, sheet),) = result.sheets.items()
    vectors = np.where(result.comparison.sheets[name].deformation < -0.007, np.nan, sheet.vectors)
    summary = splinedeform.summarize(
        replace(result, displacement=replace(result.displacement, sheets={name: replace(sheet, vectors=vectors)}))
    )
    assert summary["peak"]["shift_m"] == pytest.approx([0, 0, -0.008], abs=0.001)
    assert summary["peak"]["horizontal_lod95_m"] > 0.008
