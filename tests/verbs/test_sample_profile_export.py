import csv
from datetime import datetime

import numpy as np
import plyfile
import pyogrio
import pytest
import rasterio
import rhino3dm
from simulated import BANK, SITE, SLAB, TUNNEL, WALL, surfaces

import splinedeform
from splinedeform import Places, SplineDeformError
from splinedeform.cli import main

X, Y = SITE[:2] + np.array([6, 4])


@pytest.fixture(scope="module")
def series():
    """The bowl's middle sinks by 4 mm a year."""
    scans = [SLAB.scan(k / 2, 10_000) for k in range(3)]
    return splinedeform.series(surfaces(scans), dates=["2021-01-01", "2022-01-01", "2023-01-01"])


@pytest.fixture(scope="module")
def tunnel():
    return splinedeform.difference(*TUNNEL.surfaces(40_000))


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def written(path, text):
    path.write_bytes(text.encode())
    return path


def test_points_get_value_history_and_rate_and_their_names_stay_text(series, tmp_path):
    points = written(tmp_path / "p.csv", f"name,x,y\n=1+1<b>,{X},{Y}\nrim,{X - 5},{Y}\nfar,{X + 99},{Y}\n")
    splinedeform.sample(series, points, tmp_path)
    middle, rim, far = rows(tmp_path / "points.csv")
    assert (float(middle["deformation_m"]), float(middle["rate_m_per_year"])) == pytest.approx(
        (-0.008, -0.004), rel=0.06
    )
    assert (middle["state"], rim["state"], far["state"], far["deformation_m"]) == (
        "away",
        "no detectable change",
        "not measured",
        "",
    )
    assert [float(each["deformation_m"]) for each in rows(tmp_path / "history.csv")[:2]] == pytest.approx(
        [-0.004, -0.008], abs=5e-4
    )
    assert middle["name"] == "'=1+1<b>"
    assert "<b>" not in (tmp_path / "points.html").read_text(encoding="utf-8")
    assert pyogrio.read_info(tmp_path / "points.gpkg")["features"] == 2


@pytest.mark.parametrize(
    "text",
    [
        "name,date,change_mm,sigma_mm\nA,2022-01-01,-4.0,0.2\nA,2023-01-03,-8.0,0.2\nA,2022-07-01,-6,0.2\nB,2022-01-01,1,1\n",
        "\ufeffLevelling 2023\r\n\r\nPoint;Date;Height (m);sigma (mm)\r\n"
        "A;01.01.2021;120,1000;0,2\r\nA;01.01.2022;120,0960;0,2\r\nA;01.01.2023;120,0920;0,2\r\n;;;\r\n",
        "id\tdate\tE\tN\tZ\tsd_m\nA\t2021-01-01\t5\t6\t7\t0.0002\nA\t2022-01-01\t5.1\t6\t6.996\t0.0002\nA\t2023-01-01\t5\t6\t6.992\t0.0002\n",
    ],
    ids=["changes", "levelling", "prisms"],
)
def test_readings_are_compared_with_the_scans(series, tmp_path, text):
    samples = splinedeform.sample(
        series, Places(["A"], [np.array([[X, Y]])]), readings=written(tmp_path / "r.csv", text)
    )
    np.testing.assert_allclose(samples.agreement["reading_m"], [-0.004, -0.008], atol=1e-9)
    assert splinedeform.summarize(samples)["agreement"]["agreeing"] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,date,change\nA,2022-01-01,-4\n", "has no unit"),
        ("name,date,change_mm\nA,01/02/2022,-4\n", "ambiguous"),
        ("name,date,change_mm\nA,2022-01-01,-4,5\n", "line 2"),
        ("name,date,change_mm\nZ,2022-01-01,-4\n", "No reading"),
        ("name,change_mm\nA,-4\n", "needs a column 'date'"),
        ("A,2022-01-01,-4\n", "column titles"),
    ],
)
def test_doubtful_readings_are_refused(series, tmp_path, text, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.sample(series, Places(["A"], [np.array([[X, Y]])]), readings=written(tmp_path / "r.csv", text))


def test_points_on_a_wall_need_heights_or_unrolled_coordinates(wall_files, tmp_path):
    splinedeform.compare(*wall_files, tmp_path, viewpoint=WALL.viewpoint)
    x, y, z = WALL.at(np.array([8.0]), np.array([2.5]), 0.1)[0]
    for text in (f"x,y,z\n{x},{y},{z}\n", "u,v\n8,2.5\n"):
        assert main(["sample", str(tmp_path), str(written(tmp_path / "p.csv", text)), "--out", str(tmp_path)]) == 0
        assert float(rows(tmp_path / "points.csv")[0]["deformation_m"]) == pytest.approx(0.006, abs=5e-4)
    with pytest.raises(SplineDeformError, match="Give heights"):
        splinedeform.sample(tmp_path, written(tmp_path / "p.csv", f"x,y\n{x},{y}\n"))


def test_prism_shifts_are_taken_along_a_walls_normal(wall_files, tmp_path):
    result = splinedeform.compare(*wall_files, viewpoint=WALL.viewpoint)
    dx, dy, _ = 6 * result.frame.sheet.base.axes[2]
    rows = "PointID,date,time,dx_mm,dy_mm,dz_mm\nA,2024-01-01,09:10,0,0,0\n"
    rows += f"A,2025-01-01,10:00,{dx},{dy},-3\nB,2025-01-01,10:05,0,0,0\n"
    samples = splinedeform.sample(
        result, written(tmp_path / "p.csv", "Station,u,v\nA,8,2.5\n"), readings=written(tmp_path / "r.csv", rows)
    )
    assert samples.agreement["reading_m"] == pytest.approx([0.006], abs=1e-5)


def test_plan_coordinates_of_a_local_grid_are_not_taken_for_unrolled_ones(tmp_path):
    result = splinedeform.difference(*surfaces([WALL.scan(k, 5000) - SITE for k in (0, 1)]))
    with pytest.raises(SplineDeformError, match="Give heights"):
        splinedeform.sample(result, written(tmp_path / "p.csv", "x,y\n2.11,3.97\n"))
    with pytest.raises(SplineDeformError, match="fit both"):
        splinedeform.sample(result, Places(["A"], [np.array([[2.11, 3.97]])]))


def test_a_line_in_plan_over_sloping_ground(tmp_path):
    result = splinedeform.difference(*BANK.surfaces(20_000))
    ends = BANK.at(np.array([1.0, 9.5]), np.array([1.0, 6.0]))[:, :2]
    table = splinedeform.profile(result, tmp_path, line=ends).table
    later = table["epoch"] == "later"
    xyz = np.column_stack([table[each][later] for each in "xyz"])
    assert table["distance_m"].max() == pytest.approx(np.linalg.norm(ends[1] - ends[0]))
    np.testing.assert_allclose(xyz[[0, -1], :2], ends, atol=0.002, rtol=0)
    assert np.abs(table["deformation_m"][later] - BANK.truth(xyz)).max() < 0.0005
    assert (tmp_path / "sections.html").read_text(encoding="utf-8").count("<img") == 2


def test_stations_of_a_tunnel_go_right_round(tunnel, tmp_path):
    near_portal, middle = splinedeform.profile(tunnel, tmp_path, stations=[3, 25]).sections
    assert np.isfinite(middle.offsets).all()
    assert (middle.changes[0, 0].min(), middle.changes[0, 0].max()) == pytest.approx((-0.006, 0.006), abs=5e-4)
    assert np.abs(near_portal.changes[0, 0]).max() < 5e-4
    with pytest.raises(SplineDeformError, match="off the surface"):
        splinedeform.profile(tunnel, stations=[80])


def test_a_raw_cloud_gets_a_curve_of_selected_complexity(slab_files, tmp_path):
    assert (
        main(["profile", str(slab_files[0]), "--line", *map(str, (X - 5.5, Y, X + 3.5, Y)), "--out", str(tmp_path)])
        == 0
    )
    x, z = np.array([(each["x"], each["z"]) for each in rows(tmp_path / "sections.csv") if each["z"]], dtype=float).T
    assert np.std(z - SITE[2] - SLAB.relief(x - SITE[0], 4)) < 0.0004
    assert 5 <= splinedeform.profile(slab_files[0], stations=[5]).sections[0].control_points <= 12


@pytest.mark.parametrize("structure", [SLAB, BANK, TUNNEL])
def test_mesh_and_cad_spline_lie_on_the_fitted_surface(structure, tmp_path):
    (surface,) = surfaces([structure.scan(0, 15_000)])
    splinedeform.export(surface, tmp_path)
    mesh, nurbs = (
        plyfile.PlyData.read(tmp_path / "surface.ply"),
        rhino3dm.File3dm.Read(str(tmp_path / "surface.3dm")).Objects[0].Geometry,
    )
    assert nurbs.IsValid
    u, v = (np.random.default_rng(axis).uniform(nurbs.Domain(axis).T0, nurbs.Domain(axis).T1, 200) for axis in (0, 1))
    cad = np.array([(point.X, point.Y, point.Z) for point in map(nurbs.PointAt, u, v)])
    np.testing.assert_allclose(
        cad, surface.frame.place(u, v, surface.spline(u, v)).T, rtol=0, atol=5e-5 if structure is TUNNEL else 1e-8
    )
    vertices = np.array([mesh["vertex"][axis] for axis in "xyz"])
    u, v, offset = surface.frame.project(vertices)
    assert np.abs(offset - surface.spline(u, v)).max() < 1e-4
    a, b, c = vertices.T[np.stack(mesh["face"]["vertex_indices"]).T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(
        surface.frame.sheet.cell_areas[surface.sheet.cells.covered].sum(), rel=0.06
    )


def test_the_raster_of_sloping_ground_holds_heights_at_pixel_centres(tmp_path):
    splinedeform.export(surfaces([BANK.but(relief=lambda a, b: 0 * a).scan(0, 15_000)])[0], tmp_path, cell_size=0.25)
    with rasterio.open(tmp_path / "surface.tif") as raster:
        heights = raster.read(1)
        x, y = np.array(raster.xy(*np.nonzero(np.isfinite(heights)))) - SITE[:2, None]
    uphill = y * np.cos(np.radians(25)) - x * np.sin(np.radians(25))
    assert np.abs(heights[np.isfinite(heights)] - SITE[2] - uphill * np.tan(np.radians(32))).max() < 0.001


def test_a_saved_series_keeps_its_dates(series, tmp_path):
    splinedeform.save(series.record, tmp_path / "result.npz")
    record = splinedeform.load(tmp_path / "result.npz")
    assert record.dates == [datetime(year, 1, 1) for year in (2021, 2022, 2023)]
    np.testing.assert_array_equal(record.sheet.rate[0], series.rate.deformation)
