"""How a series stands against the client's limits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..base.confidence import Z95
from ..monitoring.limits import STATES
from ..monitoring.record import date_label
from ..products.series import Series
from ..registration.assumption import Mode
from .limits import finding, limit_figures, place_of, with_findings, worst_of
from .summaries import Summary


def epoch_limits(series: Series) -> list[Summary]:
    """The limit figures of each later epoch, in the datum. An offset that the next epoch lacks reaches none."""
    first, brief, datum, rows = series.campaign.first, series.presentation.brief, series.course.datum, []
    for k, (values, pair) in enumerate(zip(series.course.changes, series.baseline), 1):
        if not datum.used[k] and k < len(series.baseline):
            values = {name: (np.nan * value, lod95) for name, (value, lod95) in values.items()}
        figures = limit_figures(first, values if any(each.given for each in brief.all_limits) else {}, brief)
        rows.append(with_findings(figures, [*pair.summary["findings"], _offset_finding(series, k)]))
    return rows


def _offset_finding(series: Series, at: int) -> Summary | None:
    """A course of the offsets, or one too large for a registration, may be a movement of the whole site.

    It is none if the user has vouched for the stable area or asked for an alignment.
    """
    datum, given, brief = series.course.datum, series.campaign.terms.assumption, series.presentation.brief
    offsets, ceilings = datum.offsets, datum.stack.ceilings
    if not (offsets and datum.ground and brief.limits.given) or given.align or given.mode is not Mode.FOUND:
        return None
    came_back = offsets.flagged[at] and at < len(series.baseline)
    size = offsets.sizes[at] if offsets.sizes[at] > ceilings.plausible and not came_back else offsets.lasting[at]
    name, cells = next(iter(datum.ground.cells.items()))
    place = place_of(series.campaign.first, brief, name, int(cells[len(cells) // 2])) | {"named_area": None}
    return finding("offset", float(size), Z95 * ceilings.offset, brief.limits) | place if size else None


def series_limits(series: Series, epochs: list[Summary]) -> Summary:
    """The limits over all epochs, and those on the latest rate. Each limit has the areas of its worst epoch."""
    dated, limits, brief = list(zip(map(date_label, series.dates[1:]), epochs)), {}, series.presentation.brief
    for name in dated[-1][1]["limits"]:
        rows = [(date, each["limits"][name]) for date, each in dated]
        first = next((date for date, row in rows if row["reached"]), None)
        widest = max((row for _, row in reversed(rows)), key=lambda row: (row["reached"], row["area_m2"]))
        limits[name] = widest | {"first_reached": first, "reached_in_last_epoch": rows[-1][1]["reached"]}
    on_rate = replace(
        brief, limits=brief.rate_limits, areas=tuple(replace(each, limits=brief.rate_limits) for each in brief.areas)
    )
    rate = limit_figures(series.campaign.first, series.latest_rate, on_rate, "rate")
    change = worst_of([each["worst_place"] and each["worst_place"] | {"date": date} for date, each in reversed(dated)])
    fastest = rate["worst_place"] and rate["worst_place"] | {"date": dated[-1][0]}
    # Of the same state, the change itself leads, since the rate only foretells it.
    place = max(filter(None, (change, fastest)), key=lambda each: STATES.index(each["limit_reached"]), default=None)
    return {
        "limit_reached": place["limit_reached"] if place else "none",
        "limits": limits,
        "rate_limit_reached": rate["limit_reached"],
        "rate_limits": rate["limits"],
        "worst_place": place,
        "fastest_place": fastest,
    }
