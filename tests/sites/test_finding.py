import numpy as np
import pytest
from scanned import GROUND, LONG_WALL, NORTH_WALL, STATIONS, YARD, box, face, normal_of, sampled, scanned
from scipy.spatial.transform import Rotation
from simulated import ARCH, SITE, SLAB, TUNNEL, frame_of

import splinedeform
from splinedeform import SplineDeformError

PIER = box((5, -5, 0), (7.5, -3.5, 6))[:4]
SITES = {
    "a yard": YARD,
    "a wall that faces north": [GROUND, NORTH_WALL],
    "a room": box((0, 0, 0), (8, 5, 3), inwards=True),
    "a building without its ground": [*box((0, 0, 0), (14, 9, 7))[:4], box((0, 0, 0), (14, 9, 7))[5]],
    "a pier without its ground": PIER,
    "both faces of a wall": box((0, 0, 0), (15, 0.4, 4))[2:4],
    "a box culvert": box((0, 0, 0), (20, 4, 2.8), inwards=True)[2:],
}


def assert_sheets_are(site, faces, turn=lambda xyz: xyz):
    sheets = splinedeform.summarize(site)["sheets"]
    assert len(sheets) == len(faces)
    for each in faces:
        centre = turn(each[0] + (each[1] + each[2]) / 2)
        nearest = min(sheets, key=lambda sheet: np.linalg.norm(sheet["centre"] - SITE - centre))
        assert np.dot(nearest["normal"], turn(normal_of(each))) > 0.99


@pytest.mark.parametrize("faces", SITES.values(), ids=SITES)
def test_every_face_is_a_sheet_that_faces_its_open_side(faces):
    assert_sheets_are(frame_of(sampled(faces, 40_000)), faces)


@pytest.mark.parametrize("seed", range(4))
def test_the_sheets_do_not_depend_on_the_sites_bearing_or_on_the_stations(seed):
    rng = np.random.default_rng(seed)
    turn = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True).apply
    stations = np.array([(2, -7, 1.6), (10, -7, 1.6), (10, -1.5, 1.6), (2, -1.5, 1.6)]) + rng.uniform(-0.4, 0.4, (4, 3))
    faces = [GROUND, LONG_WALL, *PIER]
    assert_sheets_are(frame_of(SITE + turn(scanned(faces, stations, 40_000, seed) - SITE)), faces, turn)


def test_viewpoints_overrule_what_the_form_suggests():
    """Seen from within, the four faces of a pier are a shaft. A viewpoint counts only for what it can see."""
    shaft = box((5, -5, 0), (7.5, -3.5, 6), inwards=True)[:4]
    assert_sheets_are(frame_of(sampled(PIER, 30_000), viewpoint=SITE + np.array([6, -4, 2])), shaft)
    hall = box((0, 0, 0), (9, 8, 3))[:4]
    assert_sheets_are(frame_of(sampled(hall, 30_000), viewpoint=SITE + np.array([[-5, -5, 2], [-4, 12, 2]])), hall)


def test_a_rounded_crease_with_a_ramp_in_it_still_parts_a_wall_from_the_ground():
    xyz = sampled([GROUND, LONG_WALL], 80_000) - SITE
    radius = 0.15 + 0.6 * np.exp(-((xyz[:, 0] - 6) ** 2))
    centre = np.column_stack([xyz[:, 0], -radius, radius])
    corner = (xyz[:, 1] > -radius) & (xyz[:, 2] < radius)
    xyz[corner] = (centre + radius[:, None] * (xyz - centre) / np.linalg.norm(xyz - centre, axis=1)[:, None])[corner]
    assert list(frame_of(SITE + xyz).sheets) == ["ground", "wall"]


def _boulders(a, b):
    stones = np.random.default_rng(1).uniform([0, 0, 0.15], [10, 8, 0.5], (40, 3))
    return np.max([np.sqrt(np.maximum(r**2 - (a - x) ** 2 - (b - y) ** 2, 0)) for x, y, r in stones], axis=0)


RELIEF = {
    "boulders": _boulders,
    "a heap": lambda a, b: 0.75 * np.maximum(2.5 - np.hypot(a - 5, b - 4), 0),
    "a slab": lambda a, b: 0.3 * (np.abs(a - 5) < 2) * (np.abs(b - 4) < 1.5),
    "the floor of a pit": lambda a, b: -1.5 * (np.abs(a - 5) < 1) * (np.abs(b - 4) < 1),
    "a gully": lambda a, b: 0.6 * np.abs(a - 5 - 0.5 * np.sin(b)) + 0.2 * np.sin(1.5 * a) * np.cos(1.7 * b),
}


@pytest.mark.parametrize("relief", RELIEF.values(), ids=RELIEF)
def test_relief_is_no_crease(relief):
    assert len(frame_of(SLAB.but(relief=relief).scan(0, 80_000)).sheets) == 1


@pytest.mark.parametrize("count", [5000, 15_000])
def test_a_sparse_tunnel_is_one_tube(count):
    assert frame_of(TUNNEL.scan(0, count)).kind == "tube"


def test_the_two_faces_of_an_arch_are_two_curved_sheets_that_face_apart():
    site = frame_of(np.vstack([ARCH.scan(0, 40_000), ARCH.but(relief=lambda a, b: 1.5).scan(0, 40_000, 1)]))
    within = ARCH.at(np.array([31.0]), np.array([12.0]), 0.75).T
    assert [each.kind for each in site.frames] == ["freeform"] * 2
    assert [each.project(within)[2, 0] for each in site.frames] == pytest.approx([-0.75, -0.75], abs=0.1)


def test_the_unrolled_sheets_stand_upright_side_by_side_in_the_order_of_the_site():
    site = frame_of(scanned(YARD, STATIONS))
    long, end = site.sheets["wall 1"], site.sheets["wall 2"]
    corner = (SITE + np.array([[0, 0, 0], [0, 0, 4]])).T
    (left, low), (right, high) = end.project(corner)[:2, 0], long.project(corner)[:2, 1]
    assert 0 < right - left < 1
    assert high - low == pytest.approx(4, abs=0.1)
    assert (site.sheets["ground"].ground, long.ground, end.ground) == (True, False, False)


NO_SURFACE = {
    "a filled box": lambda rng: rng.uniform(0, 5, (30_000, 3)),
    "a few points in a box": lambda rng: rng.uniform(0, 5, (400, 3)),
    "shrubs": lambda rng: (rng.uniform(0, 20, (20, 1, 3)) + rng.normal(0, 0.7, (20, 2000, 3))).reshape(-1, 3),
}


@pytest.mark.parametrize("kind", ["auto", "horizontal"])
@pytest.mark.parametrize("make", NO_SURFACE.values(), ids=NO_SURFACE)
def test_a_cloud_without_a_surface_is_refused(make, kind):
    with pytest.raises(SplineDeformError, match="nothing like a surface"):
        frame_of(SITE + make(np.random.default_rng(0)), kind)


def test_a_thin_plate_on_its_own_has_two_faces_that_face_apart():
    faces = box((0, 0, 0), (15, 0.05, 4))[2:4]
    assert_sheets_are(frame_of(sampled(faces, 80_000)), faces)


@pytest.mark.parametrize("kind", ["plane", "freeform", "tube"])
def test_a_named_frame_asks_for_one_sheet_and_a_room_is_none(kind):
    with pytest.raises(SplineDeformError, match="frame 'auto'"):
        frame_of(sampled(SITES["a room"], 30_000), kind)


def test_hundreds_of_small_faces_are_all_found():
    rng = np.random.default_rng(0)
    turns = Rotation.random(150, random_state=1).as_matrix()
    plates = [face(3.0 * np.array([*divmod(k, 15), rng.uniform()]), *each[:2]) for k, each in enumerate(turns)]
    assert len(frame_of(sampled(plates, 150_000)).sheets) == pytest.approx(150, abs=8)


def test_a_tank_on_a_narrow_apron_keeps_its_shell():
    rng = np.random.default_rng(0)
    turn, radius = rng.uniform(0, 2 * np.pi, 30_000), np.concatenate([np.full(22_000, 10), rng.uniform(10.7, 15, 8000)])
    xyz = np.column_stack([radius * np.cos(turn), radius * np.sin(turn), (radius == 10) * rng.uniform(0.3, 12, 30_000)])
    assert list(frame_of(SITE + xyz + rng.normal(0, 0.002, xyz.shape)).sheets) == ["shell", "ground"]
