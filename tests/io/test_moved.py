import laspy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated import SITE, write_las

from splinedeform import CloudFile
from splinedeform.core.base.progress import Progress
from splinedeform.core.io.labels import reference_from_text
from splinedeform.core.io.moved import Move, write_moved

XYZ = np.random.default_rng(0).uniform(1, 9, (50, 3)).round(3)
TURN, NUMBERS = Rotation.from_euler("z", 90, degrees=True), np.arange(50)


def moved(source, crs="EPSG:25832"):
    move = Move(lambda xyz: SITE + TURN.apply(xyz), TURN.as_matrix(), SITE, reference_from_text(crs, "site"))
    out = source.parent / "moved.laz"
    write_moved(CloudFile(source), move, out, Progress())
    cloud = laspy.read(out)
    np.testing.assert_allclose(cloud.xyz * move.reference.units, SITE + TURN.apply(XYZ), atol=1e-4, rtol=0)
    return cloud


def test_tiles_keep_their_times_colours_and_flags_in_the_units_of_the_site(tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    write_las(tiles / "a.las", XYZ[:20], gps_time=NUMBERS[:20], crs=None, classification=7, withheld=1)
    write_las(tiles / "b.laz", XYZ[20:], None, "1.2", 2, red=900, scan_angle_rank=-12)
    write_las(tiles / "stray.laz", SITE[None], None)
    cloud = moved(tiles, "EPSG:2263+6360")
    assert (list(cloud.gps_time), list(cloud.red)) == ([*range(20)] + [0] * 30, [0] * 20 + [900] * 30)
    assert (cloud.classification[0], cloud.withheld[0], cloud.scan_angle[-1]) == (7, 1, -2000)


def test_text_keeps_its_other_columns(tmp_path):
    rows = (f"{x};{y};{z};{k / 2};{k};2;3;2".replace(".", ",") for k, (x, y, z) in enumerate(XYZ))
    (tmp_path / "a.csv").write_text("\n".join(["X;Y;Z;Intensity;R;G;B;Class", *rows]))
    cloud = moved(tmp_path / "a.csv")
    assert (list(cloud.original_Intensity), list(cloud.red)) == (list(NUMBERS / 2), list(257 * NUMBERS))
    assert set(cloud.classification) == {2}


def test_ptx_keeps_its_intensity_and_loses_the_rays_that_hit_nothing(tmp_path):
    head = ["51", "1", "0 0 0", *(" ".join(map(str, each)) for each in (*np.eye(3), *np.eye(4)))]
    rows = (f"{x} {y} {z} {k / 64} {k} 0 0" for k, (x, y, z) in enumerate(XYZ))
    (tmp_path / "a.ptx").write_text("\n".join([*head, "0 0 0 0.5", *rows]))
    cloud = moved(tmp_path / "a.ptx")
    assert (list(cloud.original_intensity), list(cloud.red)) == (list(NUMBERS / 64), list(257 * NUMBERS))


def test_the_normals_of_a_ply_file_turn_with_it(tmp_path):
    plyfile = pytest.importorskip("plyfile")
    vertices = np.rec.fromarrays([*XYZ.T, *np.outer([1.0, 0, 0], np.ones(50))], names="x,y,z,nx,ny,nz")
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")], byte_order=">").write(tmp_path / "a.ply")
    cloud = moved(tmp_path / "a.ply")
    np.testing.assert_allclose([cloud.nx, cloud.ny], [np.zeros(50), np.ones(50)], atol=1e-12)


def test_e57_keeps_its_intensity_and_its_stations(tmp_path):
    with pytest.importorskip("pye57").E57(str(tmp_path / "a.e57"), mode="w") as file:
        for at in (slice(20), slice(20, None)):
            scan = {f"cartesian{axis}": each.copy() for axis, each in zip("XYZ", XYZ[at].T)}
            file.write_scan_raw(scan | {"intensity": NUMBERS[at] / 64})
    cloud = moved(tmp_path / "a.e57")
    assert (list(cloud.original_intensity), list(cloud.point_source_id)) == (list(NUMBERS / 64), [0] * 20 + [1] * 30)
