"""How a series stands against the client's limits: now, and in its earlier epochs."""

from __future__ import annotations

from ..base.confidence import Z95
from ..monitoring.judgement import SHIFTED
from ..monitoring.limits import NOT_MEASURED, STATES, gravest, highest_reached
from ..monitoring.record import date_label
from ..products.series import Series
from ..schema.annexes import ClosureFigures
from ..schema.courses import FollowedArea
from ..schema.findings import DatedFinding, Doubt, Finding, Standing
from ..schema.series import PastExceedance, SeriesLimit, SeriesStanding
from .findings import closure_findings, place_of, plain_finding, worst_of
from .limits import DOUBTFUL, area_doubts, doubt, judged_sheets, missing_doubts, standing, with_doubts
from .rows import known


def epoch_limits(series: Series, closure: ClosureFigures | None, areas: list[FollowedArea]) -> list[Standing]:
    """How each later epoch stands, in the datum. The last has the `closure` of a tunnel, and the client's `areas`."""
    first, brief, rows = series.campaign.first, series.presentation.brief, []
    for k, (counts, pair) in enumerate(zip(series.assessment.counts, series.baseline), 1):
        closures = closure_findings(closure) if k == len(series.baseline) else pair.summary["closures"]
        judged = judged_sheets(counts, [first], series.presentation, brief) if brief.has_limits else {}
        others = [*closures, *pair.summary["displacements"], _offset_finding(series, k)]
        doubts = area_doubts([each["history"][k - 1] for each in areas], brief)
        doubts += missing_doubts(pair.summary["missing"], brief)
        rows.append(with_doubts(standing(counts, judged, first, brief, "change", others), doubts))
    return [*rows[:-1], with_doubts(rows[-1], _out_of_sight(series))]


def _out_of_sight(series: Series) -> list[Doubt]:
    """The areas that had reached a limit when they were last seen, and that the last epoch does not show."""
    doubts = []
    for number, area in enumerate(series.areas, 1):
        seen = [each for each in series.assessment.judged(area) if not each.unseen]
        if seen and seen[-1].reached != "none" and series.assessment.judged(area)[-1].unseen:
            doubts.append(doubt(f"area {number}", "change", NOT_MEASURED))
    return doubts


def _offset_finding(series: Series, at: int) -> Finding | None:
    """A shift of the whole site, against the limits that it goes furthest into."""
    datum, brief, size = series.course.datum, series.presentation.brief, float(series.assessment.shifts[at])
    if not (size and datum.ground):
        return None
    name, cells = next(iter(datum.ground.cells.items()))
    place = place_of(series.campaign.first, brief, name, int(cells[len(cells) // 2]))
    place["named_area"], bar = None, Z95 * datum.stack.ceilings.offset
    return worst_of(plain_finding("offset", size, bar, each, place) for each in brief.all_limits)


def series_limits(series: Series, epochs: list[Standing], areas: list[FollowedArea]) -> SeriesStanding:
    dates, brief = [date_label(each) for each in series.dates[1:]], series.presentation.brief
    places = [_dated(each["worst_place"], date) for date, each in zip(dates, epochs)]
    change, rate = worst_of(reversed(places)), _rate_standing(series, areas)
    at = max(k for k, each in enumerate(places) if each is change or not series.is_load_test)
    now = epochs[at]
    limits: dict[str, SeriesLimit] = {}
    past: list[PastExceedance] = []
    for name, row in now["limits"].items():
        reached = [k for k, each in enumerate(epochs) if each["limits"][name]["reached"]]
        limits[name] = {
            **row,
            "reached": bool(reached),
            "first_reached": dates[reached[0]] if reached else None,
            "last_reached": dates[reached[-1]] if reached else None,
            "reached_in_last_epoch": epochs[-1]["limits"][name]["reached"],
            "reached_now": row["reached"],
        }
        if reached and not row["reached"]:
            first, last = dates[reached[0]], dates[reached[-1]]
            worst = known(worst_of(places[k] for k in reached[::-1]))
            past.append({"limit": name, "first": first, "last": last, "surveys": len(reached), "worst_place": worst})
    fastest = _dated(rate["worst_place"], dates[-1])
    return {
        "limit_reached": highest_reached(each["limit_reached"] for each in (*epochs, rate)),
        "present_state": gravest([now["present_state"], rate["present_state"]]),
        "limits": limits,
        "rate_limit_reached": rate["limit_reached"],
        "rate_limits": {name: {**each, "period": brief.rate_periods[name]} for name, each in rate["limits"].items()},
        "worst_place": _graver(change, fastest),
        "present_place": _graver(places[at], fastest),
        "fastest_place": fastest,
        "past_exceedances": past[::-1],
        "inconclusive": [*now["inconclusive"], *rate["inconclusive"]],
    }


def _dated(place: Finding | None, date: str) -> DatedFinding | None:
    return {**place, "date": date} if place else None


def _rate_standing(series: Series, areas: list[FollowedArea]) -> Standing:
    first, brief = series.campaign.first, series.presentation.brief.on_rates
    counts = series.assessment.rate_counts if brief.has_limits else {}
    judged = judged_sheets(counts, [first], series.presentation, brief) if counts else {}
    missing = [] if series.presentation.brief.has_limits else series.baseline[-1].summary["missing"]
    doubts = [
        doubt(each["name"], "rate", each["rate_inconclusive"] or NOT_MEASURED, each["measured_share"])
        for each in areas
        if brief.has_limits and each["rate_limit_reached"] in DOUBTFUL
    ]
    doubts += missing_doubts(missing, brief, "rate")
    if series.assessment.shift_rate >= brief.limits.lowest:
        doubts.append(doubt("the site", "rate", SHIFTED, 1.0))
    return with_doubts(standing(counts, judged, first, brief, "rate"), doubts)


def _graver(change: DatedFinding | None, rate: DatedFinding | None) -> DatedFinding | None:
    """Of the same state, the change itself leads, since the rate only foretells it."""
    return max(filter(None, (change, rate)), key=lambda each: STATES.index(each["limit_reached"]), default=None)
