"""Every stored point is used or counted, and no label or rounding passes for movement."""

import ctypes
import json
import struct
import zipfile

import laspy
import numpy as np
import pye57
import pyproj
import pytest
import rasterio
import rhino3dm
from laspy.vlrs.known import GeoDoubleParamsVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from pye57 import libe57
from reading import US_FOOT, XYZ, assert_points, geo_keys, lines, read, with_records
from scipy.spatial.transform import Rotation
from simulated import SITE, SLAB, nothing, write_las

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.cloud import Reference
from splinedeform.core.base.geodata import Raster
from splinedeform.core.io.crs import require_same_system
from splinedeform.core.io.geofiles import write_raster
from splinedeform.core.io.shapes import write_nurbs


@pytest.mark.parametrize(
    "text",
    [
        "//X Y Z Classification\n" + lines("{1} {2} {3} nan\n"),
        "x,y,z,class\n" + lines("{1},{2},{3},\n"),
        "x, y, z, r, g, b\n" + lines("{1}, {2}, {3}, 255, 128, 0\n"),
        lines("{1}, {2}, {3}, 255, 128, 0, 17\n"),
    ],
    ids=range(4),
)
def test_other_columns_lose_no_point(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert_points(read(tmp_path / "a.txt"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("3 {0} {1} {2} {3} 128\n"), "row and column numbers"),
        ("".join(f"{15 + k / 7e6:.9f} {49 + k % 37 / 4e5:.9f} 300.000\n" for k in range(600)), "degrees"),
    ],
    ids=range(2),
)
def test_columns_that_are_no_plan_coordinates_are_refused(tmp_path, text, cause):
    (tmp_path / "a.xyz").write_text(text)
    with pytest.raises(SplineDeformError, match=cause):
        read(tmp_path / "a.xyz")


def test_every_stored_point_is_counted_under_a_reason(tmp_path):
    classes, withheld = np.resize([2, 2, 7, 3, 2], len(XYZ)), np.resize([0, 0, 0, 0, 1], len(XYZ))
    surface = splinedeform.fit(write_las(tmp_path / "a.las", XYZ, classification=classes, withheld=withheld), tmp_path)
    summary = splinedeform.summarize(surface)
    assert summary["left_out"] == {"withheld": 120, "classified as noise": 120, "not classified as ground": 120}
    assert (summary["stored_points"], summary["points"]) == (600, 240)
    assert "120 withheld" in (tmp_path / "report.html").read_text(encoding="utf-8")
    (tmp_path / "b.xyz").write_text(lines("{1} {2} {3}\n") + "nan nan nan\n")
    assert read(tmp_path / "b.xyz").source.left_out == {"without coordinates": 1}


@pytest.mark.parametrize("half", [0, 1])
def test_an_epoch_that_covers_much_less_is_named(tmp_path, half):
    scans = (SLAB.but(hidden=(lambda a, b: a > 5) if k == half else nothing).scan(0, 6000, k) for k in (0, 1))
    result = splinedeform.compare(*(write_las(tmp_path / f"{k}.las", each) for k, each in enumerate(scans)))
    notes = " ".join(splinedeform.summarize(result)["notes"])
    assert ("1.las shows only 5" if half else "of the points of 1.las lie outside") in notes


def test_swapped_eastings_and_northings_are_named(slab_files, tmp_path):
    with pytest.raises(SplineDeformError, match="easting and northing swapped"):
        splinedeform.compare(slab_files[0], write_las(tmp_path / "b.las", XYZ[:, [1, 0, 2]]))


def miscounted(path, xyz, version, count):
    data = bytearray(write_las(path, xyz, version=version, point_format=6 if version == "1.4" else 1).read_bytes())
    struct.pack_into(*(("<Q", data, 247) if version == "1.4" else ("<I", data, 107)), count)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("count", [0, 300])
@pytest.mark.parametrize(("name", "version"), [("a.las", "1.2"), ("a.las", "1.4"), ("a.laz", "1.4")])
def test_points_that_the_header_does_not_count_are_read(tmp_path, name, version, count):
    assert_points(read(miscounted(tmp_path / name, XYZ, version, count)))


@pytest.mark.parametrize("count", [0, 30_000])
def test_an_old_laz_with_too_small_a_count_is_refused(tmp_path, count):
    with pytest.raises(SplineDeformError, match=r"header of a\.laz counts"):
        read(miscounted(tmp_path / "a.laz", SLAB.scan(0, 60_000), "1.2", count))


def test_single_precision_is_refused_if_coarser_than_the_points_and_otherwise_allowed_for(tmp_path):
    with pytest.raises(SplineDeformError, match=r"single precision.*northings to 0\.5 m"):
        read(write_las(tmp_path / "a.las", SLAB.scan(0, 5000).astype("f4").astype(float)))
    near = (XYZ - [400_000, 5_700_000, 0]).astype("f4").astype(float)
    assert read(write_las(tmp_path / "b.las", near)).source.steps[:2] == (2**-9, 2**-10)


def test_the_nodes_of_a_grid_are_not_taken_for_single_precision(tmp_path):
    nodes = np.column_stack([np.mgrid[:40, :40].reshape(2, -1).T / 2, np.linspace(0, 1, 1600)])
    assert max(read(write_las(tmp_path / "a.las", SITE + nodes)).source.steps) == pytest.approx(1e-4)


def test_coarse_rounding_is_mentioned_even_if_the_header_hides_it(tmp_path):
    surface = splinedeform.fit(write_las(tmp_path / "a.las", SLAB.scan(0, 5000).round(2)))
    assert "a.las are rounded to 10 mm" in " ".join(splinedeform.summarize(surface)["notes"])


def write_e57(path, local, pose, step=None):
    """One scan. `pose` holds the parts of the rotation and the translation in the order in which they are stored."""
    with pye57.E57(str(path), mode="w") as file:
        image, scan = file.image_file, libe57.StructureNode(file.image_file)
        placed, prototype = libe57.StructureNode(image), libe57.StructureNode(image)
        for kind, parts in pose.items():
            node = libe57.StructureNode(image)
            for name, value in parts.items():
                node.set(name, libe57.FloatNode(image, float(value)))
            placed.set(kind, node)
        names = [f"cartesian{axis}" for axis in "XYZ"]
        for name in names:
            scaled = step and libe57.ScaledIntegerNode(image, 0, -(10**7), 10**7, step, 0.0)
            prototype.set(name, scaled or libe57.FloatNode(image, 0.0))
        points = libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        scan.set("pose", placed)
        scan.set("points", points)
        file.data3d.append(scan)
        arrays, buffers = file.make_buffers(names, len(local))
        for name, column in zip(names, local.T):
            arrays[name][:] = column
        writer = points.writer(buffers)
        writer.write(len(local))
        writer.close()
    return path


def test_the_parts_of_an_e57_pose_are_taken_by_name(tmp_path):
    turn = Rotation.from_rotvec([0.1, -0.2, 1.1])
    pose = {"translation": dict(zip("zyx", SITE[::-1])), "rotation": dict(zip("xyzw", turn.as_quat()))}
    assert_points(read(write_e57(tmp_path / "a.e57", turn.inv().apply(XYZ - SITE), pose)))


def test_an_e57_with_a_zero_rotation_and_scaled_integers(tmp_path):
    pose = {"rotation": dict.fromkeys("wxyz", 0), "translation": dict(zip("xyz", SITE + 0.00037))}
    cloud = read(write_e57(tmp_path / "a.e57", XYZ - SITE, pose, step=0.005))
    assert_points(cloud, tolerance=0.003)
    assert cloud.source.steps == (0.005,) * 3


@pytest.mark.parametrize(
    ("w", "place", "is_a_station"),
    [(0, [5, 5, 1.5], False), (1, [0, 0, 0], False), (1, [4, 6, 0], False), (1, [5, 5, 1.5], True)],
)
def test_a_pose_that_only_shifts_the_points_is_no_station(tmp_path, w, place, is_a_station):
    xyz = np.random.default_rng(0).uniform(0, [10, 10, 0.01], (2000, 3))
    pose = {"rotation": dict(zip("wxyz", (w, 0, 0, 0))), "translation": dict(zip("xyz", SITE + place))}
    cloud = read(write_e57(tmp_path / "a.e57", np.vstack([xyz - place, np.zeros((9, 3))]), pose))
    assert (len(cloud.viewpoints), cloud.points.count) == (is_a_station, 2000)


@pytest.mark.parametrize(("label", "name"), [("EPSG:25832", "UTM zone 32N"), ("EPSG:2227", "ftUS"), ("EPSG:4326", "")])
def test_an_e57_names_its_system_and_stays_in_metres(tmp_path, monkeypatch, label, name):
    plain = libe57.StringNode
    monkeypatch.setattr(libe57, "StringNode", lambda image, text="": plain(image, text or label))
    write_e57(tmp_path / "a.e57", XYZ, {})
    monkeypatch.undo()
    cloud = read(tmp_path / "a.e57")
    assert_points(cloud)
    assert name in cloud.reference.wkt and bool(name) == bool(cloud.reference.wkt)


def ptx_scan(xyz, station, angle):
    turn = Rotation.from_rotvec([0, 0, angle])
    rows = turn.as_matrix().T
    matrix = np.column_stack([np.vstack([rows, station]), [0, 0, 0, 1]])
    local = np.vstack([turn.inv().apply(xyz - station), np.zeros((2, 3))])
    table = [station, *rows, *matrix, *np.column_stack([local, np.full(len(local), 0.5)])]
    return f"{len(local) // 2}\r\n2\r\n" + "".join(" ".join(f"{x:.9f}" for x in row) + "\r\n" for row in table)


def test_ptx_scans_are_moved_by_their_poses_which_give_the_stations(tmp_path):
    stations = SITE + np.array([[2, 2, 1.5], [8, 5, 1.5]])
    text = ptx_scan(XYZ[:250], stations[0], 0.4) + ptx_scan(XYZ[250:], stations[1], -2)
    (tmp_path / "a.ptx").write_bytes(text.encode())
    cloud = read(tmp_path / "a.ptx")
    assert_points(cloud)
    np.testing.assert_allclose(cloud.viewpoints, stations)
    assert (len(cloud.stations), cloud.source.left_out) == (2, {"without coordinates": 4})
    (tmp_path / "a.ptx").write_bytes(text.encode()[:-2000])
    with pytest.raises(SplineDeformError, match="truncated"):
        read(tmp_path / "a.ptx")


def test_a_zipped_virtual_point_cloud(tmp_path):
    write_las(tmp_path / "a.laz", XYZ)
    with zipfile.ZipFile(tmp_path / "all.vpz", "w") as archive:
        archive.writestr("all.vpc", json.dumps({"features": [{"assets": {"data": {"href": "./a.laz"}}}]}))
    assert_points(read(tmp_path / "all.vpz"))


def keyed(path, doubles=(), wkt=None, **keys):
    directory, values = geo_keys(k1024=1, **keys), GeoDoubleParamsVlr()
    directory.geo_keys += [GeoKeyEntryStruct(key, 34736, 1, at) for at, key in enumerate(doubles)]
    directory.geo_keys_header.number_of_keys = len(directory.geo_keys)
    values.doubles = [ctypes.c_double(each) for each in dict(doubles).values()]
    records = [directory, values, *([WktCoordinateSystemVlr(pyproj.CRS(wkt).to_wkt())] if wkt else [])]
    return read(with_records(write_las(path, XYZ, None, "1.2", 1), *records)).reference


@pytest.mark.parametrize("plan", [{"k3072": 26910}, {}])
@pytest.mark.parametrize(
    "heights", [{"k4096": 5102}, {"k4096": 5030}, {"k4096": 32767, "k4098": 5102}, {"k4096": 4979}]
)
def test_height_datums_in_any_spelling_are_told_apart(tmp_path, plan, heights):
    navd88 = [keyed(tmp_path / "a.las", **plan, k4096=code) for code in (5103, 5703)]
    require_same_system(*navd88, "a", "b")
    with pytest.raises(SplineDeformError, match="height datum"):
        require_same_system(navd88[0], keyed(tmp_path / "b.las", **plan, **heights), "a", "b")


def test_a_3d_system_has_heights_on_the_ellipsoid(tmp_path):
    solid = read(write_las(tmp_path / "a.las", XYZ, pyproj.CRS(26910).to_3d())).reference
    require_same_system(solid, keyed(tmp_path / "b.las", k3072=26910, k4096=5030), "a", "b")
    with pytest.raises(SplineDeformError, match="on the ellipsoid"):
        require_same_system(solid, keyed(tmp_path / "b.las", k3072=26910, k4096=5703), "a", "b")


CALIFORNIA = {3078: 38 + 26 / 60, 3079: 37 + 4 / 60, 3085: 36.5, 3084: -120.5, 3086: 6561666.667, 3087: 1640416.667}


@pytest.mark.parametrize(
    ("code", "keys", "doubles"),
    [
        (25832, {"k2048": 4258, "k3075": 1}, {3080: 9, 3081: 0, 3082: 5e5, 3083: 0, 3092: 0.9996}),
        (26910, {"k2050": 6269, "k3074": 16010}, {}),
        (2227, {"k2048": 4269, "k3075": 8, "k3076": 9003}, CALIFORNIA),
    ],
)
def test_a_user_defined_projection_is_read(tmp_path, code, keys, doubles):
    reference = keyed(tmp_path / "a.las", doubles, k3072=32767, **keys)
    assert reference.horizontal_unit == pytest.approx(US_FOOT if code == 2227 else 1)
    same = pyproj.Transformer.from_crs(reference.wkt, code, always_xy=True).transform(*SITE[:2])
    assert same == pytest.approx(SITE[:2], abs=1e-3)


def test_the_keys_rule_while_the_wkt_bit_is_off(tmp_path):
    assert "33N" in keyed(tmp_path / "a.las", wkt="EPSG:25832", k3072=25833).wkt
    assert "DHHN92" in keyed(tmp_path / "a.las", wkt="EPSG:25833+5783", k3072=25833).wkt
    assert "32N" in read(with_records(write_las(tmp_path / "b.las", XYZ), geo_keys(k3072=25833))).reference.wkt
    assert laspy.read(tmp_path / "b.las").header.global_encoding.wkt


DERIVED = (
    'DERIVEDPROJCRS["Site",{},DERIVINGCONVERSION["Shift",METHOD["Affine parametric transformation",ID["EPSG",9624]],'
    'PARAMETER["A0",-400000],PARAMETER["A1",1],PARAMETER["A2",0],PARAMETER["B0",0],PARAMETER["B1",0],PARAMETER["B2",1]],'
    'CS[Cartesian,2],AXIS["x",east],AXIS["y",north],LENGTHUNIT["metre",1]]'
).format("BASE" + pyproj.CRS(25832).to_wkt().replace(",GEOGCRS", ",BASEGEOGCRS").partition(",CS[Cartesian")[0] + "]")


@pytest.mark.parametrize("wkt", [pyproj.CRS(25832).to_3d().to_wkt(), DERIVED], ids=["3D", "derived"])
def test_a_geotiff_keeps_a_system_that_its_keys_cannot_hold(tmp_path, wkt):
    write_raster(Raster({"a": np.zeros((2, 2), "f4")}, 0, 5, 1, wkt), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert pyproj.CRS(raster.crs.to_wkt(version="WKT2_2019")).equals(pyproj.CRS(wkt))


@pytest.mark.parametrize(
    ("metres", "unit"), [(1, "Meters"), (US_FOOT, "Feet"), (1e-3, "Millimeters"), (0.201168, "None")]
)
def test_cad_files_name_their_true_unit(tmp_path, metres, unit):
    write_nurbs({}, Reference("", metres, metres), tmp_path / "a.3dm")
    assert rhino3dm.File3dm.Read(str(tmp_path / "a.3dm")).Settings.ModelUnitSystem.name == unit
