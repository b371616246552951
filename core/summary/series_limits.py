"""How a series stands against the client's limits: now, and in its earlier epochs."""

from __future__ import annotations

from ..base.confidence import Z95
from ..monitoring.judgement import SHIFTED
from ..monitoring.limits import NOT_MEASURED, STATES, gravest, highest_reached
from ..monitoring.record import date_label
from ..products.series import Series
from .findings import Finding, closure_findings, place_of, plain_finding, worst_of
from .limits import Doubt, Standing, doubt, further_doubts, judged_sheets, standing, with_doubts
from .summaries import Summary


class DatedFinding(Finding):
    date: str


def epoch_limits(series: Series, closure: Summary | None, areas: list[Summary]) -> list[Standing]:
    """How each later epoch stands, in the datum. The last has the `closure` of a tunnel, and the client's `areas`."""
    first, brief, rows = series.campaign.first, series.presentation.brief, []
    for k, (counts, pair) in enumerate(zip(series.counts, series.baseline), 1):
        closures = closure_findings(closure) if k == len(series.baseline) else pair.summary["closures"]
        judged = judged_sheets(counts, [first], series.presentation, brief) if brief.has_limits else {}
        others = [*closures, *pair.summary["displacements"], _offset_finding(series, k)]
        doubts = further_doubts([each["history"][k - 1] for each in areas], pair.summary["missing"], brief)
        rows.append(with_doubts(standing(counts, judged, first, brief, "change", others), doubts))
    return [*rows[:-1], with_doubts(rows[-1], _out_of_sight(series))]


def _out_of_sight(series: Series) -> list[Doubt]:
    """The areas that had reached a limit when they were last seen, and that the last epoch does not show."""
    doubts = []
    for number, area in enumerate(series.areas, 1):
        seen = [each for each in series.judged(area) if not each.unseen]
        if seen and seen[-1].reached != "none" and series.judged(area)[-1].unseen:
            doubts.append(doubt(f"area {number}", "change", NOT_MEASURED))
    return doubts


def _offset_finding(series: Series, at: int) -> Finding | None:
    """A shift of the whole site, against the limits that it goes furthest into."""
    datum, brief, size = series.course.datum, series.presentation.brief, float(series.shifts[at])
    if not (size and datum.ground):
        return None
    name, cells = next(iter(datum.ground.cells.items()))
    place = place_of(series.campaign.first, brief, name, int(cells[len(cells) // 2]))
    place["named_area"], bar = None, Z95 * datum.stack.ceilings.offset
    return worst_of(plain_finding("offset", size, bar, each, place) for each in brief.all_limits)


def series_limits(series: Series, epochs: list[Standing], areas: list[Summary]) -> Summary:
    """`limit_reached` and `worst_place` are those of all epochs and of the latest rate.

    The `present_state` and the `present_place` are those of the last epoch and of that rate, and so are the areas of
    each limit. In a load test they are those of its worst stage.
    """
    dates, brief = [date_label(each) for each in series.dates[1:]], series.presentation.brief
    places = [_dated(each["worst_place"], date) for date, each in zip(dates, epochs)]
    change, rate = worst_of(reversed(places)), _rate_standing(series, areas)
    at = max(k for k, each in enumerate(places) if each is change or not series.is_load_test)
    now, limits, past = epochs[at], {}, []
    for name, row in now["limits"].items():
        reached = [k for k, each in enumerate(epochs) if each["limits"][name]["reached"]]
        first, last = (dates[reached[k]] if reached else None for k in (0, -1))
        limits[name] = row | {"reached": bool(reached), "first_reached": first, "last_reached": last}
        limits[name] |= {"reached_in_last_epoch": epochs[-1]["limits"][name]["reached"], "reached_now": row["reached"]}
        if reached and not row["reached"]:
            worst = worst_of(places[k] for k in reversed(reached))
            past.append({"limit": name, "first": first, "last": last, "surveys": len(reached), "worst_place": worst})
    fastest = _dated(rate["worst_place"], dates[-1])
    return {
        "limit_reached": highest_reached(each["limit_reached"] for each in (*epochs, rate)),
        "present_state": gravest([now["present_state"], rate["present_state"]]),
        "limits": limits,
        "rate_limit_reached": rate["limit_reached"],
        "rate_limits": {name: each | {"period": brief.rate_periods[name]} for name, each in rate["limits"].items()},
        "worst_place": _graver(change, fastest),
        "present_place": _graver(places[at], fastest),
        "fastest_place": fastest,
        "past_exceedances": past[::-1],
        "inconclusive": [*now["inconclusive"], *rate["inconclusive"]],
    }


def _dated(place: Finding | None, date: str) -> DatedFinding | None:
    return {**place, "date": date} if place else None


def _rate_standing(series: Series, areas: list[Summary]) -> Standing:
    first, brief = series.campaign.first, series.presentation.brief.on_rates
    counts = series.rate_counts if brief.has_limits else {}
    judged = judged_sheets(counts, [first], series.presentation, brief) if counts else {}
    missing = [] if series.presentation.brief.has_limits else series.baseline[-1].summary["missing"]
    doubts = further_doubts(areas, missing, brief, "rate_")
    if series.shift_rate >= brief.limits.lowest:
        doubts.append(doubt("the site", "rate", SHIFTED, 1.0))
    return with_doubts(standing(counts, judged, first, brief, "rate"), doubts)


def _graver(change: Finding | None, rate: Finding | None) -> Finding | None:
    """Of the same state, the change itself leads, since the rate only foretells it."""
    return max(filter(None, (change, rate)), key=lambda each: STATES.index(each["limit_reached"]), default=None)
