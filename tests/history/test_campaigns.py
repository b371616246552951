"""Whole campaigns with a known history."""

import csv
import json
from datetime import datetime, timedelta

import numpy as np
import pyogrio
import pytest
import rasterio
from simulated import SITE, Structure, dome, flat, square, surfaces

import splinedeform
from splinedeform import Places, Polygons
from splinedeform.core.requests import following

START = datetime(2024, 1, 10)
YEARLY = [datetime(2020 + k, 1, 1) for k in range(5)]


def fitted(change, count, lifts=None, hidden=lambda k, a, b: a < 0, points=4000, size=(8, 6)):
    """Level ground whose change at epoch k is `change(k, a, b)`. Each scan is lifted as a whole."""

    def scan(k):
        ground = Structure(size, flat(0, 0), lambda a, b: change(k, a, b), hidden=lambda a, b: hidden(k, a, b))
        return ground.scan(1, points, k) + np.array([0, 0, 0 if lifts is None else lifts[k]])

    return surfaces([scan(k) for k in range(count)], "horizontal")


def bowl(k, a, b):
    return -0.005 * k * dome(a, b, (4, 3), 1.5)


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_a_deck_drifts_beneath_its_load_and_one_bay_is_not_as_expected(tmp_path):
    """No part is stable, and the offsets are larger than the drift of the whole campaign."""
    rng, count = np.random.default_rng(0), 12
    dates, level = [START + timedelta(61 * k) for k in range(count)], rng.uniform(0, 1, count)
    (loads := tmp_path / "loads.csv").write_text(
        "date,level\n" + "".join(f"{day:%Y-%m-%d},{each}\n" for day, each in zip(dates, level))
    )

    def change(k, a, b):
        sag = -np.sin(np.pi * a / 8) * (0.03 * level[k] + 0.001 * 61 * k / 365.25)
        return sag + 0.004 * dome(a, b, (2, 2), 1.3) * (k >= count - 2)

    epochs = fitted(change, count, rng.normal(0, 0.0012, count))
    series = splinedeform.series(epochs, tmp_path / "out", dates=dates, loads=loads)
    summary, (rate, lod95) = splinedeform.summarize(series), (series.points.attributes[x] for x in ("rate", "lod95"))
    middle = np.linalg.norm(series.points.xyz[:, :2] - SITE[:2] - [4, 4.5], axis=1) < 0.5
    assert abs(rate[middle].mean() + 0.001) < lod95[middle].mean() < 0.0005
    assert (summary["behaviour"], summary["areas"][0]["model"]) == ("steady", "linear with level")
    (place,) = summary["unexpected_places"]
    assert summary["unexpected"]
    assert np.hypot(place["x"] - SITE[0] - 2, place["y"] - SITE[1] - 2) < 0.4
    assert "not as expected" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def face():
    """Two blocks fall, the second where fog hides the epoch before; and a slab creeps to failure on day 11."""

    def change(k, a, b):
        def scar(centre, radius):
            return -0.35 * radius * np.maximum(1 - ((a - centre[0]) ** 2 + (b - centre[1]) ** 2) / radius**2, 0)

        slab = 0.02 * np.log(11 / (11 - k)) * square(a, b, (6, 3), 2)
        return slab + scar((3.5, 4), 0.6) * (k >= 2) + scar((1.3, 2), 0.5) * (k >= 5)

    epochs = fitted(change, 9, hidden=lambda k, a, b: (a < 2.5) & (k == 4), points=7000)
    return epochs, [START + timedelta(k) for k in range(9)]


@pytest.fixture(scope="module")
def followed(face, tmp_path_factory):
    """The last epoch is added to the saved others."""
    (epochs, dates), out, compared = face, tmp_path_factory.mktemp("face"), []
    splinedeform.series(epochs[:-1], out, dates=dates[:-1], alarm="40mm")
    with pytest.MonkeyPatch.context() as patch:
        between = following.change_between
        patch.setattr(following, "change_between", lambda *pair: compared.append(1) or between(*pair))
        splinedeform.series([out / "surfaces", epochs[-1]], out, dates=dates[-1:])
    return out, json.loads((out / "summary.json").read_text()), len(compared)


def test_falls_are_listed_between_the_epochs_that_show_them_and_creep_is_not(followed):
    out, summary, _ = followed
    events = rows(out / "events.csv")
    assert [(each["date_from"][-2:], each["date_to"][-2:]) for each in events] == [("11", "12"), ("13", "15")]
    for each, (a, b, radius) in zip(events, [(3.5, 4, 0.6), (1.3, 2, 0.5)]):
        volume = -0.175 * np.pi * radius**3
        assert abs(float(each["volume_m3"]) - volume) < float(each["volume_lod95_m3"]) < -0.15 * volume
        assert [float(each["x"]), float(each["y"])] == pytest.approx(np.add(SITE[:2], [a, b]), abs=0.1)
        sides = [float(each[key]) for key in ("length_m", "width_m", "depth_m")]
        assert sides == pytest.approx([2 * radius, 2 * radius, 0.35 * radius], rel=0.35)
        assert abs(float(each["moved_before_m"])) < float(each["moved_before_lod95_m"]) < 0.002
    assert pyogrio.read_info(out / "events.gpkg")["features"] == summary["events"]["losses"] == 2
    later = summary["epochs"][1:]
    assert [each["events"] for each in later] == [0, 1, 0, 0, 1, 0, 0, 0]
    assert sum(each["event_volume_m3"] for each in later) == pytest.approx(-summary["events"]["lost_m3"])


def test_the_slab_that_will_fail_leads_before_scars_that_have_passed_the_alarm(followed):
    out, summary, _ = followed
    forecast = summary["areas"][0]["forecast"]
    assert "2024-01-19" <= forecast["earliest"] <= "2024-01-21" <= forecast["latest"] <= "2024-01-25"
    assert summary["areas"][0]["limit_reached"] == "none"
    assert forecast["alarm"] <= forecast["failure"] == summary["failure_date"]
    assert forecast["failure"] in ("2024-01-20", "2024-01-21", "2024-01-22")
    page = (out / "report.html").read_text(encoding="utf-8")
    assert (
        page.index("extrapolates to failure") < page.index("Alarm: the limit") < page.index("This is an extrapolation")
    )


def test_adding_an_epoch_compares_only_that_one_and_gives_the_figures_of_a_single_run(face, followed):
    (epochs, dates), (_, summary, compared) = face, followed
    assert compared == 2
    assert (
        json.loads(json.dumps(splinedeform.summarize(splinedeform.series(epochs, dates=dates, alarm="40mm"))))
        == summary
    )


def test_saved_pairs_that_are_damaged_or_were_judged_by_other_limits_are_made_again(tmp_path):
    expected = splinedeform.summarize(splinedeform.series(fitted(bowl, 3), tmp_path, dates=YEARLY[:3]))
    strict = splinedeform.summarize(splinedeform.series([tmp_path / "surfaces"], alarm="3mm"))
    assert strict["epochs"][1]["against_baseline"]["limit_reached"] == "alarm"
    (tmp_path / "surfaces" / "pairs" / "2021-01-01.npz").write_bytes(b"PK")
    assert splinedeform.summarize(splinedeform.series([tmp_path / "surfaces"])) == expected


@pytest.mark.parametrize("bad", [2, 4])
def test_an_epoch_that_is_off_in_level_is_flagged_and_does_not_bend_the_trend(bad):
    epochs = fitted(bowl, 5, -0.03 * (np.arange(5) == bad))
    summary = splinedeform.summarize(splinedeform.series(epochs, dates=YEARLY, alarm="25mm"))
    assert [each["flagged"] for each in summary["epochs"]] == [k == bad for k in range(5)]
    assert (summary["behaviour"], summary["peak_rate_m_per_year"]) == ("steady", pytest.approx(-0.005, rel=0.1))
    # Only a further epoch can tell the last from a step of the whole site.
    assert (summary["limit_reached"], summary["unexpected"]) == (("alarm", True) if bad == 4 else ("none", False))


@pytest.mark.parametrize(("rate", "in_values"), [(-0.01, True), (-0.0012, False)])
def test_a_site_that_sinks_as_a_whole_is_reported_and_reaches_its_limit(rate, in_values):
    epochs = fitted(lambda k, a, b: rate * k + 0 * a, 5)
    options = {"registration_error": None if in_values else 0.0018}
    summary = splinedeform.summarize(splinedeform.series(epochs, dates=YEARLY, alarm="4mm", **options))
    offsets = summary["series_datum"]["offsets"]
    assert (offsets["behaviour"], offsets["in_values"], summary["verdict"]) == ("steady", in_values, "offset")
    assert offsets["rate_m_per_year"] == pytest.approx(rate, rel=0.1)
    assert summary["median_rate_m_per_year"] == pytest.approx(rate * in_values, abs=0.0002)
    assert summary["limit_reached"] == "alarm"


def test_points_and_named_areas_are_in_the_datum_of_the_rate():
    ring = SITE[:2] + np.array([[0.2, 0.2], [2, 0.2], [2, 5.8], [0.2, 5.8]])
    terms = {"areas": Polygons([[ring]]), "points": Places(["P"], [SITE[None, :2] + [4, 3]])}
    series = splinedeform.series(fitted(bowl, 4, [0, 0.003, -0.002, 0.003]), dates=YEARLY[:4], **terms)
    np.testing.assert_allclose(series.samples.history["deformation_m"], [-0.005, -0.01, -0.015], atol=0.0012)
    for row in splinedeform.summarize(series)["named_areas"][0]["history"]:
        assert abs(row["mean_m"]) < row["mean_lod95_m"] < 0.0006


def test_a_place_counts_from_the_first_epoch_that_shows_it():
    epochs = fitted(lambda k, a, b: 2 * bowl(k, a, b), 4, hidden=lambda k, a, b: square(a, b, (4, 3), 3) * (k == 0) > 0)
    summary = splinedeform.summarize(splinedeform.series(epochs, dates=YEARLY[:4], alarm="15mm"))
    assert (summary["behaviour"], summary["limit_reached"]) == ("steady", "alarm")
    assert summary["peak_rate_m_per_year"] == pytest.approx(-0.01, rel=0.15)
    assert summary["areas"][0]["peak_m"] == pytest.approx(-0.02, rel=0.15)


def test_a_load_test_gets_its_stages_and_its_recovery_and_no_rate(tmp_path):
    sags, times = [0, 0.01, 0.02, 0.011, 0.002], [START + timedelta(hours=8 + 2 * k) for k in range(5)]
    (loads := tmp_path / "loads.csv").write_text(
        "date,time,<b>load (kN)\n" + "".join(f"{t:%Y-%m-%d,%H:%M},{x}\n" for t, x in zip(times, (0, 200, 400, 200, 0)))
    )
    epochs = fitted(lambda k, a, b: -sags[k] * dome(a, 0 * b, (4, 0), 2.5), 5)
    summary = splinedeform.summarize(splinedeform.series(epochs, out := tmp_path / "out", dates=times, loads=loads))
    stages = rows(out / "stages.csv")
    assert [float(each["deflection_m"]) for each in stages] == pytest.approx(-np.array(sags), abs=0.001)
    assert abs(float(stages[-1]["recovery"]) - 0.9) < float(stages[-1]["recovery_lod95"]) < 0.08
    assert (summary["verdict"], summary["peak_rate_m_per_year"], summary["events"]["losses"]) == ("moved", None, 0)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert ("a year" in page, "<b>load" in page, (out / "rate.tif").exists()) == (False, False, False)
    with rasterio.open(out / "deflection.tif") as file:
        assert np.nanmin(file.read(1)) == pytest.approx(-0.02, abs=0.001)
    sampled = splinedeform.sample(out / "deflection.tif", Places(["mid"], [SITE[None, :2] + [4, 3]]))
    assert "rate_m_per_year" not in sampled.table


def test_falls_in_a_row_at_one_place_are_each_listed_and_are_no_load_test():
    def change(k, a, b):
        return -0.15 * k * np.maximum(1 - ((a - 4) ** 2 + (b - 3) ** 2) / 0.8**2, 0)

    series = splinedeform.series(fitted(change, 3), dates=[START + timedelta(hours=6 * k) for k in range(3)])
    assert series.events["volume_m3"] == pytest.approx([-0.15 * np.pi * 0.8**2 / 2] * 2, rel=0.1)
    assert not series.is_load_test


def test_a_still_strip_is_the_datum_of_a_sliding_majority():
    epochs = fitted(lambda k, a, b: -0.01 * k * (a > 2), 5, [0, 0.001, -0.001, 0.0005, 0])
    summary = splinedeform.summarize(splinedeform.series(epochs, dates=YEARLY))
    assert summary["series_datum"]["stable_share"] < 0.3
    assert (summary["behaviour"], summary["median_rate_m_per_year"]) == ("steady", pytest.approx(-0.01, rel=0.1))
