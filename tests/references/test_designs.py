"""A scan against a mesh."""

import numpy as np
import pytest
import trimesh
from references_made import triangles, write_ground_scan, write_landxml, write_obj
from simulated import SITE, dome, write_las

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.cloud import Reference, Source
from splinedeform.core.io.meshes import read_mesh
from splinedeform.core.references.mesh import Mesh


def lining(along, turn, radius=3.0):
    return SITE + np.stack(
        np.broadcast_arrays(
            0.8 * along - 0.6 * radius * np.cos(turn), 0.6 * along + 0.8 * radius * np.cos(turn), radius * np.sin(turn)
        ),
        axis=-1,
    )


@pytest.mark.parametrize("floor", [False, True])
def test_a_tunnel_gives_its_overbreak_and_the_volume(tmp_path, floor):
    """The design is ten times as long as the scan, in slender triangles. A floor that it lacks is not measured."""
    rng, first, last = np.random.default_rng(0), *((-0.4, np.pi + 0.4) if floor else (0, 2 * np.pi))
    design = triangles(lining(np.array([[-100.0], [100.0]]), np.linspace(first, last, 361)))
    along, turn = rng.uniform(0, 20, 90_000), rng.uniform(first, last, 90_000)

    def overbreak(along, turn):
        return 0.06 + 0.15 * dome(along, 3 * turn, (10, 4), 3)

    xyz = lining(along, turn, 3 + overbreak(along, turn) + rng.normal(0, 0.002, len(turn)))
    left, right, share = lining(along[:20_000], first), lining(along[:20_000], last), rng.uniform(size=(20_000, 1))
    xyz = np.concatenate([xyz, left + share * (right - left) + rng.normal(0, 0.002, left.shape)][: 1 + floor])
    files = write_obj(tmp_path / "design.obj", design), write_las(tmp_path / "scan.las", xyz)
    result = splinedeform.compare(*files, tmp_path / "out" if floor else None, every=5, alarm="150mm")
    summary, points = splinedeform.summarize(result), result.points
    x, y, z = (points.xyz - SITE).T
    error = points.attributes["deformation"] + overbreak(
        0.8 * x + 0.6 * y, np.arctan2(z, 0.8 * y - 0.6 * x) % (2 * np.pi)
    )
    assert np.quantile(np.abs(error), 0.95) < 0.001
    assert summary["peak_deformation_m"] == pytest.approx(-0.21, abs=0.001)
    depth = overbreak(along, turn)
    assert summary["cut_volume_m3"] == pytest.approx(np.mean(depth * (3 + depth / 2)) * 20 * (last - first), rel=0.02)
    assert (summary["reference"]["kind"], summary["limit_reached"]) == ("design", "alarm")
    assert (len(summary["sheets"]), summary["worst_place"]["quantity"]) == (1, "change")
    assert summary["median_lod95_m"] == pytest.approx(1.96 * 0.002, rel=0.1)
    if floor:
        report = (tmp_path / "out" / "report.html").read_text()
        assert "mm overbreak" in report
        assert "set back" not in report


def formation(x, y):
    """A level bottom between two slopes of 1 in 2."""
    return np.maximum(np.abs(x - 30) - 5, 0) / 2 + 0 * y


X, Y = np.meshgrid([-5000.0, 25, 35, 5000], [-5000.0, 5000], indexing="ij")
GRADE = triangles(SITE + np.stack([X, Y, formation(X, Y)], axis=-1))


@pytest.mark.parametrize("order", [1, -1])
def test_a_huge_design_with_sharp_edges_is_met_along_them_too(tmp_path, order):
    scan = write_ground_scan(tmp_path / "scan.las", lambda x, y: formation(x, y) + 0.03)
    files = [write_landxml(tmp_path / "grade.xml", GRADE), scan][::order]
    result = splinedeform.compare(*files, direction="vertical")
    value, lod95 = (result.points.attributes[each] for each in ("deformation", "lod95"))
    assert np.median(value) == pytest.approx(0.03 * order, abs=0.0003)
    assert np.mean(np.abs(value - 0.03 * order) < lod95) > 0.99
    assert splinedeform.summarize(result)["net_volume_m3"] == pytest.approx(27 * order, rel=0.02)


def test_a_scan_that_is_at_grade_does_not_deviate(tmp_path):
    result = splinedeform.compare(
        write_obj(tmp_path / "g.obj", GRADE), write_ground_scan(tmp_path / "s.las", formation)
    )
    assert result.verdict == "none"


def test_a_mesh_can_stand_for_the_survey(tmp_path, monkeypatch):
    monkeypatch.setattr("splinedeform.core.io.meshes.POINTS", 40_000)
    x, y = np.meshgrid(np.linspace(0, 10, 31), np.linspace(0, 10, 31))
    plain, raised = (triangles(SITE + np.stack([x, y, k * dome(x, y, (5, 5), 3)], axis=-1)) for k in (0, 0.1))
    result = splinedeform.compare(write_obj(tmp_path / "a.obj", plain), write_obj(tmp_path / "b.obj", raised))
    assert splinedeform.summarize(result)["net_volume_m3"] == pytest.approx(0.1 * np.pi * 9 / 4, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_lines_meet_a_mesh_where_a_search_of_every_triangle_finds_it(seed):
    rng = np.random.default_rng(seed)
    x, y = np.meshgrid(*np.sort(rng.uniform(0, 10, (2, 12))))
    corners = triangles(np.stack([x, y, 0.6 * np.sin(x) + 0.1 * y], axis=-1))
    starts = rng.uniform([-1, -1, -1], [11, 11, 3], (500, 3))
    found = Mesh(corners, Source("")).reach(starts, np.tile([0, 0, 1.0], (500, 1)), 1e-4)[0]
    weights = np.linalg.inv(np.dstack([corners[..., :2], np.ones((len(corners), 3))]))
    weights = np.einsum("ni,tik->ntk", np.column_stack([starts[:, :2], np.ones(500)]), weights)
    heights = np.where(weights.min(axis=2) >= 0, np.einsum("ntk,tk->nt", weights, corners[..., 2]), np.nan)
    assert np.isclose(found, np.fmax.reduce(heights, axis=1) - starts[:, 2], equal_nan=True).mean() > 0.99


def exported(path, corners):
    trimesh.Trimesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3), process=False).export(path)
    return path


def test_every_format_gives_the_same_triangles(tmp_path):
    small = (GRADE - SITE) / 100
    files = [write_obj(tmp_path / "a.obj", small), *(exported(tmp_path / each, small) for each in ("a.STL", "a.ply"))]
    files += [write_landxml(tmp_path / "a.xml", small), write_landxml(tmp_path / "b.xml", small, "foot", 0.3048, "")]
    for each in files:
        assert read_mesh(each, Reference(), "scan").corners == pytest.approx(small, abs=1e-5)
    assert read_mesh(files[0], Reference("", 0.3048, 0.3048), "scan").corners == pytest.approx(0.3048 * small, abs=1e-5)


BAD = {
    "does not overlap scan.las. The design runs from": lambda at: write_obj(at / "plan.obj", (GRADE - SITE) / 100),
    "has no triangles": lambda at: write_obj(at / "plan.obj", 0 * GRADE),
    "single precision": lambda at: exported(at / "plan.stl", GRADE),
    "holds 2 surfaces": lambda at: write_landxml(at / "plan.xml", GRADE, copies=2),
    "is in ETRS89 / UTM zone 33N": lambda at: write_landxml(
        at / "plan.xml", GRADE, system='<CoordinateSystem epsgCode="25833"/>'
    ),
    "damaged or cut short": lambda at: write_landxml(at / "plan.xml", GRADE, system="<"),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_design_that_cannot_be_used_is_named_with_the_cause(tmp_path, cause):
    with pytest.raises(SplineDeformError, match=f"plan.*{cause}"):
        splinedeform.compare(BAD[cause](tmp_path), write_ground_scan(tmp_path / "scan.las", formation, 3000))


def test_a_solid_lining_gives_the_overbreak_that_its_inner_face_gives(tmp_path):
    """The overbreak reaches through the lining, which is 0.15 m thick."""
    faces = [triangles(lining(np.array([[-1.0], [9]]), np.linspace(0, 2 * np.pi, 181), each)) for each in (3, 3.15)]
    along, turn, noise = np.random.default_rng(0).uniform(0, [[8], [2 * np.pi], [0.002]], (3, 12_000))
    scan = write_las(
        tmp_path / "scan.las", lining(along, turn, 2.999 + noise + 0.25 * dome(along, 3 * turn, (4, 4), 3))
    )
    surface, designs = splinedeform.fit(scan), (faces[0], np.concatenate(faces))
    skin, solid = (splinedeform.compare(write_obj(tmp_path / "design.obj", each), surface) for each in designs)
    assert solid.deformation == pytest.approx(skin.deformation, abs=0.001, nan_ok=True)
    assert np.nanmin(solid.deformation) == pytest.approx(-0.25, abs=0.003)


@pytest.mark.parametrize(
    ("level", "viewpoint", "expected"), [(-0.19, (30, 30, 2), -0.19), (-0.19, None, 0.01), (-0.16, None, -0.16)]
)
def test_a_slab_is_seen_from_the_viewpoint_or_else_from_the_face_that_fits(tmp_path, level, viewpoint, expected):
    """The slab is 0.2 m thick. Without a viewpoint, the scan may as well show its soffit."""
    design = write_obj(tmp_path / "slab.obj", trimesh.creation.box((60, 60, 0.2)).triangles + SITE + [30, 30, -0.1])
    scan = write_ground_scan(tmp_path / "scan.las", lambda x, y: level + 0 * x, 3000, low=27, high=33)
    result = splinedeform.compare(design, scan, viewpoint=viewpoint and SITE + viewpoint)
    assert np.median(result.points.attributes["deformation"]) == pytest.approx(expected, abs=0.001)


def slab(top, thickness, slope=0.0):
    corners = trimesh.creation.box((60, 60, thickness)).triangles + np.array([30, 30, top - thickness / 2])
    corners[..., 2] += slope * corners[..., 0]
    return corners + SITE


def rewound(corners):
    return np.where((np.arange(len(corners)) % 3 == 0)[:, None, None], corners[:, ::-1], corners)


#: The design, whose face is at 0, and how far above that the scan lies.
LAYERED = {
    "a duct above a slab": (np.concatenate([slab(0, 0.2), slab(0.9, 0.2)]), 0.01, 0),
    "a duct above a low slab": (rewound(np.concatenate([slab(0, 0.2), slab(0.9, 0.2)])), -0.15, 0),
    "a screed on a slab": (np.concatenate([slab(0, 0.08), slab(-0.08, 0.3)]), -0.1, 0),
    "two leaves and a cavity": (np.concatenate([slab(0, 0.1), slab(-0.15, 0.1)]), -0.3, 0),
    "two skins": (
        np.concatenate([each[each[..., 2].min(axis=1) > SITE[2] - 1] for each in (slab(0, 5), slab(0.3, 5))]),
        0.01,
        0,
    ),
    "a revetment": (slab(0, 0.15, 1), -0.12, 1),
}


@pytest.mark.parametrize(("corners", "level", "slope"), LAYERED.values(), ids=LAYERED)
def test_a_line_passes_through_solids_and_their_layers_but_not_through_the_open(tmp_path, corners, level, slope):
    scan = write_ground_scan(tmp_path / "scan.las", lambda x, y: level + slope * x, 1500, low=28, high=32)
    options = {"viewpoint": SITE + np.array([30, 30, 0.4 + 40 * slope]), "direction": "vertical"}
    result = splinedeform.compare(write_obj(tmp_path / "design.obj", corners), scan, **options)
    assert result.points.attributes["deformation"] == pytest.approx(level, abs=0.003)
