"""A result in the client's names, chainage, areas and limits."""

import base64
import csv
import json
import re

import numpy as np
import pyogrio
import pytest
import shapely
from simulated import SITE, SLAB, WALL, Structure, dome, flat, surfaces, write_las

import splinedeform
from splinedeform import Polygons, SplineDeformError
from splinedeform.cli import main
from splinedeform.core.base.geodata import UNROLLED_WKT
from splinedeform.core.io.project import read_project
from splinedeform.core.report.palette import scale_for
from splinedeform.core.requests.lengths import in_metres

PROJECT = (
    '[Project]\r\nTitle = Quay <wall>\r\nclient: Harbour & Co, 100 %\r\nReport number = R"7\r\nlogo = logo.png\r\n'
)
PROJECT += 'surveyor = "A. Name"\r\ncomments = First line\r\n  second line\r\n'


def box(left, right, bottom, top, corner=(0, 0)):
    return [
        corner + np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]], dtype=float)
    ]


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def words(path):
    return " ".join(re.sub(r"<style.*?</style>|<[^>]*>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL).split())


@pytest.fixture(scope="module")
def wall():
    return WALL.surfaces(12_000)


@pytest.fixture(scope="module")
def slab():
    return SLAB.surfaces(12_000)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The wall's chainage runs backwards, from 100 at its right end, so the bulge lies at 104."""
    folder = tmp_path_factory.mktemp("quay")
    files = [write_las(folder / f"quay_{2024 + 2 * k}-03-01.laz", WALL.scan(k, 12_000)) for k in (0, 1)]
    (folder / "job.ini").write_bytes(b"\xef\xbb\xbf" + PROJECT.encode())
    (folder / "logo.png").write_bytes(b"picture")
    (folder / "marks.csv").write_text("name,u,v\nP1,8,2.5\nP2,5,1\n")
    line = WALL.at(np.array([12.0, 0]), np.zeros(2), 2)[:, :2].ravel()
    options = f"--start-chainage 100 --warning 3mm --alarm 0.005 --stations 104 --out {folder / 'out'}".split()
    options += ["--centreline", *line, "--viewpoint", *WALL.viewpoint, "--project", folder / "job.ini"]
    assert main(list(map(str, ["compare", *files, *options, "--points", folder / "marks.csv"]))) == 0
    return folder / "out"


def test_page_one_answers_the_client_and_the_evidence_follows_the_signature(report):
    text, page = words(report / "report.html"), (report / "report.html").read_text(encoding="utf-8")
    assert re.search(
        r"Alarm: the limit of 5 mm is reached\. The worst is [56]\.\d+ ± \S+ mm outward at chainage 10[34]\.\d",
        text,
    )
    order = (
        "Quay &lt;wall&gt;",
        "Alarm:",
        "Harbour &amp; Co, 100 %",
        "730 days",
        "P1",
        "Chainage 104",
        "Signature",
        "Appendix",
    )
    assert sorted(order, key=text.index) == list(order)
    assert not re.search(r"beyond doubt|\b[uv] = |(?<!pline )control points|lod95", text)
    assert base64.b64encode(b"picture").decode() in page
    assert r'content: "R\0000227"' in page


def test_every_place_has_the_projects_chainage_and_its_limit_state(report):
    summary = json.loads((report / "summary.json").read_text())
    assert summary["zones"][0]["chainage_m"] == pytest.approx(104, abs=0.4)
    assert summary["peak_rate_m_per_year"] == pytest.approx(0.003, abs=0.0004)
    marks = rows(report / "points.csv")
    assert [(round(float(each["chainage_m"]), 1), each["limit_reached"]) for each in marks] == [
        (104, "alarm"),
        (107, "none"),
    ]
    assert summary["sections"][0]["largest_change_m"] == pytest.approx(0.006, abs=0.0006)
    assert 104 in pyogrio.raw.read(report / "chainage.gpkg")[3][0]
    vertices = shapely.get_coordinates(shapely.from_wkb(pyogrio.raw.read(report / "sections.dxf")[2]))
    assert np.abs(vertices[:, :2] - WALL.at(np.array([8.0]), np.zeros(1))[0, :2]).max() < 0.03


def test_points_and_sections_that_are_taken_later_keep_the_terms(report, tmp_path):
    table = splinedeform.sample(report, report.parent / "marks.csv", tmp_path, alarm="9mm").table
    assert (table["limit_reached"].tolist(), round(table["chainage_m"][0])) == (["warning", "none"], 104)
    assert "Harbour" in words(tmp_path / "points.html")
    assert [each.chainage for each in splinedeform.profile(report, every=5).sections][-3:] == [
        pytest.approx(104, abs=0.3),
        105,
        110,
    ]


def test_a_rerun_removes_its_own_annexes_but_never_a_users_files(wall, tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    splinedeform.difference(*wall, tmp_path, areas=Polygons([box(0, 4, 0, 5)], UNROLLED_WKT))
    assert (tmp_path / "areas.csv").exists()
    splinedeform.difference(*wall, tmp_path)
    assert not list(tmp_path.glob("areas.*"))
    assert (tmp_path / "points.csv").read_text() == "mine"


def test_cut_fill_and_net_add_up_inside_a_boundary_that_is_partly_not_measured(tmp_path):
    heaps = Structure((10, 8), flat(0, 0), lambda a, b: 0.3 * dome(a, b, (2.5, 4), 2) - 0.1 * dome(a, b, (7, 4), 2))
    drawn = [box(-2.5, 10, 0, 8, SITE[:2]), box(4.7, 9.3, 1.3, 6.7, SITE[:2]), box(40, 41, 0, 1, SITE[:2])]
    areas = Polygons(drawn, attributes=[{"name": "=all"}, {"Name": "pit", "alarm_mm": 50}, {}])
    summary = splinedeform.summarize(splinedeform.difference(*heaps.surfaces(15_000), tmp_path, areas=areas, alarm=0.5))
    whole, pit, far = summary["named_areas"]
    assert (whole["fill_volume_m3"], whole["cut_volume_m3"]) == pytest.approx((0.3 * np.pi, 0.1 * np.pi), abs=0.015)
    assert (whole["measured_share"], pit["measured_share"], far["measured_share"]) == pytest.approx(
        (0.8, 1, 0), abs=0.01
    )
    assert pit["mean_m"] == pytest.approx(-0.1 * np.pi / (4.6 * 5.4), rel=0.03)
    for each in (summary, whole, pit):
        assert each["fill_volume_m3"] - each["cut_volume_m3"] == pytest.approx(each["net_volume_m3"], abs=1e-9)
    assert (summary["limit_reached"], summary["worst_place"]["limit_m"]) == ("alarm", 0.05)
    assert [(each["name"], each["limit_reached"]) for each in rows(tmp_path / "areas.csv")][1:] == [
        ("pit", "alarm"),
        ("area 3", "not measured"),
    ]
    assert rows(tmp_path / "areas.csv")[0]["name"] == "'=all"
    assert pyogrio.read_info(tmp_path / "areas.gpkg")["features"] == 3


def test_ivy_is_masked_on_the_unrolled_map(wall, wall_files):
    ivy = Polygons([box(5.2, 10.8, -1, 6)], UNROLLED_WKT)
    for result in (
        splinedeform.difference(*wall, exclude=ivy),
        splinedeform.compare(*wall_files, viewpoint=WALL.viewpoint, exclude=ivy),
    ):
        assert result.verdict == "none"
        assert splinedeform.summarize(result)["measured_area_m2"] == pytest.approx(60 - 28 - 2.25, abs=1.5)


def test_the_colour_scale_reaches_the_limits_unless_it_is_fixed(slab):
    result = splinedeform.difference(*slab, warning="1cm", alarm="25 mm")
    limits = result.presentation.brief.all_limits
    assert (scale_for(result.values, limits).limit, scale_for(result.values, limits).marks) == (
        pytest.approx(0.03),
        {"warning": 0.01, "alarm": 0.025},
    )
    assert scale_for(result.values, limits, 0.02).marks == {"warning": 0.01}


@pytest.mark.parametrize(
    ("text", "metres"),
    [("5mm", 0.005), (" 2,5 MM", 0.0025), ("0,004", 0.004), ("1e-2", 0.01), ("0.5in", 0.0127), ("3 m", 3)],
)
def test_a_length_may_carry_its_unit(text, metres):
    assert in_metres(text, "limit") == pytest.approx(metres)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alarm": 5}, "Write 5mm if you mean millimetres"),
        ({"registration_error": "2"}, "Write 2mm"),
        ({"alarm": "1,500 mm"}, "cannot be read"),
        ({"alarm": "5mm/month"}, "cannot be read"),
        ({"dates": ["2025-01-01", "2024-01-01"]}, "is after"),
        ({"centreline": [[0, 0], [10, 0]]}, "centreline passes"),
        ({"areas": Polygons([box(0, 4, 0, 4, SITE[:2])], attributes=[{"name": "A", "alarm": 8}])}, "area 'A'.*8mm"),
        ({"project": {"cleint": "x"}}, "unknown key 'cleint'"),
    ],
)
def test_doubtful_terms_are_refused(slab, options, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.difference(*slab, **options)


def test_a_project_file_needs_no_section_and_a_broken_line_is_named(tmp_path):
    (tmp_path / "a.ini").write_text("; our job\nclient = Roads\n")
    assert read_project(tmp_path / "a.ini") == {"client": "Roads"}
    (tmp_path / "a.ini").write_text("client = Roads\nand bridges\n")
    with pytest.raises(SplineDeformError, match="line 2"):
        read_project(tmp_path / "a.ini")


def tunnel(arc):
    """Its width grows by 10 mm and its height falls by 10 mm, 12 m from its western portal."""
    first = np.pi / 2 - np.radians(arc) / 2

    def form(a, b):
        return 0.8 * a + 2.4 * np.cos(first + b / 4), 0.6 * a - 3.2 * np.cos(first + b / 4), 4 * np.sin(first + b / 4)

    return Structure(
        (20, np.radians(arc) * 4), form, lambda a, b: 0.005 * np.cos(2 * first + b / 2) * dome(a, 0, (12, 0), 6)
    )


@pytest.mark.parametrize("arc", [360, 250])
def test_convergence_is_measured_and_held_to_the_limits(arc, tmp_path):
    pair = surfaces([tunnel(arc).scan(k, 25_000) for k in (0, 1)])
    result = splinedeform.difference(*pair, tmp_path / "a", start_chainage=1250, alarm="8mm", registration_error=0)
    place = splinedeform.summarize(result)["worst_place"]
    assert (place["limit_reached"], abs(place["value_m"])) == ("alarm", pytest.approx(0.01, abs=0.001))
    assert place["chainage_m"] == pytest.approx(1262, abs=0.8)
    assert np.nanmax(np.abs(result.deformation)) < 0.006
    assert main(["profile", str(tmp_path / "a"), "--every", "4", "--stations", "1262", "--out", str(tmp_path)]) == 0
    table = {float(each["chainage_m"]): each for each in rows(tmp_path / "convergence.csv")}
    assert sorted(table) == [1252, 1256, 1260, 1262, 1264, 1268]
    row = {key: float(each) for key, each in table[1262].items() if key.endswith(("_m", "change", "lod95"))}
    assert (row["width_change_m"], row["crown_settlement_m"]) == pytest.approx((0.01, 0.005), rel=0.06)
    assert abs(row["height_change_m"] + 0.01) < row["height_change_lod95_m"] < (0.001 if arc == 360 else 0.003)
    assert abs(row["ovality_change"] - 0.0025) < row["ovality_change_lod95"]
    assert abs(float(table[1252]["height_change_m"])) < float(table[1252]["height_change_lod95_m"]) < 0.003
    assert (table[1262]["fitted"], table[1262]["limit_reached"]) == ("invert" * (arc < 360), "alarm")
    assert re.search("left side.*crown|crown.*left side", words(tmp_path / "sections.html"))


def test_a_road_is_cut_square_to_its_centreline(slab):
    line = SITE[:2] + np.array([[0, 1], [12, 7]])
    result = splinedeform.difference(*slab, centreline=line, start_chainage=50, stations=[50 + np.hypot(6, 3)])
    (section,) = result.profiles.sections
    assert section.distance[np.nanargmin(section.changes[0, 0])] == pytest.approx(0, abs=0.4)
    assert np.nanstd(result.profiles.table["chainage_m"]) < 0.001


def test_polygons_in_plan_act_on_saved_surfaces_too(slab):
    hole = Polygons([box(3, 8, 3, 8, SITE[:2])], "")
    areas = [
        splinedeform.summarize(verb(*slab, **options))["measured_area_m2"]
        for verb, options in (
            (splinedeform.compare, {"exclude": hole}),
            (splinedeform.difference, {"exclude": hole}),
            (splinedeform.compare, {}),
        )
    ]
    assert areas[0] == areas[1] < areas[2] - 10


def test_readings_are_matched_with_the_dates_of_a_pair(slab, tmp_path):
    (tmp_path / "points.csv").write_text(f"name,x,y\nP,{SITE[0] + 5},{SITE[1] + 5}\n")
    (tmp_path / "readings.csv").write_text("name,date,change_mm\nP,2019-01-01,70\nP,2025-06-01,50\nP,2026-01-02,-3\n")
    splinedeform.difference(*slab, tmp_path / "out", dates=["2025-01-01", "2026-01-01"])
    samples = splinedeform.sample(tmp_path / "out", tmp_path / "points.csv", readings=tmp_path / "readings.csv")
    assert samples.agreement["reading_m"].tolist() == [-0.003]


def test_an_area_with_a_strict_alarm_does_not_inherit_a_wider_warning(slab):
    strict = Polygons([box(3, 8, 3, 8, SITE[:2])], "", "areas", [{"name": "A", "alarm": "2mm"}])
    (area,) = splinedeform.summarize(splinedeform.difference(*slab, areas=strict, warning="5mm"))["named_areas"]
    assert (area["warning_m"], area["alarm_m"]) == (None, 0.002)
