import laspy
import numpy as np
import pytest
import unregistered
from scanned import GROUND, LONG_WALL, YARD, box, sampled
from scipy.spatial.transform import Rotation
from simulated import SITE, cloud_of, dome, write_las
from unregistered import draw, loosened

import splinedeform
from splinedeform import Polygons, SplineDeformError
from splinedeform.core.base.poses import posed
from splinedeform.core.base.progress import Progress
from splinedeform.core.registration.belonging import misplaced
from splinedeform.core.registration.placing import Placing
from splinedeform.core.sites.facets import Facets, spacing_for

POINTS = 12_000


def placing(earlier, later):
    spacing = spacing_for(cloud_of(earlier).sample(len(earlier)), len(earlier))
    target, source = (Facets.of(each, spacing) for each in (earlier, later))
    return Placing(target[target.flat], source[source.flat])


@pytest.mark.parametrize("kind", [unregistered.terrain, unregistered.room])
def test_a_distinct_site_is_found_from_any_heading_and_origin(kind):
    site = draw(2, kind, 2 * POINTS)
    assert site.error(misplaced(placing(site.earlier, site.later), Progress()).pose) < 0.002


@pytest.mark.parametrize("kind", [unregistered.bare_hall, unregistered.sheet_piles])
def test_a_site_that_fits_in_two_ways_has_no_pose(kind):
    site = draw(2, kind, 2 * POINTS)
    found = misplaced(placing(site.earlier, site.later), Progress())
    assert (found.pose, found.rival.share("matched") > 0.5) == (None, True)


def test_the_cut_ends_of_folded_walls_do_not_speak_against_their_true_pose():
    site = draw(4049)
    both = placing(site.earlier, site.later)
    assert both.agreement(site.pose).share("contradicted") < 0.01
    assert both.search(Progress()).pose is None


def test_a_heap_that_went_to_the_far_end_of_level_ground_is_a_change():
    def scan(seed, x):
        a, b, noise = np.random.default_rng(seed).uniform(0, [[30], [20], [0.01]], (3, POINTS))
        return SITE + np.column_stack([a, b, noise + 3 * dome(a, b, (x, 10), 7)])

    assert misplaced(placing(scan(0, 8), scan(1, 22)), Progress()) is None


def ground(seed, relief, start=0.0, size=60.0):
    x, y, noise = np.random.default_rng(seed).uniform(0, [[size], [size], [0.01]], (3, round(3 * size**2)))
    return SITE + np.column_stack([x + start, y, relief(x + start, y) + noise])


def test_smooth_ground_from_elsewhere_is_not_fitted_in():
    hills = unregistered.waves(np.random.default_rng(3), 1, 70)
    found = misplaced(placing(ground(0, hills), ground(1, hills, 80, 30)), Progress())
    assert found.best is None


def test_ground_that_slid_through_the_same_outline_may_have_moved():
    hills = unregistered.waves(np.random.default_rng(0), 0.5, 12)
    assert misplaced(placing(ground(0, hills), ground(1, lambda x, y: hills(x - 3, y))), Progress()).slid


def test_a_van_that_was_parked_further_on_is_no_landmark():
    scans = [sampled([GROUND, LONG_WALL, *box((x, -4, 0), (x + 2, -3, 1.2))], POINTS, x) for x in (4, 6)]
    assert misplaced(placing(scans[0], loosened(np.random.default_rng(0), scans[1])[0]), Progress()).pose is None


def test_a_shift_along_a_wall_is_found_although_that_wall_and_the_ground_agree():
    found = misplaced(placing(bulged(0, 0), bulged(0, 1) + np.array([2, 0, 0])), Progress())
    assert (posed(SITE, found.pose) - SITE, found.slid) == (pytest.approx([-2, 0, 0], abs=0.002), False)


def test_the_rock_beside_a_dam_that_bent_is_the_stable_part_of_a_loose_scan(tmp_path):
    rock = unregistered.waves(np.random.default_rng(0), 0.15, 5)

    def scan(bend, seed):
        a, b, noise = np.random.default_rng(seed).uniform([[-15], [0], [0]], [[15], [10], [0.004]], (3, POINTS))
        bent = bend * np.maximum(1 - (a / 11) ** 2, 0) * (0.5 + b / 20)
        return SITE + np.column_stack([a, a**2 / 50 + rock(a, b) * np.clip(np.abs(a) - 11, 0, 1) + bent + noise, b])

    later = loosened(np.random.default_rng(6), true := scan(0.03, 7))[0]
    files = write_las(tmp_path / "a.las", scan(0, 0)), write_las(tmp_path / "b.las", later)
    np.testing.assert_allclose(
        posed(later, splinedeform.compare(*files, align=True).alignment), true, atol=0.005, rtol=0
    )


def bulged(amount, seed):
    xyz = sampled(YARD, POINTS, seed, 0.001)
    x, y, z = (xyz - SITE).T
    return xyz - np.outer(amount * (y > -0.01) * (z > 0.01) * dome(x, z, (8, 2), 1.9), [0, 1, 0])


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """The files, the later scan where it belongs, and its pose. The later file is in its scanner's own system."""
    folder, true = tmp_path_factory.mktemp("loose"), bulged(0.01, 1)
    later, pose = loosened(np.random.default_rng(0), true)
    earlier = write_las(folder / "2024-01-01.laz", bulged(0, 0))
    return (earlier, write_las(folder / "2025-01-01.laz", later, None, intensity=np.arange(POINTS))), true, pose


@pytest.fixture(scope="module")
def aligned(yard, tmp_path_factory):
    out = tmp_path_factory.mktemp("aligned")
    crop = Polygons([[SITE[:2] + np.array([[-1, -7], [13, -7], [13, 1], [-1, 1]])]])
    return splinedeform.compare(*yard[0], out, align=True, crop=crop, write_aligned=True), out


def test_the_change_is_measured_within_polygons_that_were_drawn_on_the_earlier_scan(aligned):
    summary = splinedeform.summarize(aligned[0])
    assert [each["peak_m"] for each in summary["zones"]] == [pytest.approx(0.01, abs=0.001)]
    outside = [summary[each]["left_out"]["outside the crop polygons"] for each in ("earlier", "later")]
    assert outside[1] == pytest.approx(outside[0], rel=0.15)
    assert not summary["missing"]


def test_a_checker_can_rebuild_the_matrix_from_the_shifts_and_angles_whose_bars_hold(yard, aligned):
    summary, pose = splinedeform.summarize(aligned[0]), yard[2]
    motion, matrix = summary["datum"]["alignment"], np.array(summary["alignment"])
    turn = Rotation.from_euler("zyx", motion["angles_deg"][::-1], degrees=True)
    later = laspy.read(yard[0][1]).xyz
    rebuilt = turn.apply(later - motion["point_in_later"]) + motion["point_in_later"] + motion["shift_m"]
    np.testing.assert_allclose(rebuilt, posed(later, matrix), atol=1e-6, rtol=0)
    wrong = posed(np.array(motion["point_in_later"]), pose) - motion["point"]
    turned = (turn * Rotation.from_matrix(pose[:3, :3]).inv()).as_rotvec(degrees=True)
    assert np.all(np.abs([wrong, turned]) < 1.5 * np.array([motion["shift_lod95_m"], motion["angles_lod95_deg"]]))
    assert max(motion["shift_lod95_m"]) < 0.0005
    assert (motion["unregistered"], motion["left_as_registered"], len(motion["residuals"])) == (True, [], 3)
    page = (aligned[1] / "report.html").read_text()
    assert all(each in page for each in (f"{matrix[0, 1]:.12f}", "The stable part fixes every shift", "Mean residual"))


def test_the_whole_later_scan_is_written_aligned_with_its_attributes(yard, aligned):
    written = laspy.read(aligned[1] / "aligned.laz")
    np.testing.assert_allclose(written.xyz, yard[1], atol=0.0006, rtol=0)
    assert (written.header.parse_crs().to_epsg(), list(written.intensity)) == (25832, list(range(POINTS)))


def test_without_an_alignment_two_frames_are_refused_although_their_ground_is_level(yard, tmp_path):
    middle = yard[1].mean(axis=0)
    turned = write_las(tmp_path / "b.laz", middle + Rotation.from_euler("z", 2).apply(yard[1] - middle))
    with pytest.raises(SplineDeformError, match=r"not in one frame: .* turned by 115 degrees .* --align"):
        splinedeform.track(yard[0][0], turned, registration_error=0.002)


def test_a_surface_that_was_aligned_when_it_was_fitted_is_compared_with_an_alignment(yard):
    earlier = splinedeform.fit(yard[0][0])
    result = splinedeform.difference(earlier, splinedeform.fit(yard[0][1], frame=earlier, align=True))
    np.testing.assert_allclose(posed(laspy.read(yard[0][1]).xyz, result.alignment), yard[1], atol=0.0005, rtol=0)


def test_a_series_aligns_each_epoch_on_the_baseline(yard, tmp_path):
    result = splinedeform.series(yard[0], tmp_path, align=True, write_aligned=True)
    assert splinedeform.summarize(result)["peak_rate_m_per_year"] == pytest.approx(0.01, abs=0.001)
    np.testing.assert_allclose(laspy.read(tmp_path / "aligned" / "2025-01-01.laz").xyz, yard[1], atol=0.0006, rtol=0)
    assert "Each epoch was aligned on the baseline" in (tmp_path / "report.html").read_text()


def test_a_plain_wall_is_refused_with_the_reason_and_is_left_as_registered_if_it_was(tmp_path):
    scans = [sampled([GROUND, LONG_WALL], POINTS, seed) for seed in (0, 1)]
    scans.append(loosened(np.random.default_rng(1), scans[1])[0])
    earlier, later, loose = (write_las(tmp_path / f"{k}.laz", each) for k, each in enumerate(scans))
    with pytest.raises(SplineDeformError, match=r"in more than one way.* Include in both scans something lasting"):
        splinedeform.compare(earlier, loose, align=True)
    motion = splinedeform.summarize(splinedeform.compare(earlier, later, align=True))["datum"]["alignment"]
    assert (motion["unregistered"], motion["left_as_registered"]) == (False, ["the shift along the bearing 090°"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"distortion": "dome"}, "needs --align"),
        ({"distortion": "bowl", "align": True}, "Choose from none, scale, dome"),
        ({"write_aligned": True}, "only with --align"),
    ],
)
def test_options_that_need_an_alignment_say_so(yard, tmp_path, options, words):
    with pytest.raises(SplineDeformError, match=words):
        splinedeform.compare(*yard[0], tmp_path, **options)
