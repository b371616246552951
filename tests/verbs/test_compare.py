import csv
import json

import laspy
import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
from simulated import BANK, SITE, SLAB, WALL, write_las

import splinedeform
from splinedeform import Cancelled, SplineDeformError


def test_compare_recovers_a_known_settlement(slab_result):
    truth, error, _ = SLAB.errors(slab_result)
    assert np.sqrt(np.mean(error**2)) < 0.00025
    summary = splinedeform.summarize(slab_result)
    assert (summary["frame"], summary["moved"], summary["sign"]) == ("horizontal", True, "Positive is upwards.")
    assert summary["net_volume_m3"] == pytest.approx(-0.008 * np.pi * 9 / 4, abs=0.005)
    assert np.all(slab_result.points.attributes["significant"][truth < -0.001] == -1)


def test_compare_equals_the_chain_through_files(wall_files, tmp_path):
    splinedeform.parameterize(wall_files[0], tmp_path, viewpoint=WALL.viewpoint)
    for k, cloud in enumerate(wall_files):
        splinedeform.fit(cloud, tmp_path / str(k), frame=tmp_path / "frame.npz")
    chained = splinedeform.difference(tmp_path / "0" / "surface.npz", tmp_path / "1" / "surface.npz")
    direct = splinedeform.compare(*wall_files, viewpoint=WALL.viewpoint)
    np.testing.assert_array_equal(chained.deformation, direct.deformation)
    np.testing.assert_array_equal(chained.lod95, direct.lod95)
    assert splinedeform.summarize(chained) == splinedeform.summarize(direct)


@pytest.mark.parametrize(("structure", "cell_size"), [(SLAB, None), (SLAB, 0.5), (SLAB, 0.04), (BANK, None)])
def test_the_plan_raster_and_the_cloud_agree_with_each_other_and_the_truth(structure, cell_size, tmp_path):
    splinedeform.compare(*structure.write_pair(tmp_path, 20_000), tmp_path / "out", cell_size=cell_size)
    cloud = laspy.read(tmp_path / "out" / "deformation.laz")
    assert cloud.header.parse_crs().to_epsg() == 25832
    assert np.std(cloud["deformation"] - structure.truth(cloud.xyz)) < 0.0003
    expected = np.sign(cloud["deformation"]) * (np.abs(cloud["deformation"]) > cloud["lod95"])
    np.testing.assert_array_equal(cloud["significant"], expected)
    with rasterio.open(tmp_path / "out" / "deformation.tif") as raster:
        assert raster.descriptions == ("deformation", "lod95", "significant")
        assert raster.crs.to_epsg() == 25832
        assert raster.res[0] == pytest.approx(cell_size or 2 * np.sqrt(80 / 20_000), rel=0.1)
        sampled = np.array(list(raster.sample(cloud.xyz[::20, :2], 1)))[:, 0]
    assert np.isfinite(sampled).mean() > 0.97
    assert np.nanmax(np.abs(sampled - cloud["deformation"][::20])) < 0.0009  # the steepest change across one cell
    assert pyogrio.read_info(tmp_path / "out" / "zones.gpkg")["features"] == 1


def test_a_wall_is_unrolled_with_its_opening_left_blank(wall_files, tmp_path):
    splinedeform.compare(*wall_files, tmp_path, viewpoint=WALL.viewpoint)
    with rasterio.open(tmp_path / "deformation.tif") as raster:
        assert pyproj.CRS(raster.crs.to_wkt()).is_engineering
        opening, bulge = raster.sample([(3, 2.5), (8, 2.5)])
    assert np.isnan(opening).all()
    assert bulge[0] == pytest.approx(0.006, abs=0.001)


def test_fit_takes_the_users_lattice_and_lists_its_scores(slab_files, tmp_path):
    splinedeform.fit(slab_files[0], tmp_path, control_points=(9, 12))
    assert json.loads((tmp_path / "summary.json").read_text())["control_points"] == [9, 12]
    surface = splinedeform.fit(slab_files[0], tmp_path, criterion="aic")
    with (tmp_path / "scores.csv").open() as stream:
        best = min(csv.DictReader(stream), key=lambda row: float(row["aic"]))
    assert (int(best["control_points_u"]), int(best["control_points_v"])) == surface.spline.control_points.shape
    assert surface.residual_rms == pytest.approx(0.002, rel=0.03)


@pytest.mark.parametrize("criterion", ["aic", "aicc", "srm", "bfit"])
def test_every_criterion_gives_a_sound_map(wall_files, criterion):
    result = splinedeform.compare(*wall_files, viewpoint=WALL.viewpoint, criterion=criterion)
    assert result.earlier.selection.criterion == criterion
    assert np.std(WALL.errors(result)[1]) < 0.0003


def test_parameterize_writes_the_cloud_with_its_surface_coordinates(wall_files, tmp_path):
    frame = splinedeform.parameterize(wall_files[0], tmp_path, write_cloud=True)
    cloud = laspy.read(tmp_path / "parameterized.laz")
    assert len(cloud) == len(laspy.read(wall_files[0]))
    np.testing.assert_allclose(frame.place(cloud["u"], cloud["v"], cloud["offset"]).T, cloud.xyz, atol=1e-4, rtol=0)
    assert (np.ptp(cloud["u"]), np.ptp(cloud["v"])) == pytest.approx((12, 5), abs=0.05)


def test_points_outside_the_frame_are_counted(slab_files, tmp_path):
    wider = write_las(tmp_path / "wider.las", SLAB.but(size=(20, 8)).scan(0, 20_000))
    surface = splinedeform.fit(wider, frame=splinedeform.parameterize(slab_files[0]))
    assert surface.sheet.outside == pytest.approx(10_000, abs=300)
    assert "outside the compared surfaces" in splinedeform.summarize(surface)["notes"][0]


def test_surfaces_on_different_frames_are_refused_with_the_remedy(slab_files):
    with pytest.raises(SplineDeformError, match=r"different frames.*--frame"):
        splinedeform.difference(*(splinedeform.fit(each) for each in slab_files))


@pytest.mark.parametrize("shift", [(500, 0, 0), (0, 0, 90)])
def test_epochs_that_do_not_overlap_leave_nothing(slab_files, tmp_path, shift):
    far = write_las(tmp_path / "far.laz", SLAB.scan(1, 5000) + shift)
    with pytest.raises(SplineDeformError, match=r"far\.laz does not overlap"):
        splinedeform.compare(slab_files[0], far, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cell_size": 1e-5}, "limit"),
        ({"cell_size": -1}, "positive"),
        ({"cell_size": float("nan")}, "positive"),
        ({"control_points": (3, 8)}, "at least 4"),
        ({"control_points": (4000, 4000)}, "limit"),
        ({"criterion": "best"}, "no criterion"),
        ({"frame": "cylinder"}, "neither"),
        ({"frame": "tube", "direction": "vertical"}, "horizontal frame"),
        ({"classes": "ground"}, "classes must be"),
        ({"classes": [6]}, "Its classes are 0"),
        ({"viewpoint": (1, 2)}, "three numbers"),
        ({"viewpoint": SITE + np.array([900, 0, 0])}, "neither side"),
        ({"warning": 0.02, "alarm": 0.01}, "above the alarm"),
        ({"crs": "somewhere"}, "not a coordinate system"),
    ],
)
def test_a_wrong_option_is_named(slab_files, options, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.compare(*slab_files, **options)


def test_progress_rises_to_one(slab_files):
    shares = []
    splinedeform.compare(*slab_files, progress=lambda done, step: shares.append(done))
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    assert np.diff(shares).max() < 0.15


@pytest.mark.parametrize("at", [0.05, 0.5, 0.93])
def test_cancelling_leaves_nothing(slab_files, tmp_path, at):
    def cancel(done, step):
        if done > at:
            raise Cancelled

    with pytest.raises(Cancelled):
        splinedeform.compare(*slab_files, tmp_path / "new" / "out", progress=cancel)
    assert not list(tmp_path.iterdir())


def test_a_request_to_cancel_comes_too_late_once_the_files_are_in_place(slab_files, tmp_path):
    def cancel(done, step):
        if (tmp_path / "report.html").exists():
            raise Cancelled

    dates = np.array(["2025-03-01", "2026-03-01"], dtype="datetime64[ns]")
    assert splinedeform.compare(*slab_files, tmp_path, dates=dates, progress=cancel).dates[1].year == 2026
    assert json.loads((tmp_path / "job.json").read_text())["options"]["dates"][0].startswith("2025-03-01")
    for name in ("", "deformation.tif"):
        with pytest.raises(SplineDeformError, match=r"Name the \.npz file"):
            splinedeform.load(tmp_path / name)
