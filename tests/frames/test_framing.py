import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated import ARCH, BANK, SITE, SLAB, TOWER, TUNNEL, VAULT, WALL, Structure, flat, frame_of, surfaces

import splinedeform
from splinedeform import SplineDeformError


def _culvert(a, b):
    x, z = np.cos(b / 2), -np.sin(b / 2)
    reach = (np.abs(x / 2) ** 30 + np.abs(z / 1.4) ** 30) ** (-1 / 30)
    return a, reach * x, reach * z


CULVERT = Structure((25, 4 * np.pi), _culvert, lambda a, b: 0.005 * np.sin(np.pi * a / 25))
DOME = Structure(
    (2, 2),
    lambda a, b: (
        np.array([2 * (a - 1), 2 * (b - 1), 1 - (a - 1) ** 2 - (b - 1) ** 2]) * 8 / (1 + (a - 1) ** 2 + (b - 1) ** 2)
    ),
    lambda a, b: 0.005 * a,
    hidden=lambda a, b: np.hypot(a - 1, b - 1) > 0.95,
)
S_WALL = Structure(
    (40, 4), lambda a, b: (a, 3 * np.sin(a / 4), b), lambda a, b: 0.001 * b, hidden=lambda a, b: np.abs(a - 13) < 1.5
)
TANK = Structure(
    (20 * np.pi, 5), lambda a, b: (10 * np.cos(a / 10), 10 * np.sin(a / 10), b), lambda a, b: 0.004 * np.sin(a / 5)
)
CASES = {
    "slab": (SLAB, "horizontal", True),
    "bank": (BANK, "plane", True),
    "wall": (WALL, "plane", False),
    "arch dam": (ARCH, "freeform", False),
    "half barrel": (VAULT, "freeform", False),
    "dome": (DOME, "freeform", False),
    "winding wall in two parts": (S_WALL, "freeform", False),
    "curved horseshoe tunnel": (TUNNEL, "tube", False),
    "waisted tower": (TOWER, "tube", False),
    "box culvert": (CULVERT, "tube", False),
    "low tank": (TANK, "tube", False),
}


@pytest.mark.parametrize(("structure", "kind", "ground"), CASES.values(), ids=CASES)
def test_auto_finds_the_frame_and_the_change_is_recovered(structure, kind, ground):
    earlier, later = structure.surfaces(60_000, kind="tube" if structure is CULVERT else "auto")  # it has creases
    frame, result = earlier.frame, splinedeform.difference(earlier, later)
    assert (frame.kind, frame.sheet.ground) == (kind, ground)
    assert earlier.sheet.outside == 0
    truth, error, _ = structure.errors(result)
    assert np.mean(np.abs(error)) < 0.00015 < np.mean(np.abs(truth))

    a, b = structure.places(20_000, np.random.default_rng(0))
    start = structure.at(a, b)
    stretch = (
        np.linalg.norm(np.cross(structure.at(a + 1e-3, b) - start, structure.at(a, b + 1e-3) - start), axis=1) / 1e-6
    )
    area = stretch.sum() / 20_000 * np.prod(structure.size)
    assert splinedeform.summarize(result)["measured_area_m2"] == pytest.approx(area, rel=0.05)
    assert np.median(frame.sheet.cell_areas[result.sheet.observations.measured]) == pytest.approx(
        frame.sheet.cell**2, rel=0.2
    )


@pytest.mark.parametrize("structure", [BANK, ARCH, TUNNEL, TOWER])
def test_projecting_and_placing_are_inverse(structure):
    rng = np.random.default_rng(3)
    frame = frame_of(structure.scan(0, 30_000))
    xyz = structure.at(*(places := structure.places(5000, rng)), rng.uniform(-0.05, 0.05, len(places[0]))).T
    distance = np.linalg.norm(frame.place(*frame.project(xyz)) - xyz, axis=0)
    assert np.quantile(distance, 0.99) < 0.001


@pytest.mark.parametrize("bearing", [0, 45, 77, 90, 180, 257, 270, 333])
def test_a_wall_has_one_sign_at_any_azimuth_and_says_which(bearing):
    wall = WALL.but(form=flat(bearing, 90))
    frame = frame_of(wall.scan(0, 5000))
    normal = frame.sheet.base.axes[2]
    assert f"bearing {round(np.degrees(np.arctan2(normal[0], normal[1]))) % 360}°" in frame.sign
    assert frame.sheet.base.axes[1] @ [0, 0, 1] > 0.999
    assert frame_of(wall.scan(0, 5000), viewpoint=wall.viewpoint).project(wall.viewpoint[:, None])[2] > 0.9


def test_without_a_viewpoint_ground_is_up_and_a_tube_is_inwards():
    assert "upwards" in frame_of(BANK.scan(0, 5000)).sign
    frame = frame_of(TOWER.scan(0, 30_000))
    assert "into the void" in frame.sign
    assert frame.project(TOWER.at(np.array([3.0]), np.array([9.0]), -0.5).T)[2] == pytest.approx(0.5, abs=0.1)
    assert "outwards" in frame_of(TOWER.scan(0, 30_000), viewpoint=SITE + np.array([60, 0, 2])).sign


def test_a_viewpoint_below_a_deck_makes_downwards_positive():
    frame = frame_of(SLAB.scan(0, 5000), viewpoint=SITE + np.array([5, 4, -6]))
    assert (frame.kind, frame.sign) == ("horizontal", "Positive is downwards, towards the viewpoint.")
    np.testing.assert_array_equal(frame.sheet.base.axes, np.diag([1, 1, -1]))


def test_a_tube_has_no_seam():
    result = splinedeform.difference(*TOWER.surfaces(60_000))
    steps = np.abs(np.diff(result.deformation, axis=1, append=result.deformation[:, :1]))
    assert np.nanmax(steps[:, -1]) <= np.nanmax(steps[:, :-1]) * 1.1
    assert np.isfinite(result.deformation[2:-2]).mean() > 0.99


@pytest.mark.parametrize("structure", [WALL, ARCH, TUNNEL])
def test_rotating_and_moving_a_scene_hardly_changes_the_result(structure):
    def moved(xyz):
        return Rotation.from_euler("zx", [131, 9], degrees=True).apply(xyz - SITE) + np.array([3e7, 100, -40])

    scans = [structure.scan(k, 60_000) for k in (0, 1)]
    first = splinedeform.difference(*surfaces(scans, viewpoint=structure.viewpoint))
    second = splinedeform.difference(*surfaces([moved(each) for each in scans], viewpoint=moved(structure.viewpoint)))
    points = first.points
    cell = second.frame.grid.cell(*np.nan_to_num(second.frame.project(moved(points.xyz).T)[:2]))
    change = np.abs(second.deformation.take(cell) - points.attributes["deformation"]) / points.attributes["lod95"]
    assert np.nanmedian(change) < 0.25


def test_deep_ribs_are_one_sheet():
    ribbed = WALL.but(relief=lambda a, b: 0.06 * (a % 0.4 < 0.2))
    assert frame_of(ribbed.scan(0, 100_000)).kind == "plane"


@pytest.mark.parametrize(
    ("structure", "kind"), [(WALL, "horizontal"), (TUNNEL, "plane"), (TUNNEL, "freeform"), (SLAB, "tube")]
)
def test_a_frame_that_cannot_hold_the_cloud_is_refused(structure, kind):
    with pytest.raises(SplineDeformError, match="scan"):
        frame_of(structure.scan(0, 30_000), kind)


def test_points_on_a_line_are_refused():
    with pytest.raises(SplineDeformError, match="one line"):
        frame_of(SITE + np.linspace(0, 1, 500)[:, None] * [3, 4, 1])


@pytest.mark.parametrize(
    ("bearing", "length", "kind"), [(20, 30, "auto"), (200, 30, "auto"), (130, 9, "auto"), (70, 30, "tube")]
)
def test_chainage_of_a_lining_without_invert_rises_eastwards_along_its_axis(bearing, length, kind):
    rng, ahead = np.random.default_rng(bearing), np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing)), 0])
    along, angle = rng.uniform([[0], [-0.6]], [[length], [np.pi + 0.6]], (2, 8000))
    ring = np.outer(np.cos(angle), np.cross(ahead, [0, 0, 1])) + np.outer(np.sin(angle), [0, 0, 1])
    xyz = np.outer(along, ahead) + (4 + rng.normal(0, 0.002, (8000, 1))) * ring
    u = frame_of(xyz, kind).project(xyz.T)[0]
    assert np.polyfit(along, u, 1)[0] == pytest.approx(np.sign(ahead[0]), abs=0.01)
