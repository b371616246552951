"""A series leads with its worst area, and none of its parts contradicts another."""

import csv
import json
import re
from datetime import date, datetime

import numpy as np
import pyogrio
import pytest
from simulated import SITE, Structure, dome, flat, surfaces

import splinedeform
from splinedeform import Places, Polygons
from splinedeform.core.summary.verdicts import verdict

DATES = [datetime(2025, month, 1) for month in range(1, 7)]
#: For each bay: its middle, its radius, and its movement in millimetres. The smallest doubles every month.
BAYS = {
    "west": (3, 2.6, -2.0 * np.arange(6)),
    "middle": (8.2, 1.5, -6.0 * (np.arange(6) > 3)),
    "east": (12, 1.0, 0.25 - 0.25 * 2.0 ** np.arange(6)),
}


def scan(at):
    def change(a, b):
        return sum(1e-3 * amounts[at] * dome(a, b, (x, 3), radius) for x, radius, amounts in BAYS.values())

    return Structure((14, 6), flat(0, 0), change, noise=0.001).scan(1, 14_000, at)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("bays")


@pytest.fixture(scope="module")
def series(out):
    """The sixth epoch is added to the saved five, with no option repeated."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    rings = [[SITE[:2] + [x, 3] + (radius + 0.2) * corners] for x, radius, _ in BAYS.values()]
    areas = Polygons(rings, attributes=[{"name": "west"}, {"name": "middle"}, {"name": "east", "alarm": "6mm"}])
    fitted, points = surfaces([scan(at) for at in range(6)]), Places(["E"], [SITE[None, :2] + [12, 3]])
    terms = {
        "areas": areas,
        "alarm": "15mm",
        "rate_warning": "3mm/month",
        "points": points,
        "project": {"client": "Rail"},
    }
    before = splinedeform.series(fitted[:5], out, dates=DATES[:5], registration_error=0, **terms)
    assert splinedeform.summarize(before)["limits"]["alarm"]["reached"] is False
    return splinedeform.series([out / "surfaces", fitted[5]], out, dates=DATES[5:])


def test_the_smallest_bay_leads_when_it_accelerates_past_its_own_alarm(series, out):
    summary, page = json.loads((out / "summary.json").read_text()), (out / "report.html").read_text(encoding="utf-8")
    assert (summary["behaviour"], summary["limit_reached"], summary["areas"][0]["named_area"]) == (
        "accelerating",
        "alarm",
        "east",
    )
    assert summary["areas"][0]["peak_m"] == pytest.approx(-0.00775, abs=summary["areas"][0]["peak_lod95_m"])
    assert [(each["behaviour"], each["limit_reached"]) for each in summary["named_areas"]] == [
        ("steady", "none"),
        ("step", "none"),
        ("accelerating", "alarm"),
    ]
    assert summary["named_areas"][2]["latest_rate_m_per_year"] == pytest.approx(-0.047, rel=0.15)
    assert (summary["rate_limit_reached"], summary["points"][0]["limit_reached"]) == ("warning", "alarm")
    assert (
        page.index("is reached in east")
        < page.index("east is accelerating")
        < page.index("Rail")
        < page.index("steadily")
    )
    assert "The warning limit of 3 mm a month is reached" in page
    assert "mm a year" not in page
    assert re.search(r"Areas by date.*2025-06-01</td>.*\u22127\.\d+ ± \S+ A</td></tr>", page, re.DOTALL)
    assert pyogrio.read_info(out / "zones.gpkg")["features"] == 3
    with (out / "areas.csv").open() as stream:
        assert [each["limit_reached"] for each in csv.DictReader(stream) if each["name"] == "east"] == ["none"] * 4 + [
            "alarm"
        ]


def test_the_modelled_change_gives_each_area_its_own_course(series):
    cell = series.site.grid.cell(*series.site.project((SITE + np.array([8.2, 3, 0]))[:, None])[:2])
    before, during = series.at(DATES[3]), series.at(datetime(2025, 4, 10))
    assert abs(before.deformation.take(cell)) < before.lod95.take(cell) < 0.001
    assert during.lod95.take(cell) > 0.005


def test_the_date_of_the_modelled_change_may_be_a_day_or_text(series):
    for early in (date(2025, 1, 1), "2024-12-31", "2025-01-01T00:30+01:00"):
        with pytest.raises(splinedeform.SplineDeformError, match="is not after the first epoch"):
            series.at(early)
    with pytest.raises(splinedeform.SplineDeformError, match="year-month-day"):
        series.at("spring")
    assert np.nanmin(series.at("2025-03-01").deformation) == pytest.approx(-0.004, abs=0.0005)


def test_a_limit_that_an_earlier_epoch_reached_stays_reached_but_the_present_state_leads():
    bowl = Structure((6, 6), flat(0, 0), lambda a, b: 0.01 * dome(a, b, (3, 3), 2))
    fitted = surfaces([bowl.scan(amount, 4000, seed) for seed, amount in enumerate((0, 1, 0))])
    summary = splinedeform.summarize(splinedeform.series(fitted, dates=DATES[:3], alarm="7mm"))
    assert (summary["limit_reached"], summary["worst_place"]["date"]) == ("alarm", "2025-02-01")
    assert summary["limits"]["alarm"]["reached_in_last_epoch"] is False
    assert (summary["present_state"], summary["areas"][0]["present_state"]) == ("none", "none")
    lines = list(verdict(summary))
    assert lines[0] == "No limit is reached in the survey of 2025-03-01."
    assert any(each.startswith("Earlier: The alarm limit was reached on 2025-02-01. The worst was") for each in lines)
    assert not any("REACHED" in each for each in lines)


def test_a_point_is_not_said_to_have_moved_on_a_date_that_shows_no_movement(series):
    history = splinedeform.sample(series, Places(["M"], [SITE[None, :2] + [8.2, 3]])).history
    assert [each == "away" for each in history["state"]] == [False, False, False, True, True]
