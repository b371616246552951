"""Designs as CAD and modelling programs export them."""

import ezdxf
import numpy as np
import plyfile
import pytest
import shapely
from references_made import triangles, write_landxml, write_obj
from simulated import SITE

from splinedeform import SplineDeformError
from splinedeform.core.io.faces import triangles_of
from splinedeform.core.io.labels import stated_reference
from splinedeform.core.io.meshes import read_mesh

X, Y = np.meshgrid(*np.sort(np.random.default_rng(0).uniform(0, 24, (2, 10))))
TIN = triangles(SITE + np.stack([X, Y, 0.1 * Y + 0.02 * X + 0.0001], axis=-1))
#: A U of 256 m2, a quad of 4 m2 and a triangle of 1 m2.
PLAN = [
    (0, 0),
    (20, 0),
    (20, 20),
    (14.5, 20),
    (14.5, 4),
    (5.5, 4),
    (5.5, 20),
    (0, 20),
    (-2, 0),
    (-2, 2),
    (0, 2),
    (-3, 0),
]
VERTICES, FACES = np.pad(PLAN, ((0, 0), (0, 1))) + SITE, [list(range(8)), [0, 10, 9, 8], [8, 9, 11]]
SURVEY_FOOT = 1200 / 3937


def read(path, scan="EPSG:25832", stated=None):
    return read_mesh(path, stated_reference(scan, "scan"), "scan", stated_reference(stated, "design"))


def changed(path, old, new, encoding="utf-8"):
    assert old in path.read_text()
    path.write_bytes(path.read_text().replace(old, new).encode(encoding))
    return path


@pytest.mark.parametrize("seed", range(20))
def test_the_triangles_of_any_face_cover_just_that_face(seed):
    """The outline is that of random squares, so it has straight corners. Each hole hangs on a seam."""
    rng = np.random.default_rng(seed)
    shape = shapely.union_all([shapely.box(x, y, x + 2.5, y + 2.5) for x, y in rng.integers(0, 9, (14, 2))])
    outline = shapely.geometry.polygon.orient(shapely.Polygon(max(shapely.get_parts(shape), key=shapely.area).exterior))
    ring = np.roll(shapely.get_coordinates(outline)[:-1], seed, axis=0)
    low = np.lexsort(ring.T)[0]
    hole = ring[low] + np.array([[0.5, 0.5], [0.5, 1], [1, 1], [1, 0.5], [0.5, 0.5], [0, 0]])
    ring = np.insert(ring, low + 1, hole, axis=0)[:: 1 if seed % 2 else -1]
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2]
    flat = shapely.polygons(triangles_of(ring @ axes, [range(len(ring))]) @ axes.T)
    assert shapely.area(flat).sum() == pytest.approx(outline.area - 0.25)
    assert outline.buffer(1e-6).contains(flat).all()


def test_an_obj_may_have_relative_indices_any_faces_and_any_encoding(tmp_path):
    lines = ["mtllib nowhere.mtl", "vt 0 0", "vn 0 0 1"]
    for name, face in zip(("Böschung", "quad", "rest"), FACES):
        lines += [f"o {name}", *(f"v\t{x} {y} \\\r\n{z} 1 0 0" for x, y, z in VERTICES[face]), "l -1 -2"]
        lines += ["f " + " ".join(f"{k}/1/1" for k in range(-len(face), 0)) + " # a face"]
    (tmp_path / "a.obj").write_bytes("\r\n".join(lines).encode("cp1252"))
    assert [read(tmp_path / each).areas.sum() for each in ("a.obj", "a.obj:quad")] == [261, 4]
    (tmp_path / "b.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2\n")
    with pytest.raises(SplineDeformError, match="not among the vertices"):
        read(tmp_path / "b.obj")


@pytest.mark.parametrize("text", [False, True])
def test_a_ply_may_mix_its_faces(tmp_path, text):
    vertices = np.rec.fromarrays(VERTICES.T, names="x,y,z")
    faces = np.array([(np.array(each),) for each in FACES], dtype=[("vertex_indices", object)])
    elements = [plyfile.PlyElement.describe(*each) for each in ((vertices, "vertex"), (faces, "face"))]
    plyfile.PlyData(elements, text=text).write(tmp_path / "a.ply")
    assert read(tmp_path / "a.ply").areas.sum() == 261


def written(path, corners, form):
    words = [" ".join(map(form, each)) for each in corners.reshape(-1, 3)]
    if path.suffix == ".obj":
        faces = (f"f {k + 1} {k + 2} {k + 3}\n" for k in range(0, len(words), 3))
        path.write_text("".join([*(f"v {each}\n" for each in words), *faces]))
    else:
        loops = ("".join(f"vertex {each}\n" for each in words[k : k + 3]) for k in range(0, len(words), 3))
        facets = "".join(f"facet normal 0 0 1\nouter loop\n{each}endloop\nendfacet\n" for each in loops)
        path.write_bytes(f"solid Böschung\n{facets}endsolid\n".encode("cp1252"))
    return path


ROUNDED = {
    "%e": "{:e}".format,
    "%g": "{:g}".format,
    "seven digits": "{:.7g}".format,
    "single, in full": lambda x: f"{np.float32(x):.6f}",
    "single, nine digits": lambda x: f"{np.float32(x):.9g}",
    "single, short": lambda x: np.format_float_positional(np.float32(x)),
}


@pytest.mark.parametrize("name", ["a.obj", "a.stl"])
@pytest.mark.parametrize("form", ROUNDED.values(), ids=ROUNDED)
def test_a_rounded_mesh_is_refused_on_a_national_grid_and_read_on_a_local_one(tmp_path, name, form):
    with pytest.raises(SplineDeformError, match=r"(single precision|too few digits).* rounds them to"):
        read(written(tmp_path / name, TIN, form))
    assert read(written(tmp_path / name, TIN - SITE, form)).corners == pytest.approx(TIN - SITE, abs=1e-4)


@pytest.mark.parametrize("step", [0.1, 0.25, 0.5, 1])
@pytest.mark.parametrize(("origin", "form"), [(SITE, "{:.12g}"), (SITE, "{:.4f}"), ((450_000, 250_000, 100), "{:.4f}")])
def test_a_mesh_on_round_coordinates_is_exact(tmp_path, step, origin, form):
    x, y = np.meshgrid(*[step * np.arange(15)] * 2)
    corners = triangles(origin + np.stack([x, y, np.sin(x + y) + 2], axis=-1)).round(4)
    assert read(written(tmp_path / "a.obj", corners, form.format)).corners == pytest.approx(corners, abs=1e-6)


@pytest.mark.parametrize("form", ["asc", "bin"])
def test_a_drawing_gives_its_faces_and_meshes_by_layer(tmp_path, form):
    drawing = ezdxf.new()
    space, square = drawing.modelspace(), np.array([(0, 0, 0), (2, 0, 0), (2, 2, 0), (0, 2, 0)])
    for each in TIN:
        space.add_3dface(each, dxfattribs={"layer": "TIN"})
    space.add_polyface({"layer": "pad"}).append_face(square + SITE)
    with space.add_mesh({"layer": "U"}).edit_data() as mesh:
        mesh.vertices, mesh.faces = VERTICES.tolist(), FACES
    drawing.blocks.new("slab").add_3dface(square)
    space.add_blockref("slab", SITE, {"layer": "slabs", "xscale": 3})
    space.add_line((0, 0), (1, 1))
    drawing.saveas(tmp_path / "a.dxf", fmt=form)
    assert read(tmp_path / "a.dxf:tin").corners == pytest.approx(TIN, abs=1e-6)
    assert [read(tmp_path / f"a.dxf:{each}").areas.sum() for each in ("pad", "U", "slabs", "pad,U")] == [
        4,
        261,
        12,
        265,
    ]
    assert read(tmp_path / "a.dxf:slabs").corners.min(axis=(0, 1)) == pytest.approx(SITE, abs=1e-6)
    with pytest.raises(SplineDeformError, match="holds 4 layers with surfaces"):
        read(tmp_path / "a.dxf")


def test_landxml_that_has_passed_through_single_precision_is_refused(tmp_path):
    with pytest.raises(SplineDeformError, match="single precision"):
        read(write_landxml(tmp_path / "a.xml", TIN.astype(np.float32).astype(float)))


def test_a_solid_that_only_cad_can_read_is_named(tmp_path):
    drawing = ezdxf.new("R2010")
    drawing.modelspace().add_3dsolid().sat = ["a solid"]
    drawing.saveas(tmp_path / "a.dxf")
    with pytest.raises(SplineDeformError, match="Convert them to 3D faces"):
        read(tmp_path / "a.dxf")


@pytest.mark.parametrize("system", ['<CoordinateSystem epsgCode="2227"/>', ""])
def test_a_foot_in_landxml_is_that_of_the_grid(tmp_path, system):
    path = write_landxml(tmp_path / "a.xml", TIN, "foot", SURVEY_FOOT, system)
    assert read(path, "EPSG:2227").corners == pytest.approx(TIN, abs=1e-5)


def test_heights_in_landxml_may_have_a_unit_of_their_own(tmp_path):
    path = write_landxml(tmp_path / "a.xml", TIN / [1, 1, 0.3048])
    assert read(changed(path, '"meter"', '"meter" elevationUnit="feet"')).corners == pytest.approx(TIN, abs=1e-5)
    with pytest.raises(SplineDeformError, match="the unit 'cubits'"):
        read(changed(path, "feet", "cubits"))


@pytest.mark.parametrize(("code", "stated"), [("0", None), ("", None), ("EPSG:25832", None), ("4326", "EPSG:25832")])
def test_an_unknown_code_is_none_and_a_wrong_one_can_be_replaced(tmp_path, code, stated):
    path = write_landxml(tmp_path / "a.xml", TIN, system=f'<CoordinateSystem epsgCode="{code}"/>')
    assert read(path, stated=stated).corners == pytest.approx(TIN, abs=1e-5)


@pytest.mark.parametrize("stated", [None, "EPSG:26910"])
def test_the_height_datum_of_landxml_is_checked(tmp_path, stated):
    path = write_landxml(tmp_path / "a.xml", TIN, system='<CoordinateSystem epsgCode="26910" verticalDatum="NGVD 29"/>')
    with pytest.raises(SplineDeformError, match="on National Geodetic Vertical Datum 1929"):
        read(path, "EPSG:26910+5703", stated)
    assert read(changed(path, "NGVD 29", "NAVD88"), "EPSG:26910+5703", stated).corners == pytest.approx(TIN, abs=1e-5)


@pytest.mark.parametrize("encoding", ["Shift_JIS", "GB18030", "UTF-16", "UTF-8"])
def test_a_surface_of_landxml_is_named_in_any_encoding_and_may_refer_to_its_points(tmp_path, encoding):
    points = '<P id="1" pntRef="a"/><P id="2">0 2 5</P><P id="3">2 0 5</P>'
    second = f'<Surface name="計画"><Definition><Pnts>{points}</Pnts><Faces><F>1 2 3</F></Faces></Definition></Surface>'
    known = '<CgPoints><CgPoint name="a" pntRef="b"/><CgPoint name="b">0 0 5</CgPoint></CgPoints>'
    path = changed(write_landxml(tmp_path / "a.xml", TIN), '"1.0"', f'"1.0" encoding="{encoding}"')
    changed(path, "</Surfaces>", f"{second}</Surfaces>{known}", encoding)
    assert read(tmp_path / "a.xml:計画").corners.tolist() == [[[0, 0, 5], [2, 0, 5], [0, 2, 5]]]
    assert len(read(tmp_path / "a.xml:Grade").corners) == len(TIN)


def test_heights_go_up_in_a_design_beside_a_scan_of_depths(tmp_path):
    assert read(write_obj(tmp_path / "a.obj", TIN), "EPSG:25832+5715").corners == pytest.approx(TIN, abs=1e-5)
