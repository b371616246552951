"""The summary of a series: its epochs, its datum, and its areas with the worst one first."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..history.events import total
from ..history.forecast import Span, failure_span
from ..monitoring.judgement import judge
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.comparison import MOVED
from ..products.series import Series
from ..schema.account import AccountFigures
from ..schema.comparison import ChangeFigures, ComparedSheet
from ..schema.courses import MovingArea, RateFigures
from ..schema.findings import Place, Standing
from ..schema.registration import DifferenceFigures
from ..schema.series import (
    DismissedArea,
    EpochRow,
    FollowedSheet,
    LaterFigures,
    LoadFigures,
    MapRates,
    PairRow,
    SeriesDatumFigures,
    SeriesSummary,
)
from ..schema.site import SiteSheet
from .annexes import annex_figures
from .comparison import figures_of
from .events import event_figures
from .findings import closure_figures
from .load_test import load_test_figures
from .memory import remembered
from .registration import NONE_STABLE
from .rows import part
from .series_areas import area_summary, course_of, failure_dates, named_area_summary, unexpected_place
from .series_limits import epoch_limits, series_limits
from .series_volumes import volumes_in_datum
from .site import sheets_by_name, site_summary
from .surface import epoch_figures
from .terms import EARTHWORKS, brief_figures, rate_period
from .volumes import tonnes


@remembered
def series_summary(series: Series) -> SeriesSummary:
    rate, last, brief = figures_of(series.rate, slid=[]), series.baseline[-1].summary, series.presentation.brief
    tests = [series.rate.p_value, *(each.p_value for each in series.baseline)]
    closure = closure_figures(series.closures, brief)
    named = [named_area_summary(series, number) for number in range(len(brief.areas))]
    limits, areas = epoch_limits(series, closure, named), [area_summary(series, *x) for x in enumerate(series.areas, 1)]
    dug = last["subject"] in EARTHWORKS and not series.is_load_test
    datum, on_site, sheets = _datum(series), site_summary(series.site), sheets_by_name(series.site)
    forecasts = [each["forecast"]["failure"] for each in areas if not each["dismissed"]]
    forecasts += [datum["offsets"]["forecast"]["failure"]] if datum["offsets"] else []
    summary: SeriesSummary = {
        **on_site,
        "subject": "tunnel" if closure else "earthworks" if dug else "structure",
        "words": last["words"] if dug else on_site["words"],
        "closure": closure,
        "rate_period": rate_period((series.dates[-1] - series.dates[0]).days, brief),
        "dismissed": [_dismissed(each) for each in areas if each["dismissed"]],
        "verdict": series.verdict,
        "moved": MOVED[series.verdict],
        "p_value": min(1.0, len(tests) * min(tests)),
        "behaviour": series.behaviour,
        "criterion": series.campaign.terms.criterion.name,
        **_map_rates(rate, areas),
        "net_volume_rate_m3_per_year": rate["net_volume_m3"],
        "net_volume_rate_lod95_m3_per_year": rate["net_volume_lod95_m3"],
        "smallest_detectable": [
            {"patch_m": each["patch_m"], "rate_m_per_year": each["change_m"]} for each in rate["smallest_detectable"]
        ],
        "significant_share": rate["significant_share"],
        "measured_area_m2": rate["measured_area_m2"],
        "cell_size_m": rate["cell_size_m"],
        "measured_share": rate["measured_share"],
        "datum": last["datum"],
        "budget": last["budget"],
        "registration_error_m": last["registration_error_m"],
        "reference": last["reference"],
        **part(last, AccountFigures),
        "difference": max((each.summary["difference"] for each in series.baseline), key=_extent),
        "series_datum": datum,
        "loads": _loads(series),
        "load_test": load_test_figures(series),
        "unexpected": series.unexpected,
        "unexpected_places": [unexpected_place(series, each) for each in series.unexpected_places if series.unexpected],
        "events": event_figures(series.events),
        **series_limits(series, limits, named),
        **brief_figures(series.site, brief),
        "sheets": [_sheet(series, sheets[each["name"]], each, areas) for each in rate["sheets"]],
        "areas": areas,
        "named_areas": named,
        **annex_figures(series.samples, series.profiles),
        "epochs": _epochs(series, limits),
        "notes": _notes(series, (each.summary["notes"] for each in series.baseline)),
        "remarks": _notes(series, (each.summary["remarks"] for each in series.baseline)),
        "failure_date": min(filter(None, forecasts), default=None),
    }
    if series.is_load_test:
        _clear_rates(summary)
    return summary


def _map_rates(rate: ChangeFigures, areas: list[MovingArea]) -> MapRates:
    """Where a movement may be an offset, the map of the rate has no zone to give a peak, so the `areas` give it."""
    peaks = (each["peak_rate_m_per_year"] or 0.0 for each in areas)
    return {
        "peak_rate_m_per_year": rate["peak_deformation_m"] or max(peaks, key=abs, default=0.0),
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
    }


def _dismissed(area: MovingArea) -> DismissedArea:
    value, lod95 = area["peak_m"], area["peak_lod95_m"]
    return {"reason": area["dismissed"], "quantity": "change", "value_m": value, "lod95_m": lod95, **part(area, Place)}


def _notes(series: Series, of_pairs: Iterable[list[str]]) -> list[str]:
    """Those of the pairs. All epochs together may have found a datum where one pair has none."""
    notes = dict.fromkeys(note for each in of_pairs for note in each)
    return [each for each in notes if not (series.course.datum.ground and each.startswith(NONE_STABLE))]


def _clear_rates(summary: SeriesSummary) -> None:
    """A rate a year means nothing in a load test."""
    maps: list[MapRates] = [summary, *summary["sheets"]]
    areas: list[RateFigures] = [*summary["areas"], *summary["named_areas"]]
    for each in maps:
        each["peak_rate_m_per_year"] = each["median_rate_m_per_year"] = each["median_lod95_m_per_year"] = None
    for area in areas:
        area["peak_rate_m_per_year"] = area["peak_rate_lod95_m_per_year"] = None
        area["latest_rate_m_per_year"] = area["latest_rate_lod95_m_per_year"] = None
    for moving in summary["areas"]:
        moving["mean_rate_m_per_year"] = moving["mean_rate_lod95_m_per_year"] = None
    summary["net_volume_rate_m3_per_year"] = summary["net_volume_rate_lod95_m3_per_year"] = None
    summary["smallest_detectable"] = []


def _extent(difference: DifferenceFigures | None) -> tuple[bool, float]:
    if difference is None:
        return False, 0.0
    return (True, difference["removed_m"]) if difference["removed_too_much"] else (False, difference["size_m"])


def _epochs(series: Series, limits: list[Standing]) -> list[EpochRow]:
    campaign, datum = series.campaign, series.course.datum
    scans = [epoch_figures(campaign.first), *(each.summary["later"] for each in series.baseline)]
    later: list[LaterFigures] = [{}, *(_later(series, k, each) for k, each in enumerate(limits, 1))]
    return [
        {
            "date": date_label(date),
            **scans[k],
            "loads": {name: float(each[k]) for name, each in campaign.loads.items()},
            "offset_m": float(datum.offsets.sizes[k]) if datum.offsets else None,
            "flagged": bool(datum.flagged[k]),
            **later[k],
        }
        for k, date in enumerate(series.dates)
    ]


def _later(series: Series, at: int, limit: Standing) -> LaterFigures:
    baseline, previous, counts = series.baseline[at - 1], series.previous[at - 1], series.assessment.counts[at - 1]
    events = [each for each in series.course.events if each.end == at]
    peak = judge(counts, series.site.sheets, {name: x.peaks for name, x in counts.items()}, Limits()).peak
    volumes, (fallen, fallen_bar) = volumes_in_datum(series, at, baseline.summary, None), total(events)
    return {
        "peak_m": peak.value if peak else 0.0 if counts else None,
        "peak_lod95_m": peak.lod95 if peak else None,
        **volumes,
        **tonnes(volumes, series.presentation.brief.density),
        "limit_reached": limit["limit_reached"],
        "state": limit["present_state"],
        "events": len(events),
        "event_volume_m3": fallen,
        "event_volume_lod95_m3": fallen_bar,
        "against_baseline": part(baseline.summary, PairRow),
        "against_previous": part(previous.summary, PairRow) if previous else None,
    }


def _datum(series: Series) -> SeriesDatumFigures:
    datum, given = series.course.datum, series.campaign.terms.assumption
    kind = "as registered" if datum.ground is None else "stable area" if given.cells else "stable part"
    kind = "mean registration" if datum.ground and not datum.share else kind
    figures: SeriesDatumFigures = {"kind": kind, "stable_share": datum.share, "offsets": None}
    if offsets := datum.offsets:
        epochs, timeline = np.flatnonzero(~offsets.flagged), offsets.timeline
        figures["offsets"] = {
            **course_of(series, timeline, epochs),
            "largest_m": float(offsets.sizes[epochs].max()),
            "size_m": float(offsets.lasting.max()),
            "rate_m_per_year": timeline.rate[0],
            "rate_lod95_m_per_year": timeline.rate[1],
            "forecast": failure_dates(series, failure_span(timeline) if datum.kept.any() else Span()),
            "in_values": bool(datum.kept.any()),
        }
    return figures


def _loads(series: Series) -> LoadFigures | None:
    drivers = series.campaign.drivers
    names = list(series.campaign.loads)
    return {"names": names, "left_out": drivers.left_out, "widening": drivers.widening} if names else None


def _sheet(series: Series, sheet: SiteSheet, rate: ComparedSheet, areas: list[MovingArea]) -> FollowedSheet:
    """One sheet's figures, from those of its rate."""
    behaviour = next((each.timeline.behaviour for each in series.every_area if each.sheet == rate["name"]), "none")
    return {
        **sheet,
        "area_m2": rate["area_m2"],
        "moved": behaviour != "none" or rate["name"] in series.events["sheet"],
        "behaviour": behaviour,
        **_map_rates(rate, [each for each in areas if each["sheet"] == rate["name"]]),
    }
