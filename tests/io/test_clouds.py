"""Files as they come give the same points as a clean one, or a message that names the cause."""

import json
import struct

import laspy
import numpy as np
import plyfile
import pye57
import pyproj
import pytest
import rasterio
from laspy.vlrs.known import WktCoordinateSystemVlr
from reading import FOOT, US_FOOT, XYZ, assert_points, geo_keys, lines, read, with_records
from simulated import SITE, SLAB, WALL, nothing, write_las

import splinedeform
from splinedeform import Polygons, SplineDeformError


@pytest.mark.parametrize("suffix", [".las", ".LAZ"])
@pytest.mark.parametrize(
    ("version", "point_format"), [("1.1", 1), ("1.2", 0), ("1.2", 3), ("1.3", 5), *(("1.4", k) for k in range(11))]
)
def test_every_version_and_point_format(tmp_path, suffix, version, point_format):
    assert_points(
        read(write_las(tmp_path / f"Staumauer Süd é{suffix}", XYZ, version=version, point_format=point_format))
    )


def test_las_1_0_with_zero_bounds_and_extra_bytes(tmp_path):
    cloud = laspy.read(write_las(tmp_path / "a.las", XYZ, version="1.2", point_format=1))
    cloud.add_extra_dim(laspy.ExtraBytesParams("range", "f4"))
    cloud.write(tmp_path / "a.las")
    data = bytearray((tmp_path / "a.las").read_bytes())
    data[25], data[179:227] = 0, struct.pack("<6d", *[0] * 6)
    (tmp_path / "a.las").write_bytes(data)
    assert_points(read(tmp_path / "a.las"))


@pytest.mark.parametrize(
    ("crs", "keys", "units"),
    [
        ("EPSG:2992", {}, (FOOT, FOOT, FOOT)),
        ("EPSG:2227+6360", {}, (US_FOOT,) * 3),
        ("EPSG:26910+6360", {}, (1, 1, US_FOOT)),
        ("EPSG:2227+5703", {}, (US_FOOT, US_FOOT, 1)),
        ("EPSG:26910", {"k4099": 9002}, (1, 1, FOOT)),
        (None, {"k1024": 1, "k3072": 26910, "k4096": 5703, "k4099": 9003}, (1, 1, US_FOOT)),
        (None, {"k1024": 1, "k3072": 26910, "k3076": 9002}, (FOOT,) * 3),
        (None, {"k1024": 1, "k3072": 32767, "k3076": 9003}, (US_FOOT,) * 3),
    ],
)
def test_feet_become_metres(tmp_path, crs, keys, units):
    path = with_records(write_las(tmp_path / "a.laz", XYZ / units, crs), *([geo_keys(**keys)] if keys else []))
    assert_points(read(path), tolerance=1e-4)


def test_results_come_back_in_the_inputs_units_with_metres_as_values(tmp_path, slab_result):
    files = [write_las(tmp_path / f"{k}.laz", SLAB.scan(k, 20_000) / US_FOOT, "EPSG:2227+6360") for k in (0, 1)]
    splinedeform.compare(*files, tmp_path / "out", viewpoint=SLAB.viewpoint / US_FOOT)
    cloud = laspy.read(tmp_path / "out" / "deformation.laz")
    assert np.std(cloud["deformation"] - SLAB.truth(cloud.xyz * US_FOOT)) < 0.00025
    assert np.median(cloud.z) * US_FOOT == pytest.approx(SITE[2], abs=0.02)
    with rasterio.open(tmp_path / "out" / "deformation.tif") as raster:
        assert next(raster.sample([(SITE[:2] + np.array([6, 4])) / US_FOOT]))[0] == pytest.approx(-0.008, abs=0.0008)


def test_a_stated_system_keeps_the_files_heights_in_feet(tmp_path):
    path = write_las(tmp_path / "a.laz", XYZ / (1, 1, US_FOOT), "EPSG:26911+6360")
    assert_points(read(path, crs="EPSG:26910"), tolerance=1e-4)


def test_no_crs_or_an_unreadable_one_is_a_local_grid(tmp_path):
    assert read(write_las(tmp_path / "a.las", XYZ, None)).reference.wkt == ""
    assert_points(read(with_records(tmp_path / "a.las", WktCoordinateSystemVlr("PROJCS[broken"))))


@pytest.mark.parametrize("crs", ["EPSG:4326", None])
def test_degrees_are_refused(tmp_path, crs):
    degrees = (XYZ - SITE) * (1e-5, 1e-5, 10) + (16.3, 48.2, 200)
    with pytest.raises(SplineDeformError, match=r"a\.las .* degrees\. Project it"):
        read(write_las(tmp_path / "a.las", degrees, crs, scale=1e-7))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("EPSG:25832", "EPSG:25833", "zone 33N.*Transform"),
        ("EPSG:25832", "EPSG:32632", "WGS 84.*Transform"),
        ("EPSG:25832+5783", "EPSG:25832+7837", "height datum"),
        ("EPSG:26910+6360", None, "units are unknown"),
    ],
)
def test_differing_systems_are_refused(tmp_path, first, second, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.compare(write_las(tmp_path / "a.las", XYZ, first), write_las(tmp_path / "b.las", XYZ, second))


@pytest.mark.parametrize("second", [pyproj.CRS("EPSG:25832").to_wkt("WKT1_ESRI"), "EPSG:25832+5783", None])
def test_one_system_spelt_two_ways_is_accepted(tmp_path, second):
    result = splinedeform.compare(
        write_las(tmp_path / "a.las", XYZ), write_las(tmp_path / "b.las", XYZ + np.array([0, 0, 0.1]), second)
    )
    assert np.nanmedian(result.deformation) == pytest.approx(0.1, abs=1e-4)


def test_strays_repeats_order_and_offsets_do_not_change_the_result(tmp_path, slab_result):
    files = []
    for k, (scale, offsets) in enumerate(((1e-4, SITE - 1000), (5e-5, SITE + 7))):
        xyz = SLAB.scan(k, 20_000).round(4)
        xyz = np.vstack([xyz, xyz[:9000], xyz[0] + (4000, -2500, 0), xyz[5000] + (0, 0, 900)])
        files.append(
            write_las(tmp_path / f"{k}.laz", np.random.default_rng(k).permutation(xyz), scale=scale, offsets=offsets)
        )
    result = splinedeform.compare(*files)
    assert (result.later.sheet.repeated, result.later.sheet.used) == (9000, slab_result.later.sheet.used)
    assert np.nanmax(np.abs(result.deformation - slab_result.deformation) / slab_result.lod95) < 0.1


def test_eight_digit_eastings_keep_their_tenths_of_a_millimetre(tmp_path):
    shift = np.array([32e6, 0, 0])
    files = [write_las(tmp_path / f"{k}.laz", WALL.scan(k, 20_000) + shift, "EPSG:4647") for k in (0, 1)]
    splinedeform.compare(*files, tmp_path / "out", viewpoint=WALL.viewpoint + shift)
    cloud = laspy.read(tmp_path / "out" / "deformation.laz")
    assert cloud.header.scales.max() <= 1e-4
    assert np.std(cloud["deformation"] - WALL.truth(cloud.xyz - shift)) < 0.00025


@pytest.mark.parametrize("relief", [nothing, SLAB.relief])
def test_error_bars_hold_where_heights_are_rounded_to_centimetres(tmp_path, relief):
    quiet = SLAB.but(noise=0.001, relief=relief)
    files = [write_las(tmp_path / f"{k}.laz", quiet.scan(k, 20_000), scale=0.01) for k in (0, 1)]
    _, error, lod95 = quiet.errors(splinedeform.compare(*files))
    assert np.mean(np.abs(error) < lod95) > 0.93
    assert np.median(lod95) < 0.008


def test_withheld_and_noise_points_are_left_out(tmp_path):
    classes, withheld = np.resize([1, 7, 18, 1, 6], len(XYZ)), np.resize([0, 0, 0, 1, 0], len(XYZ))
    path = write_las(tmp_path / "a.laz", XYZ, classification=classes, withheld=withheld, synthetic=1)
    assert_points(read(path), XYZ[np.isin(np.arange(len(XYZ)) % 5, (0, 4))])
    assert_points(read(path, "6, 7"), XYZ[np.isin(classes, (6, 7))])


def test_classified_ground_is_used_only_if_both_epochs_have_it(tmp_path):
    classes = np.resize([2, 2, 3], len(XYZ))
    classified, plain = write_las(tmp_path / "a.las", XYZ, classification=classes), write_las(tmp_path / "b.las", XYZ)
    assert splinedeform.compare(classified, classified).earlier.points == 400
    assert splinedeform.compare(classified, classified, classes="all").earlier.points == 600
    assert splinedeform.compare(classified, plain).earlier.points == 600
    ground = splinedeform.fit(classified)
    with pytest.raises(SplineDeformError, match="same classes"):
        splinedeform.difference(ground, splinedeform.fit(plain, frame=ground))


def test_a_margin_of_ground_does_not_hide_a_wall(tmp_path):
    wall = WALL.scan(0, 8000)
    path = write_las(
        tmp_path / "a.las", np.vstack([wall, XYZ]), classification=np.repeat([1, 2], [len(wall), len(XYZ)])
    )
    assert read(path).points.count == len(wall) + len(XYZ)


def test_crop_and_exclusion_polygons_also_from_a_file_in_degrees(tmp_path):
    def box(x0, x1):
        return SITE[:2] + np.array([[x0, -1], [x1, -1], [x1, 9], [x0, 9], [x0, -1]])

    ring = np.column_stack(pyproj.Transformer.from_crs(25832, 4326, always_xy=True).transform(*box(2, 8).T))
    (tmp_path / "crop.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring.tolist()]}))
    cloud = read(write_las(tmp_path / "a.las", XYZ), crop=tmp_path / "crop.geojson", exclude=Polygons([[box(4, 5)]]))
    x = XYZ[:, 0] - SITE[0]
    assert_points(cloud, XYZ[(x > 2) & (x < 8) & ~((x > 4) & (x < 5))])


def test_tiles_in_a_folder_or_a_virtual_point_cloud(tmp_path):
    folder = tmp_path / "tiles"
    folder.mkdir()
    write_las(folder / "a.LAS", XYZ[:200])
    write_las(folder / "b.laz", XYZ[200:], offsets=SITE + 40)
    write_las(folder / "b.copc.laz", XYZ[200:])
    (folder / "readme.txt").write_text("Survey of 1 2 3")
    assert_points(read(folder))
    index = tmp_path / "all.vpc"
    index.write_text(
        json.dumps({"features": [{"assets": {"data": {"href": f"./tiles/{name}"}}} for name in ("a.LAS", "b.laz")]})
    )
    assert_points(read(index))
    write_las(folder / "b.laz", XYZ[200:], "EPSG:25833")
    with pytest.raises(SplineDeformError, match=r"b\.laz is in"):
        read(index)


@pytest.mark.parametrize("text", [False, True])
def test_ply(tmp_path, text):
    vertices = np.rec.fromarrays(XYZ.T, names="x,y,z")
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")], text=text).write(tmp_path / "a.ply")
    assert_points(read(tmp_path / "a.ply"))


def test_e57_scans_are_moved_by_their_poses(tmp_path):
    with pye57.E57(str(tmp_path / "a.e57"), mode="w") as file:
        for part, station in ((XYZ[:250], SITE), (XYZ[250:], SITE + 3)):
            file.write_scan_raw(
                {f"cartesian{axis}": each.copy() for axis, each in zip("XYZ", (part - station).T)}, translation=station
            )
    assert_points(read(tmp_path / "a.e57"), tolerance=1e-5)


@pytest.mark.parametrize("name", ["a.ply", "a.e57", "a.vpc", "a.xyz"])
def test_other_content_under_a_clouds_name_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)) * 9)
    with pytest.raises(SplineDeformError, match=name):
        read(tmp_path / name)


TEXTS = {
    "plain.xyz": lines("{1} {2} {3}\n"),
    "padded.XYZ": lines("   {1}    {2}  {3}  255 0 12\n"),
    "windows.csv": "\ufeffX,Y,Z\r\n" + lines("{1},{2},{3}\r\n") + "\r\n,,\r\n",
    "spaced.txt": lines("{1}, {2}, {3}\n"),
    "german.csv": "Staumauer Süd, 12 3 2024\n\nNr;Rechtswert;Hochwert;Höhe\n" + lines("{0};{1};{2};{3}\n", ","),
    "commas.txt": lines("{1} {2} {3}\n", ","),
    "tabs.txt": "# export\nName\tNorthing (m)\tEasting (m)\tElevation (m)\n" + lines("P{0}\t{2}\t{1}\t{3}\n"),
    "quoted.csv": '"x","y","z"\n' + lines('"{1}","{2}","{3}"\n', ","),
    "cloudcompare.asc": "//X Y Z Intensity\n600\n" + lines("{1} {2} {3} 0.5\n"),
    "survey feet.txt": "Point ID  X (US ft)  Y (US ft)  Z (US ft)  Class\n"
    + "".join("7 {:.7f} {:.7f} {:.7f} rock\n".format(*row / US_FOOT) for row in XYZ),
    "leica.pts": "600\n" + lines("{1} {2} {3} -1200 9 9 9\n") + "0\n",
    "millimetres.csv": "x [mm],y [mm],z [mm]\n" + "".join("{:.1f},{:.1f},{:.1f}\n".format(*1000 * row) for row in XYZ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_exports(tmp_path, name):
    (tmp_path / name).write_bytes(TEXTS[name].encode())
    cloud = read(tmp_path / name)
    assert_points(cloud)
    assert max(cloud.source.steps) <= 1.001e-4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines("{0},{2},{1},{3}\n"), "point name"),
        (lines("{1},{2},{3}\n", ","), "decimal marks"),
        ("9001,1.5,2.5,3.5\n" + lines("{0},{1},{2},{3}\n"), "point name"),
        ("x y z\n" + lines("{0} {1} {2} {3}\n"), "3 titles over 4"),
        ("x (rods),y (rods),z (rods)\n" + lines("{1},{2},{3}\n"), "unit"),
        ("lon,lat,h\n" + lines("{1},{2},{3}\n"), "degrees"),
        (lines("{1} {2} {3}\n") + "431000.1 5712\n", "line 601"),
        ("x;y;z\n" + lines("{1};{2};{3}\n") + "431.000,5;5.712.000,5;120,1\n", "line 602"),
    ],
    ids=range(8),
)
def test_ambiguous_or_broken_text_is_named(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(SplineDeformError, match=cause):
        read(tmp_path / "a.csv")
