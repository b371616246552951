import numpy as np
import pytest
from scanned import STATIONS, YARD, box, compared, face, facing, sampled, scanned
from scipy.spatial.transform import Rotation
from simulated import SITE, SLAB, TUNNEL, dome, nothing, surfaces, write_las

import splinedeform
from splinedeform import Polygons, SplineDeformError
from splinedeform.core.report.pages import comparison_page

FLAT = SLAB.but(relief=nothing)
WEST = Polygons([[SITE[:2] + np.array([[-1, -1], [2.9, -1], [2.9, 9], [-1, 9]])]], name="west")


def misregistered(structure, shift, turn=(0, 0, 0), count=40_000):
    later = structure.scan(1, count)
    centre = later.mean(axis=0)
    return surfaces([structure.scan(0, count), centre + Rotation.from_rotvec(turn).apply(later - centre) + shift])


@pytest.fixture(scope="module")
def tilted():
    return misregistered(FLAT, (0, 0, 0.005), (0.0004, -0.0003, 0))


def motions(rigid):
    return {each["name"]: each["value"] for each in rigid["motions"]}


def test_a_real_tilt_is_reported_and_never_removed_unasked():
    summary = splinedeform.summarize(
        splinedeform.difference(*misregistered(FLAT.but(change=nothing), (0, 0, 0.005), (0.0004, 0, 0)))
    )
    assert summary["median_deformation_m"] == pytest.approx(0.005, abs=1e-4)
    assert (summary["verdict"], summary["moved"], summary["alignment"]) == ("offset", None, None)
    assert summary["datum"]["offset_m"] == pytest.approx(np.hypot(0.005, 0.0004 * 8 / 12**0.5), rel=0.03)
    assert motions(summary["rigid"])["shift along the vertical"] == pytest.approx(0.005, abs=1e-4)
    assert motions(summary["rigid"])["rotation about east"] == pytest.approx(0.0004, abs=3e-5)
    assert summary["rigid"]["unobservable"] == ["shift along east", "shift along north", "rotation about the vertical"]
    assert summary["rigid"]["distortion_rms_m"] < 1e-4


def test_a_straight_tube_cannot_show_a_shift_along_its_axis():
    pipe = TUNNEL.but(form=lambda a, b: (a, 3 * np.cos(b / 3), -3 * np.sin(b / 3)), change=nothing, relief=nothing)
    rigid = splinedeform.summarize(splinedeform.difference(*misregistered(pipe, (0.003, 0.002, -0.004))))["rigid"]
    assert rigid["unobservable"] == ["shift along the axis", "rotation about the axis"]
    shift = sum(np.multiply(each["axis"], each["value"] or 0) for each in rigid["motions"][:3])
    np.testing.assert_allclose(shift, [0, 0.002, -0.004], atol=1e-4)


@pytest.mark.parametrize("stable", [WEST, "auto"])
def test_aligning_on_the_stable_area_leaves_the_real_movement(tilted, stable):
    result = splinedeform.difference(*tilted, stable=stable, align=True)
    _, error, lod95 = FLAT.errors(result)
    assert np.abs(error).mean() < 0.00015
    assert np.mean(np.abs(error) < lod95) > 0.92
    motion = splinedeform.summarize(result)["datum"]["alignment"]
    assert np.radians(motion["angles_deg"][0]) == pytest.approx(-0.0004, abs=4e-5)
    assert motion["left_as_registered"] == [
        "any level shift",
        "the rotation about the vertical",
    ]


def test_a_faint_bowl_is_not_taken_for_stable_ground():
    faint = FLAT.but(change=lambda a, b: 0.25 * FLAT.change(a, b))
    result = splinedeform.difference(*faint.surfaces(30_000), stable="auto")
    assert result.moved
    assert np.nanmedian(result.lod95) < 0.0003


def test_a_bias_on_the_stable_area_widens_the_bars_and_stays_in_the_map(tilted):
    result = splinedeform.difference(*tilted, stable=WEST)
    assert result.datum.bias == pytest.approx(0.005 - 0.0003 * 3.55, abs=2e-4)
    assert result.datum.share == pytest.approx(0.29, abs=0.02)
    assert np.mean(result.significant[result.datum.stable["ground"]] != 0) <= 0.05
    assert np.nanmedian(result.deformation) > 0.003


def test_relief_lets_a_horizontal_shift_be_removed():
    hilly = SLAB.but(
        relief=lambda a, b: 0.15 * np.sin(2 * a) * np.cos(1.5 * b), change=lambda a, b: 0.01 * dome(a, b, (7, 4), 1.5)
    )
    pair = misregistered(hilly, (0.02, -0.01, 0.003))
    result = splinedeform.difference(*pair, stable="auto", align=True)
    shift = sum(np.multiply(each.axis, each.value) for each in result.datum.motion.motions[:3])
    np.testing.assert_allclose(shift, [0.02, -0.01, 0.003], atol=5e-4)
    assert len(result.zones) == 1


def test_a_stated_registration_error_explains_an_offset():
    pair = misregistered(FLAT.but(change=nothing), (0, 0, 0.002))
    assert splinedeform.difference(*pair, registration_error=0).moved
    result = splinedeform.difference(*pair, registration_error=0.002)
    assert not result.moved
    assert np.nanmin(result.lod95) >= 1.96 * 0.002


def test_a_misregistration_is_allowed_for_by_default_and_a_bulge_is_still_found():
    pair = misregistered(FLAT, (0, 0, 0.002), (0.0001, -0.0002, 0))
    result = splinedeform.difference(*pair)
    truth, error, lod95 = FLAT.errors(result)
    assert np.mean(np.abs(error) < lod95) > 0.93
    assert np.median(lod95) < 0.003
    assert np.median(error[truth == 0]) == pytest.approx(0.002, abs=0.0005)
    assert (result.verdict, len(result.zones)) == ("moved", 1)


def test_a_tilt_is_allowed_for_at_its_ends_too_if_it_is_plausible_as_a_whole():
    still = FLAT.but(change=nothing)
    later = still.scan(1, 20_000, 1)
    tilt = later[:, 0] - later[:, 0].mean()
    later[:, 2] += 0.005 * tilt / tilt.std()  # up to 8.7 mm, where a point has 2 mm of noise
    result = splinedeform.difference(*surfaces([still.scan(0, 20_000), later]))
    assert np.mean(np.abs(result.significant) == 1) < 0.07


def test_a_bowl_that_the_offset_masks_is_still_a_zone():
    result = splinedeform.difference(*misregistered(FLAT, (0, 0, 0.005)))
    (zone,) = result.zones
    assert (result.verdict, zone.masked, zone.direction) == ("moved", True, "away")
    assert (zone.peak, zone.against_rest) == pytest.approx((-0.003, -0.008), abs=0.0005)
    assert "against the stable part" in comparison_page(result)


def test_an_offset_far_beyond_the_noise_is_flagged_though_it_is_only_an_offset():
    result = splinedeform.difference(*misregistered(FLAT.but(change=nothing), (0, 0, -0.05)))
    assert result.verdict == "offset"
    assert np.nanmax(result.significant) == -1


def test_of_two_facing_walls_the_one_that_was_pushed_has_moved():
    def room(push):
        floor, north = box((0, 0, 0), (6, 4, 3), inwards=True)[4], face((0, 4 - push, 0), (6, 0, 0), (0, 0, 3))
        return [floor, north, face((5, 0, 0), (-5, 0, 0), (0, 0, 3))]

    result = compared(sampled(room(0), noise=0.005), sampled(room(0.01), seed=1, noise=0.005))
    assert [facing(result, (0, way, 0))["moved"] for way in (-1, 1)] == [True, False]
    assert len(result.zones) == 1


def stations_of(seed, error):
    """The yard from two stations, each misplaced by about `error`."""
    rng = np.random.default_rng(seed)
    return [scanned(YARD, [each], 50_000, seed + k) + rng.normal(0, error, 3) for k, each in enumerate(STATIONS)]


def numbered(path, parts):
    numbers = np.repeat(np.arange(len(parts)) + 1, [len(each) for each in parts])
    return write_las(path, np.concatenate(parts), point_source_id=numbers)


def test_the_misfit_of_stations_is_in_the_bars_and_an_alignment_removes_it(tmp_path):
    files = [numbered(tmp_path / f"{seed}.laz", stations_of(seed, 0.001)) for seed in (10, 20)]
    plain, aligned = splinedeform.compare(*files), splinedeform.compare(*files, align=True)
    for result in (plain, aligned):
        assert result.verdict != "moved"
        assert splinedeform.summarize(result)["significant_share"] < 0.07
    assert aligned.alignment.shape == (4, 4)
    assert np.abs(aligned.points.attributes["deformation"]).mean() < 0.0001
    assert np.median(aligned.points.attributes["lod95"]) < 0.2 * 1.96 * plain.datum.station_misfit
    assert plain.datum.station_misfit == pytest.approx(0.0015, rel=0.5)


def test_a_cabinet_on_a_wall_leaves_the_wall_its_say_in_the_stations(tmp_path):
    """That wall shows that the second station is 2 mm too far north, and the edges of a thin slab do not."""
    faces = [*YARD, *box((5, -0.4, 1), (6.2, 0, 2.2)), *box((2, -3, 0), (10, -2, 0.02))]
    parts = [scanned(faces, [each], 40_000, k) + np.array([0, 0.002 * k, 0]) for k, each in enumerate(STATIONS)]
    surface = splinedeform.fit(numbered(tmp_path / "a.laz", parts))
    name = next(name for name, each in surface.sheets.items() if abs(each.frame.normals[:, 1].mean()) > 0.9)
    sheet, counts = surface.sheets[name], []
    for xyz in parts:
        u, v, offset = sheet.frame.project(xyz.T)
        on = sheet.frame.grid.contains(u, v) & (np.abs(offset - sheet.spline(u, v)) < 0.01)
        counts.append(np.bincount(sheet.frame.grid.cell(u[on], v[on]), minlength=sheet.frame.grid.size))
    seen = sum(counts) > 3
    share, offsets = counts[1][seen] / sum(counts)[seen], surface.stations.offsets[name].ravel()[seen]
    assert abs(np.polyfit(offsets, share, 1)[0]) == pytest.approx(1 / 0.002, rel=0.15)


def test_each_file_in_a_folder_is_a_station(tmp_path):
    first, second = stations_of(10, 0)
    write_las(tmp_path / "a.laz", first)
    write_las(tmp_path / "b.laz", second + np.array([0, 0, 0.002]))
    stations = splinedeform.fit(tmp_path).stations
    assert stations.count == 2
    assert 0.0007 < stations.misfit < 0.002 / np.sqrt(2)


@pytest.mark.parametrize("seed", [0, 1])
def test_two_degrees_and_ten_centimetres_are_recovered_where_half_has_changed(tmp_path, seed):
    rng, faces = np.random.default_rng(seed), box((0, 0, 0), (2, 1.6, 1.2), inwards=True)
    earlier, later = (sampled(faces, 80_000, seed + k, noise=0.001) - SITE for k in (10, 20))
    away = (later - later.mean(axis=0)) * (later[:, :1] + 0.3 * later[:, 1:2] > 1.24)
    later -= away * (0.012 + 0.005 * np.sin(5 * later[:, 2:]))
    axis, shift = (each / np.linalg.norm(each) for each in rng.normal(size=(2, 3)))
    moved = Rotation.from_rotvec(np.radians(2) * axis).apply(later) + 0.1 * shift + SITE
    files = write_las(tmp_path / "a.laz", earlier + SITE), write_las(tmp_path / "b.laz", moved)
    matrix = splinedeform.compare(*files, align=True).alignment
    assert np.linalg.norm(moved @ matrix[:3, :3].T + matrix[:3, 3] - SITE - later, axis=1).max() < 0.0005


def test_a_stable_area_beside_the_scans_is_refused(tilted):
    with pytest.raises(SplineDeformError, match=r"stable area \(far\) covers almost nothing"):
        splinedeform.difference(*tilted, stable=Polygons([[WEST.rings[0][0] + 500]], name="far"))


@pytest.mark.parametrize(("phase", "height"), [(0.01, 0.65), (0.02, 0.3)])
def test_scan_lines_that_meet_a_steep_step_at_other_places_are_no_movement(phase, height):
    def scan(phase, seed):
        x, y = (each.ravel() for each in np.meshgrid(np.arange(phase, 8, 0.04), np.arange(phase, 6, 0.03)))
        z = height * ((np.abs(x - 4) < 1) & (np.abs(y - 3) < 1)) + np.random.default_rng(seed).normal(0, 0.001, len(x))
        return SITE + np.column_stack([x, y, z])

    pair = surfaces([scan(0.001, 0), scan(phase, 1)], "horizontal")
    assert splinedeform.difference(*pair, registration_error=0).verdict == "none"


def test_gentle_relief_does_not_cost_a_slab_its_stable_part():
    result = splinedeform.difference(*surfaces([SLAB.scan(0, 8000, 5), SLAB.scan(1.5, 8000, 55)]))
    assert result.datum.share > 0.55
    assert np.linalg.norm(result.datum.motion.shift) < 0.001
