"""The summary of a comparison."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import weighted_median
from ..base.confidence import SIGNIFICANCE
from ..deformation.change import SheetChange
from ..history.drivers import years
from ..monitoring.judgement import Judgement
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.comparison import Comparison
from ..references.forms import TOE
from ..tracking.sliding import looks_slid
from .account import account_figures
from .areas import area_figures, tonnes, volume_figures
from .findings import closure_figures, closure_findings, displaced_findings, place_of, plain_finding
from .limits import further_doubts, judged_sheets, sheet_standing, standing, with_doubts
from .numbers import percent
from .reference import reference_figures
from .registration import registration_figures, registration_notes
from .summaries import (
    EARTHWORKS,
    Note,
    Summary,
    annex_figures,
    brief_figures,
    covered_area,
    epoch_notes,
    epoch_summary,
    noted,
    rate_period,
    records,
    sheet_summary,
    site_notes,
    summarize,
    summary_of,
)

#: An epoch that shows less than this share of the area that the other shows gets a note.
MUCH_LESS = 0.75
#: So many of the largest sheets are examined for a slide.
SLID_SHEETS = 8
SLID = (
    "The map of {} repeats the relief, as it does where a surface has slid along itself. It shows only a part of that "
    "movement."
)
#: Ground whose largest zone is so many metres deep or high is reported as earthworks.
DUG = 0.25


@summary_of.register(Comparison)
def _comparison(result: Comparison) -> Summary:
    """The noise, the model and the smallest detectable change at the top level are those of the largest sheet."""
    site, brief, subject, sheets = result.site, result.presentation.brief, _subject(result), []
    judged, account = judged_in(result), account_figures(result)
    closure, reference = closure_figures(result.closures, brief), reference_figures(result, subject in EARTHWORKS)
    others = [
        (reference["reference"] or {}).get("straightedge"),
        *closure_findings(closure),
        *displaced_findings(result),
    ]
    for name, each in result.sheets.items():
        figures = _figures(result, [name]) | _estimate(each)
        figures |= sheet_standing(name, result.counts, judged, result.earlier, brief, others, account["missing"])
        sheets.append(sheet_summary(site, name) | {"area_m2": figures["measured_area_m2"]} | figures)
    whole, areas = _figures(result, list(result.sheets)), [area_figures(result, x, result.counts) for x in brief.areas]
    state = standing(result.counts, judged, result.earlier, brief, "change", others)
    summary = {
        **summarize(site),
        **whole,
        **tonnes(whole, brief.density),
        **with_doubts(state, further_doubts(areas, account["missing"], brief)),
        **_dates(result, whole),
        **brief_figures(site, brief),
        **reference,
        "subject": subject,
        "closure": closure,
        "piles": _piles(areas) if subject == "stockpiles" else None,
        "sliding": bool(slid := _slid(result)),
        "verdict": result.verdict,
        "moved": result.moved,
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "measured_share": result.measured_share,
        "sheets": sheets,
        "sheets_not_measured": [name for name in site.sheets if name not in result.sheets],
        **account,
        "zones": _zones(result),
        "dismissed": _dismissed(result),
        "named_areas": areas,
        **annex_figures(result.samples, result.profiles),
        **registration_figures(result),
        **_estimate(next(iter(result.sheets.values()))),
        "cell_size_m": result.map.cell_size,
        "registration_error_m": result.change.assumption.error,
        "earlier": epoch_summary(result.earlier),
        "later": epoch_summary(result.later),
        **noted(_notes(result, slid, account)),
    }
    dug = {each.name: {"positive": "fill", "negative": "cut"} for each in site.frames if each.ground}
    return (
        summary | {"words": summary["words"] | dug} if subject in EARTHWORKS and not reference["reference"] else summary
    )


def judged_in(result: Comparison) -> dict[str, Judgement]:
    """Against a reference, what there was to measure is what the survey shows and the reference covers."""
    earlier, later = result.earlier, result.later
    both = (earlier, later) if earlier.source.kind != later.source.kind else (earlier,)
    return judged_sheets(result.counts, both, result.presentation, result.presentation.brief)


def _subject(result: Comparison) -> str:
    """What a report is about, and so what leads it."""
    brief, zone = result.presentation.brief, next((each for each in result.zones if not each.dismissed), None)
    weighed = brief.density or any(each.density for each in brief.areas)
    dug = zone and result.site.sheets[zone.sheet].ground and abs(zone.peak) >= DUG
    levelled = result.form and result.form.level is not None
    if (result.earlier.source.name == TOE and result.earlier.source.exact) or (
        levelled and brief.areas and (dug or weighed)
    ):
        return "stockpiles"
    return "tunnel" if result.closures else "earthworks" if dug or weighed else "structure"


def _piles(areas: list[Summary]) -> Summary:
    """The sum of the piles that were measured. They share the errors of the scan, so their error bars add up."""
    piles = [each for each in areas if each["net_volume_m3"] is not None]
    keys = {
        "volume_m3": "net_volume_m3",
        "volume_lod95_m3": "net_volume_lod95_m3",
        "tonnes": "net_tonnes",
        "tonnes_lod95": "net_tonnes_lod95",
    }
    return {name: sum(x[key] for x in piles) if all(key in x for x in piles) else None for name, key in keys.items()}


def _zones(result: Comparison) -> list[Summary]:
    rows, areas = records(result.zone_table), result.presentation.brief.areas
    for row, zone in zip(rows, result.zones):
        row["named_area"] = next((x.name for x in areas if zone.peak_cell in x.mostly_inside(zone.sheet)), None)
        row["offset_decides"] = bool(zone.judgement.worst and zone.judgement.worst.offset_decides)
    return rows


def _dismissed(result: Comparison) -> list[Summary]:
    """The zones that the user has set aside, each with its reason."""
    rows, brief = [], result.presentation.brief
    for zone in (each for each in result.zones if each.dismissed):
        place = place_of(result.earlier, brief, zone.sheet, zone.peak_cell)
        rows.append({"reason": zone.dismissed, **plain_finding("change", zone.peak, zone.peak_lod95, Limits(), place)})
    return rows


def _figures(result: Comparison, names: list[str]) -> Summary:
    """The figures of the change over these sheets. Medians are by area."""
    sheets = [result.sheets[name] for name in names]
    found = [each for each in result.zones if each.sheet in names and not each.dismissed]
    zones = [each for each in found if not each.masked]
    areas, value, lod95 = np.concatenate(
        [
            [x[each.observations.measured] for x in (each.frame.cell_areas, each.deformation, each.lod95)]
            for each in sheets
        ],
        axis=1,
        dtype=float,
    )
    p_value, peak = min(each.p_value for each in sheets), max(zones, key=lambda each: abs(each.peak), default=None)
    squares = np.repeat([each.frame.cell**2 for each in sheets], [each.observations.measured.sum() for each in sheets])
    figures = {
        "moved": p_value < SIGNIFICANCE,
        "p_value": p_value,
        "median_deformation_m": weighted_median(value, squares),
        "median_lod95_m": weighted_median(lod95, squares),
        "peak_deformation_m": peak.peak if peak else 0.0,
        "peak_deformation_lod95_m": peak and peak.peak_lod95,
        "peak_against_rest_m": max((each.against_rest for each in found), key=abs, default=0.0),
        "significant_share": float(areas @ (np.abs(value) > lod95) / areas.sum()),
        "measured_area_m2": float(areas.sum()),
    }
    figures |= volume_figures(
        result, {name: np.flatnonzero(each.observations.measured) for name, each in zip(names, sheets)}
    )
    for kind, sign in (("gain", 1), ("loss", -1)):
        cells = {
            name: np.concatenate([np.zeros(0, int), *(z.cells for z in zones if (z.sheet, z.sign) == (name, sign))])
            for name in names
        }
        cells = {name: own[sign * result.sheets[name].deformation.take(own) > 0] for name, own in cells.items()}
        figures[f"{kind}_volume_m3"], figures[f"{kind}_volume_lod95_m3"], _ = result.change.volume(cells)
    return figures


def _dates(result: Comparison, figures: Summary) -> Summary:
    """The survey dates, and the mean rate of the peak between them."""
    time = float(years(result.dates)[1]) if result.dates else 0.0
    return {
        "dates": result.dates and [date_label(each) for each in result.dates],
        "interval_days": 365.25 * time if result.dates else None,
        "rate_period": rate_period(365.25 * time, result.presentation.brief),
        **{
            f"{name}_rate_m_per_year": figures[f"{name}_deformation_m"] / time if time > 0 else None
            for name in ("peak", "median")
        },
        "peak_rate_lod95_m_per_year": (figures["peak_deformation_lod95_m"] or 0) / time if time > 0 else None,
    }


def _estimate(change: SheetChange) -> Summary:
    return {
        "smallest_detectable": [{"patch_m": side, "change_m": size} for side, size in change.detectable],
        "noise": _noise(change),
        "deformation_model": _model(change),
    }


def _noise(change: SheetChange) -> Summary:
    noise, weight = change.field.noise, change.observations.weight
    lengths = [each * change.frame.cell for each in (noise.along, noise.across)]
    correlated = {"sd_m": math.sqrt(noise.sill), "length_m": lengths, "angle_deg": math.degrees(noise.angle)}
    return {
        "point_sd_m": change.observations.point_noise,
        "cell_sd_m": math.sqrt(noise.nugget / np.median(weight[weight > 0])),
        "correlated": [correlated] if noise.sill else [],
    }


def _model(change: SheetChange) -> Summary:
    field, grid = change.field, change.frame.grid
    best, resolution = field.selection.best, field.resolution[change.observations.measured]
    spacings, counts = np.unique(resolution[np.isfinite(resolution)], return_counts=True)
    return {
        "criterion": field.selection.criterion,
        "control_points": list(best.control_points),
        "knot_spacing_m": np.divide(grid.extent, best.spans(grid.periodic)).tolist(),
        "at_limit": field.selection.at_limit,
        "refined_control_points": list(field.smooth.spline.control_points.shape),
        "effective_parameters": field.smooth.freedom,
        "sharp_share": int(counts.sum()) / len(resolution),
        "levels": [
            {"knot_spacing_m": spacing * change.frame.cell, "share": count / len(resolution)}
            for spacing, count in zip(spacings.tolist(), counts.tolist())
        ],
    }


def _slid(result: Comparison) -> list[str]:
    if result.earlier.source.exact or result.later.source.exact:
        return []
    return [name for name, each in list(result.sheets.items())[:SLID_SHEETS] if looks_slid(each)]


def _notes(result: Comparison, slid: list[str], account: Summary) -> list[Note]:
    notes = [*site_notes(result.site), *epoch_notes(result.earlier), *epoch_notes(result.later)]
    less, more = sorted((result.earlier, result.later), key=covered_area)
    if (
        (share := covered_area(less) / covered_area(more)) < MUCH_LESS
        and less.source.kind != "form"
        and not result.form
    ):
        shows = f"{less.source.name} shows only {percent(share)} of the area that {more.source.name} shows."
        notes.append(Note(f"{shows} The rest is not measured."))
    if result.form and len(result.later.sheets) > 1:
        names = ", ".join(result.form.sheets[:8])
        notes.append(Note(f"The form is that of {names}. The other surfaces were not checked."))
    if slid:
        notes.append(Note(SLID.format(", ".join(slid[:5])), "Use track to measure all of it."))
    if result.dates and result.dates[0] > result.dates[1]:
        reversed_ = "By the dates in their names, the earlier scan is the later one. Every sign would then be reversed."
        notes.append(Note(reversed_))
    if result.earlier.source.sha256 == result.later.source.sha256:
        notes.append(Note("The earlier and the later scan are the same file."))
    brief = result.presentation.brief
    used = {x.dismissed for x in result.zones} | {x["dismissed"] for x in (*account["missing"], *account["displaced"])}
    if not result.presentation.in_series and (idle := [x.name for x in brief.dismissals if x.name not in used]):
        notes.append(Note("", f"No finding lies wholly within the polygon for {idle[0]!r}, so that dismisses nothing."))
    return notes + registration_notes(result)
