"""A scan against the ideal form that fits it."""

import laspy
import numpy as np
import pytest
from scanned import face, sampled
from simulated import SITE, SLAB, WALL, dome, write_las

import splinedeform
from splinedeform import SplineDeformError


def tank(seed=0):
    """Radius 8 m and 12 m high. It leans 2 mm/m to the bearing 60, and has a dent of 12 mm, three pipes and ground."""
    rng = np.random.default_rng(seed)
    turn, z = rng.uniform(0, 2 * np.pi, 120_000), rng.uniform(0, 12, 120_000)
    radius = 8 - 0.012 * dome(8 * turn, z, (20, 5), 2.5)
    lean = 0.002 * z[:, None] * [np.sin(np.pi / 3), np.cos(np.pi / 3), 0]
    parts = [np.column_stack([radius * np.cos(turn), radius * np.sin(turn), z]) + lean]
    for bearing in (0.3, 0.5, 4):
        own = np.exp(1j * bearing) * 8.45 + 0.15 * np.exp(1j * turn[:2500])
        parts.append(np.column_stack([own.real, own.imag, z[:2500]]))
    around = np.sqrt(rng.uniform(8**2, 18**2, 60_000)) * np.exp(1j * turn[:60_000])
    xyz = np.concatenate([*parts, np.column_stack([around.real, around.imag, 0.03 * np.sin(around.real)])])
    return SITE + xyz + rng.normal(0, 0.002, xyz.shape)


def checked(form, xyz, folder, **options):
    result = splinedeform.compare(form, write_las(folder / "scan.las", xyz), **options)
    return splinedeform.summarize(result)


def test_a_tank_gives_its_radius_its_lean_and_its_dent(tmp_path):
    summary = checked("cylinder", tank(), tmp_path, out=tmp_path / "out")
    form = summary["reference"]
    assert form["radius_m"] == pytest.approx(8, abs=0.001)
    assert form["tilt_mm_per_m"] == pytest.approx(2, abs=min(0.05, 2 * form["tilt_lod95_mm_per_m"]))
    assert (form["tilt_bearing_deg"], form["tilt_kind"]) == (pytest.approx(60, abs=1), "lean")
    assert summary["peak_deformation_m"] == pytest.approx(-0.012, abs=0.001)
    assert summary["chainage"] is summary["zones"][0]["chainage_m"] is None
    worst = max(form["rings"], key=lambda each: each["out_of_roundness_m"])
    assert (worst["z"] - SITE[2], worst["out_of_roundness_m"]) == (
        pytest.approx(5, abs=0.6),
        pytest.approx(0.012, abs=0.001),
    )
    assert form["rings"][0]["out_of_roundness_m"] < 0.001
    assert "Roundness" in (tmp_path / "out" / "report.html").read_text()


def test_a_twisted_wall_gives_its_lean_from_end_to_end(tmp_path):
    wall = WALL.but(relief=lambda a, b: 0.006 * a / WALL.size[0] * b, hidden=lambda a, b: 0 * a)
    summary = checked("Plumb", wall.scan(0, 30_000), tmp_path, viewpoint=wall.viewpoint, out=tmp_path / "out")
    rows = summary["reference"]["leans"]
    expected = [6 * each["chainage_m"] / WALL.size[0] for each in rows]
    assert [each["lean_mm_per_m"] for each in rows] == pytest.approx(expected, abs=0.3)
    assert summary["reference"]["tilt_mm_per_m"] == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("form", "length", "gap"), [("level", None, 0.01 * (1 - (1 - 1 / 4) ** 3)), ("plane", "5m", 0.01)]
)
def test_the_gap_under_a_straightedge_is_that_of_the_hollow_whatever_the_fall(tmp_path, form, length, gap):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 12, (2, 100_000))
    xyz = SITE + np.column_stack([x, y, -0.004 * x - 0.01 * dome(x, y, (4, 7), 2) + rng.normal(0, 0.001, len(x))])
    summary = checked(form, xyz, tmp_path, straightedge=length, alarm="5mm")
    found, fall = summary["reference"]["straightedge"], summary["reference"]
    assert found["value_m"] == pytest.approx(gap, abs=0.0006)
    assert [found["x"], found["y"]] == pytest.approx(np.add(SITE[:2], [4, 7]), abs=0.4)
    assert (found["limit_reached"], fall["tilt_kind"], fall["tilt_towards"]) == ("alarm", "fall", "east")
    assert fall["tilt_mm_per_m"] == pytest.approx(4, abs=0.03)
    assert abs(summary["peak_deformation_m"]) == pytest.approx(0.024 if form == "level" else 0.01, abs=0.001)


def test_a_flat_floor_does_not_deviate(tmp_path):
    assert checked("plane", SLAB.but(relief=lambda a, b: 0 * a).scan(0, 20_000), tmp_path)["verdict"] == "none"


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        (("cylinder", None), {}, "shows no surface that is round"),
        (("plumb", None), {}, "within 20 degrees of plumb"),
        ((None, "level"), {}, "must come first"),
        (("level", None), {"align": True}, "takes no stable area"),
    ],
)
def test_a_form_that_does_not_suit_is_refused(slab_files, inputs, options, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.compare(*(each or slab_files[0] for each in inputs), **options)


def classified(path, ground, rest):
    file = laspy.read(write_las(path, np.concatenate([ground, rest])))
    file.classification = np.repeat([2, 6], [len(ground), len(rest)])
    file.write(path)
    return path


def test_a_classified_scan_gives_its_ground_to_a_plane_and_its_wall_to_a_plumb_line(tmp_path):
    """The wall leans by 10 mm/m. A stretch of it stands 0.3 m out, and a cupboard before it is no part of it."""
    pieces = [((0, 0, 0), 7, 3), ((7, -0.3, 0), 3, 3), ((2, -0.5, 0), 1.5, 1.8)]
    wall = sampled([face(corner, (width, 0, 0), (0, -0.01 * high, high)) for corner, width, high in pieces], 9000)
    scan = classified(tmp_path / "a.las", sampled([face((0, -4, 0), (10, 0, 0), (0, 4, 0))], 9000), wall)
    assert splinedeform.summarize(splinedeform.compare("plane", scan))["reference"]["tilt_mm_per_m"] < 0.1
    summary = splinedeform.summarize(splinedeform.compare("plumb", scan, viewpoint=SITE + np.array([5, -3, 1.5])))
    assert summary["peak_deformation_m"] == pytest.approx(0.315, abs=0.003)
    assert [each["lean_mm_per_m"] for each in summary["reference"]["leans"]] == pytest.approx([10] * 12, abs=1)
