"""The course of one history in time, against known truth and dense least squares."""

import numpy as np
import pytest

from splinedeform.core.history.drivers import Drivers
from splinedeform.core.history.expectation import expect
from splinedeform.core.history.forecast import Span, failure_span, inverse_velocities, limit_span
from splinedeform.core.history.offsets import stands_apart
from splinedeform.core.history.timeline import History, select_timeline
from splinedeform.core.registration.ceilings import Ceilings
from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.summary.events import power_law

BIC, MONTHS, DAYS = CRITERIA["bic"], np.arange(40) / 12, np.arange(40) / 365.25


def history(times, millimetres, seed=0, noise=0.2, **loads):
    values = 1e-3 * (millimetres + np.random.default_rng(seed).normal(0, noise, len(times)))
    return History(Drivers.of(times, loads), values, np.full(len(times), 0.2e-3**2), 0 * times, 500)


def timeline(*arguments, **options):
    return select_timeline(history(*arguments, **options), BIC)


def dam(seed):
    level = np.sin(2 * np.pi * MONTHS + 1) + np.random.default_rng([seed, 1]).normal(0, 0.6, len(MONTHS))
    return 0.8 * MONTHS + 3 * level + 0.5 * level**2 + 4 * np.cos(2 * np.pi * MONTHS), level


def test_the_terms_of_a_dam_are_selected_and_its_drift_is_that_of_least_squares():
    moved, level = dam(0)
    found = timeline(MONTHS, moved, level=level, wind=np.random.default_rng(5).normal(size=40))
    assert (found.behaviour, found.chosen.label) == ("steady", "linear with a yearly cycle and level (quadratic)")
    loads, angle = found.history.drivers.loads, 2 * np.pi * MONTHS
    design = np.column_stack([MONTHS, np.vander(level, 4), loads["wind"], np.cos(angle), np.sin(angle)])
    assert found.rate[0] == pytest.approx(np.linalg.lstsq(design, found.history.values, rcond=None)[0][0], abs=1e-9)
    assert abs(found.rate[0] - 0.0008) < found.rate[1] < 0.0001


def test_a_movement_that_only_follows_the_seasons_is_reversible():
    assert timeline(MONTHS, 3 * np.sin(2 * np.pi * MONTHS)).behaviour == "reversible"


def test_a_load_that_runs_with_time_widens_the_interval_or_is_left_out():
    wobble = np.random.default_rng(1).normal(size=40)
    plain, close = (timeline(MONTHS, 2 * level, level=level) for level in (wobble, MONTHS + 0.2 * wobble))
    assert abs(close.rate[0]) < close.rate[1] > 3 * plain.rate[1]
    assert close.history.drivers.widening == pytest.approx(close.rate[1] / plain.rate[1], rel=0.3)
    drivers = Drivers.of(MONTHS, {"a": wobble, "b": 2 * wobble + 1, "c": 5 * MONTHS, "d": 0 * wobble + 7})
    assert (list(drivers.loads), drivers.left_out) == (["a"], {"b": "loads", "c": "time", "d": "constant"})


def test_rates_hold_their_intervals_and_steady_creep_never_fails_even_with_twice_the_stated_noise():
    found = [timeline(DAYS[:25], 100 * DAYS[:25], seed, noise=0.2 * (1 + seed % 2)) for seed in range(60)]
    assert np.mean([abs(each.rate[0] - 0.1) < each.rate[1] for each in found]) >= 0.88
    assert max(each.rate[1] for each in found) < 0.015
    assert not any(failure_span(each).likeliest for each in found)


@pytest.mark.parametrize(("onset", "sign"), [(0, 1), (15, -1)])
def test_a_failure_is_forecast_from_the_inverse_velocity(onset, sign):
    day = 365.25 * DAYS
    found = timeline(DAYS, sign * (-15 * np.log(45 - np.maximum(day, onset)) + 0.2 * np.minimum(day - onset, 0)))
    span = failure_span(found)
    assert 365.25 * span.likeliest == pytest.approx(45, abs=1)
    assert 41 < 365.25 * span.earliest < 45 < 365.25 * span.latest < 52
    times, inverses, bars = inverse_velocities(found)
    assert abs(inverses[0] - (45 / 365.25 - times[0]) / 0.015) < bars[0]


@pytest.mark.parametrize("moved", [5.0 * (DAYS[-1] == DAYS), 300 * np.maximum(DAYS - DAYS[30], 0)])
def test_a_last_jump_or_one_change_of_pace_is_no_failure(moved):
    assert failure_span(timeline(DAYS, 50 * DAYS + moved)).likeliest is None


def test_the_limit_is_reached_at_the_crest_of_the_cycle():
    span = limit_span(timeline(MONTHS, 1.0 * MONTHS + 2 * np.sin(2 * np.pi * MONTHS)), 0.008, Span())
    assert 5.6 < span.earliest < 6 < span.latest < 6.4


@pytest.mark.parametrize(("last", "departs"), [(0, False), (1, True), (3, True)])
def test_a_departure_stays_unexpected_for_a_few_epochs(last, departs):
    moved, level = dam(2)
    found = expect(history(MONTHS, moved + 1.5 * (np.arange(40) >= 40 - last), level=level), np.arange(40), 40, BIC)
    assert (found.chance < 0.01) == departs


@pytest.mark.parametrize(
    ("lifts", "flagged"),
    [
        ([0, 1, 30, 0, 1], [2]),
        ([0, 1, 0, 1, 30], [4]),
        ([30, 0, 1, 0, 1], [0]),
        ([0, 0, 30, 30, 30], []),
        ([0, 20, 40, 60, 80], []),
        ([0, 10, 30, 70, 150], []),
        ([0, 3, -2, 2, 0], []),
    ],
)
def test_only_an_epoch_that_stands_alone_is_flagged(lifts, flagged):
    found = stands_apart(1e-3 * np.array(lifts)[:, None], np.arange(5.0), Ceilings(0.002, 0.002))
    assert np.flatnonzero(found).tolist() == flagged


def test_the_exponent_of_a_power_law_is_recovered_though_small_events_are_missed():
    rng = np.random.default_rng(0)
    volumes = 0.001 * rng.uniform(size=2000) ** (-1 / 0.7)
    law = power_law(volumes[volumes > rng.uniform(0, 0.01, 2000)])
    assert abs(law["exponent"] - 0.7) < law["exponent_lod95"] < 0.15


def test_neither_a_load_nor_the_season_explains_away_what_has_not_come_back():
    rain, rising = np.array([2.0, 0, 5, 1, 0, 3, 2, 80]), np.array([0, 1.2, 1.9, 3.1, 4.5, 5.2, 7, 8.9])
    creep = 10 * np.log(8.5 / (8.5 - np.arange(8)))
    assert timeline(MONTHS[:8], 15.0 * (rain == 80), rain=rain).behaviour == "step"
    assert timeline(MONTHS[:8], creep, level=rising).behaviour == "accelerating"
    assert timeline(np.linspace(0, 0.95, 8), creep).behaviour == "accelerating"


def test_an_earlier_transient_does_not_make_a_quiet_epoch_unexpected():
    assert expect(history(MONTHS[:7], 20.0 * (np.arange(7) == 3)), np.arange(7), 7, BIC).chance > 0.05


def test_a_scatter_is_a_movement_only_if_it_is_far_beyond_the_errors():
    assert [timeline(MONTHS, 0 * MONTHS, noise=each).behaviour for each in (0.34, 1.0)] == ["none", "irregular"]
