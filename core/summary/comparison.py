"""The summary of a comparison."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import weighted_median
from ..base.confidence import LEVEL
from ..deformation.change import SheetChange
from ..history.drivers import years
from ..monitoring.record import date_label
from ..products.comparison import Comparison
from ..tracking.sliding import looks_slid
from .account import account_figures
from .limits import area_figures, closure_findings, displaced_findings, limit_figures, volume_figures, with_findings
from .reference import reference_figures
from .registration import registration_figures, registration_notes
from .summaries import (
    Summary,
    annex_figures,
    brief_figures,
    covered_area,
    epoch_notes,
    epoch_summary,
    records,
    sheet_summary,
    summarize,
    summary_of,
)

#: An epoch that shows less than this share of the area that the other shows gets a note.
MUCH_LESS = 0.75
#: So many of the largest sheets are examined for a slide.
SLID_SHEETS = 8
SLID = (
    "The map of {} repeats the relief, as it does where a surface has slid along itself. It shows only a part of that "
    "movement. Use track to measure all of it."
)


@summary_of.register(Comparison)
def _comparison(result: Comparison) -> Summary:
    """The noise, the model and the smallest detectable change at the top level are those of the largest sheet."""
    site, sheets = result.site, []
    for name, each in result.sheets.items():
        figures = _figures(result, [name])
        sheets.append(sheet_summary(site, name) | {"area_m2": figures["measured_area_m2"]} | figures | _estimate(each))
    whole, brief = _figures(result, list(result.sheets)), result.presentation.brief
    reference = reference_figures(result)
    whole |= with_findings(whole, [(reference["reference"] or {}).get("straightedge"), *displaced_findings(result)])
    return {
        **summarize(site),
        **whole,
        **_dates(result, whole),
        **brief_figures(site, brief),
        **reference,
        "sliding": bool(slid := _slid(result)),
        "verdict": result.verdict,
        "moved": result.moved,
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "measured_share": result.measured_share,
        "sheets": sheets,
        "sheets_not_measured": [name for name in site.sheets if name not in result.sheets],
        **account_figures(result.account, site),
        "zones": records(result.zone_table),
        "named_areas": [area_figures(result, each) for each in brief.areas],
        **annex_figures(result.samples, result.profiles),
        **registration_figures(result),
        **_estimate(next(iter(result.sheets.values()))),
        "cell_size_m": result.map.cell_size,
        "registration_error_m": result.change.assumption.error,
        "earlier": epoch_summary(result.earlier),
        "later": epoch_summary(result.later),
        "notes": _notes(result, slid),
    }


def _figures(result: Comparison, names: list[str]) -> Summary:
    """The figures of the change over these sheets. Medians are by area."""
    sheets = [result.sheets[name] for name in names]
    zones = [each for each in result.zones if each.sheet in names and not each.masked]
    areas, value, lod95 = np.concatenate(
        [
            [x[each.observations.measured] for x in (each.frame.cell_areas, each.deformation, each.lod95)]
            for each in sheets
        ],
        axis=1,
        dtype=float,
    )
    p_value = min(each.p_value for each in sheets)
    squares = np.repeat([each.frame.cell**2 for each in sheets], [each.observations.measured.sum() for each in sheets])
    figures = {
        "moved": p_value < LEVEL,
        "p_value": p_value,
        "median_deformation_m": weighted_median(value, squares),
        "median_lod95_m": weighted_median(lod95, squares),
        "peak_deformation_m": max((each.peak for each in zones), key=abs, default=0.0),
        "peak_against_rest_m": max(map(_peak_against_rest, sheets), key=abs),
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
        figures[f"{kind}_volume_m3"], figures[f"{kind}_volume_lod95_m3"] = result.change.volume(cells)
    limits = limit_figures(result.earlier, {name: result.values[name] for name in names}, result.presentation.brief)
    return figures | with_findings(limits, [each for each in closure_findings(result) if each["sheet"] in names])


def _dates(result: Comparison, figures: Summary) -> Summary:
    """The survey dates, and the mean rate of the peak between them."""
    time = float(years(result.dates)[1]) if result.dates else 0.0
    return {
        "dates": result.dates and [date_label(each) for each in result.dates],
        "interval_days": 365.25 * time if result.dates else None,
        **{
            f"{name}_rate_m_per_year": figures[f"{name}_deformation_m"] / time if time > 0 else None
            for name in ("peak", "median")
        },
    }


def _peak_against_rest(change: SheetChange) -> float:
    """The largest certain change without the offset, among the cells that have passed the test."""
    value, lod95 = (each[change.chance < LEVEL] for each in (change.against_rest, change.against_rest_lod95))
    value, lod95 = value[np.abs(value) > lod95], lod95[np.abs(value) > lod95]
    return float(value[np.argmax(np.abs(value) - lod95)]) if len(value) else 0.0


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


def _notes(result: Comparison, slid: list[str]) -> list[str]:
    notes = [*summarize(result.site)["notes"], *epoch_notes(result.earlier), *epoch_notes(result.later)]
    less, more = sorted((result.earlier, result.later), key=covered_area)
    if (share := covered_area(less) / covered_area(more)) < MUCH_LESS and less.source.kind != "form":
        notes.append(
            f"{less.source.name} shows only {share:.0%} of the area that {more.source.name} shows. The rest is not "
            f"measured."
        )
    if result.form and len(result.later.sheets) > 1:
        notes.append(f"The form is that of {', '.join(result.form.sheets[:8])}. The other surfaces were not checked.")
    if slid:
        notes.append(SLID.format(", ".join(slid[:5])))
    if result.dates and result.dates[0] > result.dates[1]:
        notes.append(
            "By the dates in their names, the earlier scan is the later one. Every sign would then be reversed."
        )
    if result.earlier.source.sha256 == result.later.source.sha256:
        notes.append("The earlier and the later scan are the same file.")
    return notes + registration_notes(result)
