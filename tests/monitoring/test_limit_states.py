"""A limit is reached by a finding or by an offset that stays in the map, and by nothing else."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scanned import GROUND, LONG_WALL, sampled
from simulated import SITE, SLAB, dome, nothing, square, surfaces

import splinedeform
from splinedeform import Places, Polygons, SplineDeformError
from splinedeform.core.report.pages import comparison_page
from splinedeform.core.summary.verdicts import verdict

LIMITS = {"warning": "10mm", "alarm": "15mm"}
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def squares(*rows, **fields):
    """Each row is a name, a middle and half of a side."""
    rings = [[SITE[:2] + middle + half * CORNERS] for _, middle, half in rows]
    return Polygons(rings, attributes=[{"name": row[0], **fields} for row in rows])


def points(*places):
    return Places([f"P{k}" for k in range(len(places))], [SITE[None, :2] + each for each in places])


def raised(structure, by):
    return surfaces([structure.scan(0, 6000), structure.scan(1, 6000) + np.array([0, 0, by])])


def told(summary):
    return "\n".join(verdict(summary))


@pytest.fixture(scope="module")
def bowl():
    """It is 8 mm deep at (6, 4)."""
    return SLAB.surfaces(6000)


@pytest.mark.parametrize("place", [(1, 1), (7.5, 4)], ids=["by itself", "within a zone"])
def test_a_stray_cell_reaches_no_limit(bowl, place):
    result = splinedeform.difference(*bowl, areas=squares(("bay", place, 0.4)), **LIMITS)
    ((name, sheet),) = result.sheets.items()
    stray = np.zeros(sheet.chance.shape, dtype=bool)
    stray.flat[sheet.frame.grid.cell(*sheet.frame.project((SITE + np.append(place, 0))[:, None])[:2])] = True
    sizes = {"deformation": -0.046, "against_rest": -0.046, "lod95": 0.043, "against_rest_lod95": 0.043}
    sheet = replace(sheet, **{key: np.where(stray, size, getattr(sheet, key)) for key, size in sizes.items()})
    result = replace(result, change=replace(result.change, sheets={name: sheet}))
    summary = splinedeform.summarize(result)
    assert (summary["limit_reached"], summary["limits"]["warning"]["area_m2"]) == ("none", 0)
    assert summary["worst_place"]["value_m"] == summary["peak_deformation_m"] == pytest.approx(-0.008, abs=0.001)
    assert abs(summary["named_areas"][0]["peak_m"]) < 0.007
    (state,) = splinedeform.sample(result, points(place)).table["limit_reached"]
    assert state == "inconclusive"


def test_an_offset_reaches_a_limit_unless_it_is_aligned_away():
    pair, terms = raised(SLAB.but(change=nothing), 0.012), {"points": points((3, 3)), **LIMITS}
    kept, removed = (splinedeform.summarize(splinedeform.difference(*pair, align=x, **terms)) for x in (False, True))
    worst = kept["worst_place"]
    assert (kept["verdict"], kept["limit_reached"], kept["points"][0]["limit_reached"]) == ("offset", *["warning"] * 2)
    assert (worst["offset_decides"], worst["against_rest_m"]) == (True, None)
    assert worst["value_m"] == pytest.approx(0.012, abs=0.0005)
    assert "may be an error of the survey, and which decides this state" in told(kept)
    assert (removed["present_state"], removed["points"][0]["limit_reached"]) == ("none", "none")


@pytest.mark.parametrize(("offset", "limit"), [(-0.003, 0.0095), (0.003, 0.0065)], ids=["adds", "hides"])
def test_where_the_offset_decides_both_figures_are_given(offset, limit):
    summary = splinedeform.summarize(splinedeform.difference(*raised(SLAB, offset), alarm=limit, points=points((6, 4))))
    worst = summary["worst_place"]
    assert (worst["value_m"], worst["against_rest_m"]) == pytest.approx((offset - 0.008, -0.008), abs=0.001)
    for row in (worst, summary["zones"][0], summary["sheets"][0], summary["points"][0]):
        assert (row["limit_reached"], row["offset_decides"]) == ("alarm", True)
    assert summary["points"][0]["state"] == "away"
    assert f"Against the stable part of the site it is {-1e3 * worst['against_rest_m']:.1f} mm settlement" in told(
        summary
    )


def test_what_cannot_be_told_is_inconclusive_and_not_within(bowl):
    areas = squares(("quiet", (1.5, 1.5), 1), ("mostly outside", (10.5, 4), 1.5), ("bowl", (6, 4), 1))
    clear = splinedeform.summarize(splinedeform.difference(*bowl, areas=areas, **LIMITS))
    assert [each["limit_reached"] for each in clear["named_areas"]] == ["none", "inconclusive", "none"]
    assert (clear["limit_reached"], clear["present_state"]) == ("none", "inconclusive")
    assert "less than half of mostly outside was measured" in told(clear)
    vague = splinedeform.summarize(splinedeform.difference(*bowl, areas=areas, registration_error="1cm", **LIMITS))
    assert vague["named_areas"][0]["inconclusive"] == "wide error bars"
    peak, bar = (clear["zones"][0][key] for key in ("peak_m", "peak_lod95_m"))
    near = splinedeform.summarize(splinedeform.difference(*bowl, warning=bar / 2 - peak))
    assert (near["present_state"], near["zones"][0]["limit_reached"]) == ("inconclusive", "inconclusive")
    assert splinedeform.summarize(splinedeform.difference(*bowl, **LIMITS))["present_state"] == "none"


def test_a_dismissed_finding_reaches_no_limit_and_is_printed_with_its_reason():
    pair = SLAB.but(change=lambda a, b: SLAB.change(a, b) + 0.03 * square(a, b, (1.5, 6), 1)).surfaces(8000)
    terms = {"warning": "5mm", "alarm": "15mm", "points": points((1.5, 6))}
    result = splinedeform.difference(*pair, dismiss=squares(("", (1.5, 6), 1.2), reason="A <new> plate"), **terms)
    summary = splinedeform.summarize(result)
    assert [(each["limit_reached"], each["dismissed"]) for each in summary["zones"]] == [
        ("warning", ""),
        ("dismissed", "A <new> plate"),
    ]
    assert (summary["limit_reached"], summary["points"][0]["limit_reached"]) == ("warning", "dismissed")
    assert summary["peak_deformation_m"] == pytest.approx(-0.008, abs=0.001)
    assert "The reason is: A &lt;new&gt; plate." in comparison_page(result)
    outgrown = splinedeform.difference(*pair, dismiss=squares(("", (1, 6), 0.5), reason="A plate"), **terms)
    assert splinedeform.summarize(outgrown)["limit_reached"] == "alarm"
    with pytest.raises(SplineDeformError, match="gives no reason"):
        splinedeform.difference(*pair, dismiss=squares(("plate", (1.5, 6), 1.2)))


def test_a_bay_and_its_sections_have_a_row_for_the_wall_and_for_the_pavement(tmp_path):
    def scan(amount):
        xyz = sampled([GROUND, LONG_WALL], 16_000, amount)
        x, y, z = (xyz - SITE).T
        xyz[:, 1] -= amount * 0.02 * (y > -0.1) * dome(x, z, (7.5, 2), 1.5)
        return xyz

    terms = {
        "centreline": SITE[:2] + np.array([[0, 0], [12, 0]]),
        "every": 5,
        "areas": squares(("bay", (7.5, -1), 2.5)),
    }
    result = splinedeform.difference(*surfaces([scan(0), scan(1)]), tmp_path, **terms, **LIMITS)
    with (tmp_path / "areas.csv").open() as stream:
        assert [(x["surface"], x["limit_reached"]) for x in csv.DictReader(stream)] == [
            ("ground", "none"),
            ("wall", "alarm"),
        ]
    sections = {each["name"]: each["limit_reached"] for each in splinedeform.summarize(result)["sections"]}
    assert {"chainage 5: ground", "chainage 5: wall", "chainage 10: wall"} < {*sections}
    (worst,) = (each for each in result.profiles.sections if sections[each.name] == "alarm")
    assert (worst.chainage, worst.frame.name) == (pytest.approx(7.5, abs=0.2), "wall")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (page.count("<h3>Chainage"), "Fill (m³)" in page) == (1, False)


def test_a_movement_that_reaches_out_of_a_dismissed_outline_still_counts():
    def change(a, b):
        return 0.1 * square(a, b, (3, 4), 4) + 0.05 * square(a, b, (5.6, 4), 1.2)

    dismiss = squares(("", (3, 4), 2.05), reason="Pallets")
    result = splinedeform.difference(*SLAB.but(change=change).surfaces(10_000), dismiss=dismiss, **LIMITS)
    summary = splinedeform.summarize(result)
    assert [(each["limit_reached"], each["peak_m"]) for each in summary["zones"]] == [
        ("dismissed", pytest.approx(0.1, abs=0.01)),
        ("alarm", pytest.approx(0.05, abs=0.01)),
    ]


def test_a_section_that_runs_mostly_over_missing_surface_is_inconclusive():
    pair = surfaces([SLAB.scan(0, 6000), SLAB.but(hidden=lambda a, b: b > 2.5).scan(0, 6000, 1)])
    lines = Places(["across", "along"], [SITE[:2] + np.array(x) for x in ([[2, 1], [2, 7]], [[1, 1], [9, 1]])])
    sections = splinedeform.summarize(splinedeform.difference(*pair, line=lines, **LIMITS))["sections"]
    assert [each["limit_reached"] for each in sections] == ["inconclusive", "none"]


def monthly(*amounts, hidden_in=None, lower=0.0, **terms):
    """Four surveys of a patch that settles so far. One may lack it, and the last may be `lower` as a whole."""
    patch = SLAB.but(change=lambda a, b: -square(a, b, (6, 4), 2))
    covered = patch.but(hidden=lambda a, b: square(a, b, (6, 4), 2.4))
    scans = [(covered if k == hidden_in else patch).scan(each, 4000, k) for k, each in enumerate(amounts)]
    scans[-1][:, 2] -= lower
    dates = [f"2025-0{month}-01" for month in (1, 2, 3, 4)]
    return splinedeform.summarize(splinedeform.series(surfaces(scans), dates=dates, points=points((6, 4)), **terms))


def test_a_rate_is_taken_across_a_survey_that_hides_the_place():
    summary = monthly(0, 0, 0.03, 0.06, hidden_in=2, rate_alarm="20mm/month")
    assert summary["fastest_place"]["value_m"] / 12 == pytest.approx(-0.031, abs=0.004)
    assert summary["present_state"] == summary["points"][0]["present_state"] == "alarm"
    assert summary["points"][0]["reached_by"] == "its rate"


def test_an_area_that_the_last_survey_hides_is_given_as_it_was_last_seen():
    summary = monthly(0, 0.015, 0.03, 0.06, hidden_in=3, rate_alarm="5mm/month")
    assert (summary["present_state"], summary["areas"][0]["date"]) == ("inconclusive", "2025-03-01")
    assert "When it was last seen, on 2025-03-01, its peak was 3" in told(summary)


def test_a_drop_of_the_whole_site_is_held_to_an_areas_own_limit():
    areas = squares(("bay", (6, 4), 1), alarm="10mm")
    summary = monthly(0, 0, 0, 0, lower=0.03, areas=areas, rate_warning="5mm/month")
    assert (summary["present_state"], summary["worst_place"]["value_m"]) == ("alarm", pytest.approx(0.03, abs=0.001))
    assert summary["named_areas"][0]["present_state"] == summary["points"][0]["present_state"] == "inconclusive"
    assert {each["quantity"] for each in summary["inconclusive"]} == {"change", "rate"}
