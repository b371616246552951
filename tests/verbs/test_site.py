"""Every verb on a site of several sheets."""

import json

import laspy
import numpy as np
import pye57
import pyogrio
import pytest
import rasterio
import rhino3dm
import shapely
from scanned import LONG_WALL, compared, facing, sampled, yard_scan
from scipy.spatial.transform import Rotation
from simulated import SITE

import splinedeform
from splinedeform import Places, Polygons
from splinedeform.cli import main
from splinedeform.core.base.geodata import SITE_WKT, UNROLLED_WKT
from splinedeform.core.preview.scene import result_scene

BULGE = SITE + np.array([8.5, 0, 2])


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("yard")


@pytest.fixture(scope="module")
def result(yard_files, out):
    return splinedeform.compare(*yard_files[:2], out)


def on_the_unrolled_map(result, point):
    return result.site.sheets["wall 1"].project(point[:, None])[:2, 0]


def test_the_summary_says_which_sheet_moved(result, out):
    summary = json.loads((out / "summary.json").read_text())
    assert {each["name"]: each["moved"] for each in summary["sheets"]} == {
        "ground": False,
        "wall 1": True,
        "wall 2": False,
    }
    assert [each["area_m2"] for each in summary["sheets"]] == pytest.approx([89, 38, 24], rel=0.15)
    assert summary["measured_area_m2"] == pytest.approx(sum(each["area_m2"] for each in summary["sheets"]))
    assert [(each["sheet"], round(1e3 * each["peak_m"])) for each in summary["zones"]] == [("wall 1", 8)]
    assert 0.88 < summary["measured_share"] < 0.99
    assert "wall 1" in (out / "report.html").read_text()


def test_the_cloud_the_maps_and_the_layers_agree(result, out):
    cloud = laspy.read(out / "deformation.laz")
    x, y, z = (cloud.xyz - SITE).T
    np.testing.assert_array_equal(cloud["sheet"], np.argmin(np.abs([z, y, x]), axis=0) + 1)
    with rasterio.open(out / "deformation.tif") as plan, rasterio.open(out / "unrolled.tif") as unrolled:
        assert plan.crs.to_epsg() == 25832
        assert np.nanmax(np.abs(plan.read(1))) < 0.002
        assert next(unrolled.sample([on_the_unrolled_map(result, BULGE)]))[0] == pytest.approx(0.008, abs=0.001)

    def layer(name):
        meta, _, shapes, fields = pyogrio.raw.read(out / name)
        return shapely.from_wkb(shapes), dict(zip(meta["fields"], fields))

    assert shapely.contains_xy(layer("zones.gpkg")[0], *BULGE[:2]).tolist() == [True]
    assert shapely.contains_xy(layer("unrolled-zones.gpkg")[0], *on_the_unrolled_map(result, BULGE)).tolist() == [True]
    shapes, fields = layer("unrolled-sheets.gpkg")
    assert fields["name"][shapely.contains_xy(shapes, *on_the_unrolled_map(result, BULGE))].tolist() == ["wall 1"]
    assert dict(zip(fields["name"], fields["finding"])) == {"wall 1": "moved", "wall 2": ""}
    assert layer("sheets.gpkg")[1]["name"].tolist() == ["ground", "wall 1", "wall 2", "object 1"]


def test_a_run_on_one_sheet_leaves_no_map_of_an_earlier_site_behind(slab_files, tmp_path):
    (tmp_path / "unrolled.tif").write_bytes(b"old")
    splinedeform.compare(*slab_files, tmp_path)
    names = "deformation.laz", "deformation.npz", "deformation.tif", "job.json", "report.html", "sheets.gpkg"
    assert tuple(sorted(each.name for each in tmp_path.iterdir())) == (*names, "summary.json", "zones.gpkg")


def test_the_chain_through_files_gives_the_same_numbers(yard_files, result, tmp_path):
    splinedeform.parameterize(yard_files[0], tmp_path, write_cloud=True)
    for k in (0, 1):
        splinedeform.fit(yard_files[k], tmp_path / str(k), frame=tmp_path / "frame.npz")
    chained = splinedeform.difference(tmp_path / "0" / "surface.npz", tmp_path / "1" / "surface.npz")
    assert splinedeform.summarize(chained) == splinedeform.summarize(result)
    cloud = laspy.read(tmp_path / "parameterized.laz")
    for number, frame in enumerate(result.site.frames, 1):
        own = cloud[cloud["sheet"] == number]
        np.testing.assert_allclose(frame.place(own["u"], own["v"], own["offset"]).T, own.xyz, atol=1e-4, rtol=0)


def test_every_point_is_used_or_counted(result):
    for epoch in (splinedeform.summarize(result)[each] for each in ("earlier", "later")):
        assert sum(count for name, count in epoch.items() if name.startswith("points_")) == epoch["points"]


@pytest.mark.parametrize("sheets", ["wall 1", ["Wall-1"], 2, ["2"]])
def test_a_run_can_be_limited_to_named_sheets(result, sheets):
    limited = splinedeform.difference(result.earlier, result.later, sheets=sheets)
    assert list(limited.sheets) == ["wall 1"]
    assert np.nanmax(limited.deformation) == pytest.approx(0.008, abs=0.001)


def test_the_command_line_limits_a_run_and_names_the_sheets_that_there_are(yard_files, tmp_path, capsys):
    command = ["compare", *map(str, yard_files[:2]), "--out", str(tmp_path), "--sheets"]
    assert main([*command, "roof"]) == 1
    assert "no sheet 'roof'. Its sheets are: ground, wall 1, wall 2" in capsys.readouterr().err
    assert main([*command, "wall 1", "wall 2", "--viewpoint", *map(str, SITE + np.array([5, -4, 2]))]) == 0
    assert set(laspy.read(tmp_path / "deformation.laz")["sheet"]) == {2, 3}
    assert (tmp_path / "deformation.tif").read_bytes() == (tmp_path / "unrolled.tif").read_bytes()


def test_what_belongs_to_one_sheet_says_how_to_choose_one(result):
    with pytest.raises(AttributeError, match=r"sheets\['ground'\]\.deformation"):
        _ = result.deformation
    assert isinstance(result.frame, splinedeform.Frame)


def test_points_find_their_sheet(result, out):
    in_space = Places(
        ["bulge", "floor", "sky"], list((SITE + np.array([[8.5, -0.1, 2], [6, -4, 0], [40, 0, 9]]))[:, None]), SITE_WKT
    )
    table = splinedeform.sample(out, in_space).table
    assert table["sheet"].tolist() == ["wall 1", "ground", ""]
    assert table["deformation_m"][:2] == pytest.approx([0.008, 0], abs=0.001)
    drawn = Places(["bulge"], [on_the_unrolled_map(result, BULGE)[None]], UNROLLED_WKT)
    assert splinedeform.sample(out / "unrolled.tif", drawn).table["z"] == pytest.approx(BULGE[2], abs=0.01)
    assert splinedeform.sample(out, Places(["plan"], [SITE[None, :2] + [6, -4]])).table["sheet"].tolist() == ["ground"]


def test_a_section_is_cut_where_it_passes_to_another_sheet(result, tmp_path):
    line = SITE + np.array([[8.5, -5, 0], [8.5, 0, 0], [8.5, 0, 4]])
    sections = splinedeform.summarize(splinedeform.profile(result, tmp_path, line=line))["sections"]
    assert [each["sheet"] for each in sections] == ["ground", "wall 1"]
    assert [each["largest_change_m"] for each in sections] == pytest.approx([0, 0.008], abs=0.001)
    (across,) = splinedeform.profile(result, stations=[8.6], sheets="wall 1").sections
    assert np.nanmax(across.changes[0, 0]) == pytest.approx(0.008, abs=0.001)


def test_export_and_preview_hold_every_sheet(result, tmp_path):
    export = splinedeform.export(result.earlier, tmp_path)
    assert np.abs(export.mesh[0] - SITE).min(axis=1).max() < 0.01
    assert [each.Attributes.Name for each in rhino3dm.File3dm.Read(str(tmp_path / "surface.3dm")).Objects] == [
        *result.sheets
    ]
    with rasterio.open(tmp_path / "surface.tif") as heights, rasterio.open(tmp_path / "surface-unrolled.tif") as walls:
        assert (np.nanmedian(heights.read(1)), np.nanmedian(walls.read(1))) == pytest.approx((SITE[2], 0), abs=0.002)
    assert len(result_scene(result.record).vertices) == len(result.points.xyz)


def test_a_series_finds_the_sheet_that_creeps(yard_files, tmp_path):
    series = splinedeform.series(yard_files, tmp_path)
    summary = splinedeform.summarize(series)
    assert [each["behaviour"] for each in summary["sheets"]] == ["none", "steady", "none"]
    assert summary["peak_rate_m_per_year"] == pytest.approx(0.008, abs=0.001)
    assert [len(each["against_baseline"]["objects"]) for each in summary["epochs"][1:]] == [1, 0]
    with rasterio.open(tmp_path / "baseline" / "2022-01-01-unrolled.tif") as walls:
        assert np.nanmax(walls.read(1)) == pytest.approx(0.016, abs=0.002)
    history = splinedeform.sample(tmp_path, Places(["bulge"], [BULGE[None]], SITE_WKT)).history
    assert history["deformation_m"] == pytest.approx([0.008, 0.016], abs=0.001)


def test_aligning_moves_all_sheets_as_one_body():
    """A wall that has moved as a whole is not aligned away on its own."""
    later = yard_scan(0, 1)
    later[(later[:, 0] < SITE[0] + 0.05) & (later[:, 2] > SITE[2] + 0.01), 0] += 0.01
    later = SITE + Rotation.from_rotvec([3e-4, 0, 0]).apply(later - SITE) + [0, 0.004, -0.003]
    stable = Polygons([[SITE[:2] + np.array([[0.5, -9], [13, -9], [13, 1], [0.5, 1]])]])
    result = compared(yard_scan(0), later, stable=stable, align=True)
    medians = [facing(result, each)["median_deformation_m"] for each in ((0, 0, 1), (0, -1, 0), (1, 0, 0))]
    assert medians == pytest.approx([0, 0, 0.01], abs=0.0005)


@pytest.mark.parametrize("north", [-4, 4])
def test_the_pose_of_an_e57_scan_gives_the_open_side(tmp_path, north):
    station = np.array([6.0, north, 1.5])
    local = sampled([LONG_WALL], 5000) - SITE - station
    with pye57.E57(str(tmp_path / "wall.e57"), mode="w") as file:
        columns = {f"cartesian{axis}": each for axis, each in zip("XYZ", local.T.copy())}
        file.write_scan_raw(columns, rotation=np.array([1.0, 0, 0, 0]), translation=station)
    assert splinedeform.parameterize(tmp_path / "wall.e57").project(station[:, None])[2] == pytest.approx(4, abs=0.01)


def test_the_demo_site_shows_its_wall_its_ground_and_its_van(tmp_path):
    assert main(["demo", "--site", "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    peaks = {each["name"]: each["peak_deformation_m"] for each in summary["sheets"]}
    post = {f"face {k}": 0 for k in (1, 2, 3)}
    assert peaks == pytest.approx({"ground": -0.01, "wall 1": 0.008, "wall 2": 0, **post}, abs=0.001)
    assert [each["epoch"] for each in summary["objects"]] == ["later"]
