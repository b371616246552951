"""Stockpiles from one scan, and the error bar of a volume."""

import csv

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from simulated import SITE, Structure, dome, flat, square, surfaces, write_las

import splinedeform
from splinedeform import Polygons, SplineDeformError
from splinedeform.core.references.toe import PileBase
from splinedeform.core.requests.lengths import as_density
from splinedeform.core.summary.verdicts import verdict

CONE = np.pi * 10**2 * 4.135 / 3


def scan(ground, count=9000, hole=0.0):
    """A cone of 433 m³ about (13, 13), with 10 mm of noise."""
    rng = np.random.default_rng(3)
    x, y = rng.uniform(0, 26, (2, count))
    z = ground(x, y) + np.maximum(4.135 * (1 - np.hypot(x - 13, y - 13) / 10), 0) + rng.normal(0, 0.01, count)
    return (SITE + np.column_stack([x, y, z]))[np.hypot(x - 18, y - 13) > hole]


def toes(*radii, **fields):
    turn = np.linspace(0, 2 * np.pi, 90)
    rings = [[SITE[:2] + 13 + each * np.column_stack([np.cos(turn), np.sin(turn)])] for each in radii]
    return Polygons(rings, attributes=[{"name": f"pile {k}", **fields} for k in range(len(radii))])


@pytest.fixture(scope="module")
def sloping():
    return surfaces([scan(lambda x, y: 0.08 * x + 0.03 * y)], "horizontal")[0]


@pytest.mark.parametrize("radius", [10, 11.5], ids=["on the toe", "round it"])
def test_a_cone_on_sloping_ground_is_right_to_half_a_percent(sloping, radius):
    summary = splinedeform.summarize(splinedeform.compare("toe", sloping, areas=toes(radius), dates=["2026-03-31"]))
    (pile,) = summary["named_areas"]
    assert abs(pile["net_volume_m3"] - CONE) < min(0.005 * CONE, pile["net_volume_lod95_m3"])
    assert pile["net_volume_lod95_m3"] < 0.015 * CONE


def test_a_pile_has_its_row_its_tonnes_and_what_was_not_scanned(tmp_path):
    file = write_las(tmp_path / "yard_2026-03-31.laz", scan(lambda x, y: 0.05 * x, hole=1.5))
    result = splinedeform.compare("toe", file, tmp_path, areas=toes(11, density="1500 kg/m³"), density=2)
    with (tmp_path / "areas.csv").open() as stream:
        (row,) = (
            {key: float(x) for key, x in each.items() if key.endswith(("m3", "tonnes"))}
            for each in csv.DictReader(stream)
        )
    assert row["gap_volume_m3"] == pytest.approx(np.pi * 1.5**2 * 2.05, rel=0.35)
    assert row["net_volume_m3"] + row["gap_volume_m3"] == pytest.approx(CONE, rel=0.005)
    assert row["net_tonnes"] == pytest.approx(1.5 * row["net_volume_m3"])
    first, second, *_ = verdict(splinedeform.summarize(result))
    assert first.startswith("Pile 0 holds 4") and "was not scanned and is not counted" in second
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h2>Piles</h2>" in page and "The survey of 2026-03-31" in page and "Rigid motion" not in page


def test_a_given_level_measures_a_pile_vertically_in_the_unit_of_the_scan(tmp_path):
    feet = scan(lambda x, y: 0 * x) / [1, 1, 0.3048]
    file = write_las(tmp_path / "pad.laz", feet, "EPSG:25832+8228")
    result = splinedeform.compare(
        "level", file, areas=toes(11), level=(SITE[2] - 0.5) / 0.3048, registration_error=0.002
    )
    summary = splinedeform.summarize(result)
    assert summary["piles"]["volume_m3"] == pytest.approx(CONE + 0.5 * np.pi * 11**2, rel=0.005)
    assert (summary["units"], summary["frame"]) == ({"plan": "m", "level": "ft"}, "horizontal")


def boxes(*rows):
    rings = [[SITE[:2] + np.array([[a, b], [c, b], [c, d], [a, d]])] for a, b, c, d in rows]
    return Polygons(rings, attributes=[{"name": f"pile {k}"} for k in range(len(rows))])


def test_the_line_between_two_piles_that_touch_is_no_toe(sloping):
    halves = splinedeform.summarize(splinedeform.compare("toe", sloping, areas=boxes((2, 2, 13, 24), (13, 2, 24, 24))))
    assert [each["net_volume_m3"] for each in halves["named_areas"]] == pytest.approx([CONE / 2] * 2, rel=0.01)


def test_a_stack_with_a_flat_top_is_measured_above_a_given_level(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 26, (2, 9000))
    top = 3 * square(x, y, (13, 13), 10) + rng.normal(0, 0.01, len(x))
    file = write_las(tmp_path / "bales.laz", SITE + np.column_stack([x, y, top]))
    result = splinedeform.compare("level", file, areas=boxes((7, 7, 19, 19)), level=SITE[2])
    (pile,) = splinedeform.summarize(result)["named_areas"]
    assert pile["net_volume_m3"] + (pile["gap_volume_m3"] or 0) == pytest.approx(300, rel=0.05)


def test_the_base_is_the_kriging_estimate_and_uneven_ground_widens_its_bar(sloping):
    uneven = surfaces([scan(lambda x, y: 0.15 * np.sin(x / 3) * np.cos(y / 4))], "horizontal")[0]
    bases = []
    for surface in (sloping, uneven):
        (sheet,) = surface.sheets.values()
        places = sheet.place_of(np.arange(sheet.frame.grid.size))[:2]
        bases.append(PileBase.of(sheet, np.flatnonzero(toes(11).contain(*places)), toes(11).rings[0], np.zeros(0, int)))
    base, inside = bases[1], np.random.default_rng(0).uniform(-7, 7, (20, 2))
    reference = RBFInterpolator(base.places, base(base.places + base.centre), kernel="linear", degree=1)
    np.testing.assert_allclose(base(inside + base.centre), reference(inside), atol=1e-6)
    assert base.variance > 10 * bases[0].variance


@pytest.mark.parametrize(
    ("form", "options", "cause"),
    [
        ("toe", {}, "needs a polygon"),
        ("toe", {"areas": toes(10, 11)}, "overlap"),
        ("toe", {"areas": toes(40)}, "too little of the toe"),
        ("toe", {"areas": toes(10), "level": 120}, "belongs to the form 'level'"),
        ("level", {"level": 12}, "is far from"),
        ("level", {"density": 1600}, "1600kg/m3"),
    ],
)
def test_a_pile_that_cannot_be_measured_is_refused(sloping, form, options, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.compare(form, sloping, **options)


@pytest.mark.parametrize("text", [1.6, "1,6", " 1.6 t/m³", "1600kg/m3", "1.6 g/cm3"])
def test_a_density_is_read_as_people_type_it(text):
    assert as_density(text) == pytest.approx(1.6)


def test_earthworks_lead_with_their_volumes_and_a_tilt_does_not_widen_them():
    """A stated error of 3 cm in level is 1.96 x 0.03 x 400 m³, and a tilt about the middle cancels."""
    heap = Structure((20, 20), flat(0, 0), lambda a, b: 0.3 + dome(a, b, (10, 10), 14), noise=0.01)
    result = splinedeform.difference(*heap.surfaces(5000), registration_error="3cm", dates=["2010-01-01", "2023-01-01"])
    summary = splinedeform.summarize(result)
    assert summary["net_volume_lod95_m3"] == pytest.approx(1.96 * 0.03 * 400, rel=0.1)
    lines = list(verdict(summary))
    assert lines[0].startswith("The fill is 27") and " mm fill at " in lines[1]
    assert not any("heave" in each or "a year" in each for each in lines)
