"""The summary of a series: its epochs, its datum, and its areas with the worst one first."""

from __future__ import annotations

import numpy as np

from ..history.events import total
from ..history.forecast import Span, failure_span
from ..history.pairs import Pair
from ..monitoring.judgement import judge
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.comparison import MOVED
from ..products.series import Series
from .account import ACCOUNT
from .areas import tonnes
from .events import event_figures
from .findings import Place, closure_figures
from .limits import Standing
from .load_test import load_test_figures
from .registration import NONE_STABLE
from .series_areas import area_summary, course_of, failure_dates, named_area_summary, unexpected_place, volumes_in_datum
from .series_limits import epoch_limits, series_limits
from .summaries import (
    EARTHWORKS,
    Summary,
    annex_figures,
    brief_figures,
    epoch_summary,
    rate_period,
    sheet_summary,
    summarize,
    summary_of,
)

#: What a series keeps of the summary of each pair.
_PAIR_FIGURES = (
    *("verdict", "moved", "alignment", "p_value", "peak_deformation_m", "median_deformation_m", "median_lod95_m"),
    *("significant_share", "measured_area_m2", "net_volume_m3", "net_volume_lod95_m3", "measured_share"),
    *("cut_volume_m3", "cut_volume_lod95_m3", "fill_volume_m3", "fill_volume_lod95_m3"),
    *("limit_reached", "worst_place", "datum", "difference", *ACCOUNT),
)


@summary_of.register(Series)
def _series(series: Series) -> Summary:
    rate, last, brief = summarize(series.rate), series.baseline[-1].summary, series.presentation.brief
    tests, closure = (
        (series.rate.p_value, *(x.p_value for x in series.baseline)),
        closure_figures(series.closures, brief),
    )
    named = [named_area_summary(series, number) for number in range(len(brief.areas))]
    limits, areas = epoch_limits(series, closure, named), [area_summary(series, *x) for x in enumerate(series.areas, 1)]
    dug = last["subject"] in EARTHWORKS and not series.is_load_test
    summary = {
        **summarize(series.site),
        "subject": "tunnel" if closure else "earthworks" if dug else "structure",
        **({"words": last["words"]} if dug else {}),
        "closure": closure,
        "rate_period": rate_period((series.dates[-1] - series.dates[0]).days, brief),
        "dismissed": [_dismissed(each) for each in areas if each["dismissed"]],
        "verdict": series.verdict,
        "moved": MOVED[series.verdict],
        "p_value": min(1.0, len(tests) * min(tests)),
        "behaviour": series.behaviour,
        "criterion": series.campaign.terms.criterion.name,
        "peak_rate_m_per_year": rate["peak_deformation_m"],
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
        "net_volume_rate_m3_per_year": rate["net_volume_m3"],
        "net_volume_rate_lod95_m3_per_year": rate["net_volume_lod95_m3"],
        "smallest_detectable": [
            {"patch_m": each["patch_m"], "rate_m_per_year": each["change_m"]} for each in rate["smallest_detectable"]
        ],
        **{name: rate[name] for name in ("significant_share", "measured_area_m2", "cell_size_m", "measured_share")},
        **{name: last[name] for name in ("datum", "budget", "registration_error_m", "reference", *ACCOUNT)},
        "difference": max((each.summary["difference"] for each in series.baseline), key=_extent),
        "series_datum": _datum(series),
        "loads": _loads(series),
        "load_test": load_test_figures(series),
        "unexpected": series.unexpected,
        "unexpected_places": [unexpected_place(series, each) for each in series.unexpected_places if series.unexpected],
        "events": event_figures(series.events),
        **series_limits(series, limits, named),
        **brief_figures(series.site, brief),
        "sheets": [_sheet(series, each) for each in rate["sheets"]],
        "areas": areas,
        "named_areas": named,
        **annex_figures(series.samples, series.profiles),
        "epochs": _epochs(series, limits),
        **{key: _notes(series, key) for key in ("notes", "remarks")},
    }
    # Where a movement may be an offset, the map of the rate has no zone to give a peak.
    for row in (summary, *summary["sheets"]):
        peaks = (
            x["peak_rate_m_per_year"] or 0.0 for x in summary["areas"] if row is summary or x["sheet"] == row["name"]
        )
        row["peak_rate_m_per_year"] = row["peak_rate_m_per_year"] or max(peaks, key=abs, default=0.0)
    moving = [*(x for x in areas if not x["dismissed"]), *filter(None, [summary["series_datum"]["offsets"]])]
    summary["failure_date"] = min(filter(None, (x["forecast"]["failure"] for x in moving)), default=None)
    return _without_rates(summary) if series.is_load_test else summary


def _dismissed(area: Summary) -> Summary:
    place = {key: area[key] for key in Place.__annotations__}
    sizes = {"value_m": area["peak_m"], "lod95_m": area["peak_lod95_m"]}
    return {"reason": area["dismissed"], "quantity": "change", **sizes, **place}


def _notes(series: Series, key: str) -> list[str]:
    """Those of the pairs. All epochs together may have found a datum where one pair has none."""
    notes = dict.fromkeys(note for each in series.baseline for note in each.summary[key])
    return [each for each in notes if not (series.course.datum.ground and each.startswith(NONE_STABLE))]


def _without_rates(summary: Summary) -> Summary:
    """A rate a year means nothing in a load test."""

    def cleared(row: Summary) -> Summary:
        return {key: None if key.endswith("_per_year") else each for key, each in row.items()}

    rows = {key: [cleared(each) for each in summary[key]] for key in ("sheets", "areas", "named_areas")}
    return cleared(summary) | rows | {"smallest_detectable": []}


def _extent(difference: Summary | None) -> tuple[bool, float]:
    removed = bool(difference and difference["removed_too_much"])
    return removed, difference["removed_m" if removed else "size_m"] if difference else 0.0


def _epochs(series: Series, limits: list[Standing]) -> list[Summary]:
    """The figures of the two pairs are those of a comparison. The others are in the datum."""

    def figures(pair: Pair) -> Summary:
        return {name: pair.summary[name] for name in _PAIR_FIGURES}

    campaign, datum = series.campaign, series.course.datum
    epochs = [epoch_summary(campaign.first), *(dict(each.summary["later"]) for each in series.baseline)]
    for k, date in enumerate(series.dates):
        loads = {name: float(each[k]) for name, each in campaign.loads.items()}
        offset = float(datum.offsets.sizes[k]) if datum.offsets else None
        epochs[k] = {"date": date_label(date), **epochs[k], "loads": loads, "offset_m": offset}
        epochs[k]["flagged"] = bool(datum.flagged[k])
    for k, (baseline, previous, limit) in enumerate(zip(series.baseline, series.previous, limits), 1):
        counts = series.counts[k - 1]
        events = [each for each in series.course.events if (each.start, each.end) == (k - 1, k)]
        peak = judge(counts, series.site.sheets, {name: x.peaks for name, x in counts.items()}, Limits()).peak
        epochs[k] |= {"peak_m": peak.value if peak else 0.0 if counts else None, "peak_lod95_m": peak and peak.lod95}
        volumes = volumes_in_datum(series, k, baseline.summary, None)
        epochs[k] |= volumes | tonnes(volumes, series.presentation.brief.density)
        epochs[k] |= {"limit_reached": limit["limit_reached"], "state": limit["present_state"]}
        epochs[k] |= zip(("events", "event_volume_m3", "event_volume_lod95_m3"), (len(events), *total(events)))
        epochs[k] |= {"against_baseline": figures(baseline), "against_previous": previous and figures(previous)}
    return epochs


def _datum(series: Series) -> Summary:
    """A course of the offsets is `in_values` if it is too large for a registration."""
    datum, given = series.course.datum, series.campaign.terms.assumption
    kind = "as registered" if datum.ground is None else "stable area" if given.cells else "stable part"
    kind = "mean registration" if datum.ground and not datum.share else kind
    figures: Summary = {"kind": kind, "stable_share": datum.share, "offsets": None}
    if offsets := datum.offsets:
        epochs, timeline = np.flatnonzero(~offsets.flagged), offsets.timeline
        figures["offsets"] = course_of(series, timeline, epochs) | {
            "largest_m": float(offsets.sizes[epochs].max()),
            "size_m": float(offsets.lasting.max()),
            **dict(zip(("rate_m_per_year", "rate_lod95_m_per_year"), timeline.rate)),
            "forecast": failure_dates(series, failure_span(timeline) if datum.kept.any() else Span()),
            "in_values": bool(datum.kept.any()),
        }
    return figures


def _loads(series: Series) -> Summary | None:
    drivers = series.campaign.drivers
    names = list(series.campaign.loads)
    return {"names": names, "left_out": drivers.left_out, "widening": drivers.widening} if names else None


def _sheet(series: Series, rate: Summary) -> Summary:
    """One sheet's figures, from those of its rate."""
    behaviour = next((each.timeline.behaviour for each in series.areas if each.sheet == rate["name"]), "none")
    return sheet_summary(series.site, rate["name"]) | {
        "area_m2": rate["area_m2"],
        "moved": behaviour != "none" or rate["name"] in series.events["sheet"],
        "behaviour": behaviour,
        "peak_rate_m_per_year": rate["peak_deformation_m"],
        "median_rate_m_per_year": rate["median_deformation_m"],
        "median_lod95_m_per_year": rate["median_lod95_m"],
    }
