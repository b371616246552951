"""Series of few epochs, and of sheets that move, appear or go as a whole."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scanned import face, sampled
from simulated import SITE, Structure, dome, flat, surfaces

import splinedeform
from splinedeform.core.accounting.account import Account
from splinedeform.core.accounting.patches import ABSENT, Patch
from splinedeform.core.history.patterns import Patterns
from splinedeform.core.history.stack import Combination
from splinedeform.core.products import series as products
from splinedeform.core.summary.account import GONE
from splinedeform.core.summary.series_words import time_sentences

DATES = [datetime(2020 + k, 1, 1) for k in range(4)]
GROUND, WALL = face((0, -3, 0), (5, 0, 0), (0, 3, 0)), face((0, 0, 0), (5, 0, 0), (0, 0, 3))


def ground(change, count, hidden=lambda k, a, b: a < 0):
    def scan(k):
        return Structure((6, 4), flat(0, 0), lambda a, b: change(k, a, b), hidden=lambda a, b: hidden(k, a, b))

    return surfaces([scan(k).scan(1, 2000, k) for k in range(count)], "horizontal")


@pytest.fixture(scope="module")
def fallen():
    """A block falls in the first of two intervals."""
    epochs = ground(lambda k, a, b: -0.2 * (k > 0) * np.maximum(1 - ((a - 2) ** 2 + (b - 2) ** 2) / 0.5, 0), 3)
    return splinedeform.series(epochs, dates=DATES[:3], alarm="300mm")


def test_a_fall_is_a_step_that_does_not_go_on_though_three_epochs_fit_a_curve(fallen):
    summary = splinedeform.summarize(fallen)
    (area,) = summary["areas"]
    assert (area["behaviour"], area["step_between"]) == ("step", ["2020-01-01", "2021-01-01"])
    assert (area["forecast"]["alarm"], summary["unexpected"]) == (None, False)


@pytest.mark.parametrize(("lately", "dismissed"), [(True, ""), (True, "demolished"), (False, "")])
def test_a_surface_that_has_gone_since_the_epoch_before_is_unexpected(fallen, lately, dismissed):
    *steps, last = fallen.campaign.steps
    account = Account(missing=[Patch("ground", fallen.campaign.first.facets, 5.0, ABSENT)])
    summary = {**last.previous.summary, "missing": [{"state": GONE, "dismissed": dismissed}] * lately}
    last = replace(
        last, baseline=replace(last.baseline, account=account), previous=replace(last.previous, summary=summary)
    )
    series = replace(fallen, campaign=replace(fallen.campaign, steps=[*steps, last]))
    assert series.unexpected is (lately and not dismissed)


def test_an_area_that_only_the_baseline_showed_before_is_not_said_to_be_as_predicted():
    epochs = ground(lambda k, a, b: -0.006 * k * dome(a, b, (1.5, 2), 1.3), 3, lambda k, a, b: (a < 3) & (k == 1))
    sentences = time_sentences(splinedeform.summarize(splinedeform.series(epochs, dates=DATES[:3])))
    assert sentences == ["Too few of the earlier surveys show area 1 to predict the last one there."]


def test_a_limit_on_the_rate_holds_for_the_points_of_a_load_test_as_for_its_site():
    epochs = ground(lambda k, a, b: -0.015 * (k == 1) * dome(a, b, (3, 2), 1.5), 3)
    dates, points = (
        [DATES[0] + timedelta(hours=k) for k in range(3)],
        splinedeform.Places(["P"], [SITE[None, :2] + [3, 2]]),
    )
    summary = splinedeform.summarize(splinedeform.series(epochs, dates=dates, points=points, rate_alarm="50mm/day"))
    assert summary["load_test"]
    assert summary["rate_limit_reached"] == summary["points"][0]["rate_limit_reached"] == "alarm"


def test_a_wall_that_slides_keeps_its_latest_rate_under_an_alignment():
    scans = [sampled([GROUND, face((0, -0.004 * k, 0), *WALL[1:])], 2000, k) for k in range(3)]
    series = splinedeform.series(surfaces(scans), dates=DATES[:3], align=True, rate_alarm="2.5mm/year")
    assert np.nanmedian(series.assessment.latest_rate["wall"][0]) == pytest.approx(0.004, abs=0.0003)
    assert splinedeform.summarize(series)["rate_limit_reached"] == "alarm"


def test_a_wall_that_the_baseline_lacks_is_left_out_of_the_latest_rate():
    later = [sampled([GROUND, WALL], 2500, k) for k in (1, 2)]
    *epochs, baseline = surfaces([*later, sampled([GROUND], 1250)])
    series = splinedeform.series([baseline, *epochs], dates=DATES[:3], registration_error=0, rate_alarm="7mm/year")
    assert list(series.assessment.latest_rate) == ["ground"]
    assert splinedeform.summarize(series)["rate_limit_reached"] == "none"


def test_a_sheet_has_moved_though_its_area_is_not_among_those_listed(monkeypatch):
    monkeypatch.setattr(products, "MOST_AREAS", 1)
    scans = [sampled([GROUND, WALL], 2500, k) for k in (0, 1)]
    x, y, z = (scans[1] - SITE).T
    scans[1][:, 1:] -= np.column_stack([0.01 * dome(x, z, (2.5, 1.5), 1.2), 0.015 * dome(x, y, (2.5, -1.5), 1.2)])
    summary = splinedeform.summarize(splinedeform.series(surfaces(scans), dates=DATES[:2]))
    assert (len(summary["areas"]), [each["moved"] for each in summary["sheets"]]) == (1, [True, True])


def test_a_motion_that_stays_in_the_stack_does_not_leak_into_the_map_of_a_pattern():
    """The epochs of a cell weigh differently, so only a term of its own keeps the motion out."""
    pattern, slide, used = np.array([0.5, -0.5, -0.5, 0.5]), 0.012 * np.arange(4.0), np.ones(4, dtype=bool)
    combination = Combination(np.column_stack([pattern, used]), np.array([1.0, 0]), used)
    patterns, root = Patterns([combination], [False], slide[:, None], np.eye(1)), np.array([1, 3, 1, 0.5])

    def leak(each):
        return each.wanted @ np.linalg.lstsq(each.design * root[:, None], slide * root, rcond=None)[0]

    assert abs(leak(combination)) > 0.003
    assert leak(*patterns.beside(0 * slide[:, None], used, 0.005)) == pytest.approx(0, abs=1e-12)
    assert patterns.beside(slide[:, None], used, 0.005)[0].design is combination.design


def test_a_steep_place_that_keeps_moving_is_no_step_and_keeps_its_forecast():
    epochs = ground(lambda k, a, b: -0.1 * k * np.maximum(1 - ((a - 2) ** 2 + (b - 2) ** 2) / 0.5, 0), 3)
    (area,) = splinedeform.summarize(splinedeform.series(epochs, dates=DATES[:3], alarm="350mm"))["areas"]
    assert (area["behaviour"], area["forecast"]["alarm"][:4]) == ("steady", "2023")


@pytest.mark.parametrize("since", [1, 2])
def test_a_wall_that_slid_at_either_end_of_a_series_is_not_aligned_away_as_a_bad_epoch(since):
    scans = [sampled([GROUND, face((0, -0.015 * (k >= since), 0), *WALL[1:])], 1500, k) for k in range(3)]
    summary = splinedeform.summarize(splinedeform.series(surfaces(scans), dates=DATES[:3], align=True, alarm="10mm"))
    assert not any(each["flagged"] for each in summary["epochs"])
    assert summary["worst_place"]["value_m"] == pytest.approx(0.015, abs=0.002)
