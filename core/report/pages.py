"""Self-contained HTML reports."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Raster
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..monitoring.brief import Brief
from ..monitoring.points import Samples
from ..products.comparison import Comparison
from ..products.maps import SheetMap
from ..products.sections import Profiles
from ..splines.grid import ratio
from ..summary.summaries import Summary, summarize
from . import figures
from .maps import location_plan, map_figure
from .overview import overview_figure
from .palette import Scale, colour_limit, scale_for
from .point_page import point_content
from .rendering import render
from .section_page import DRAWN_IN_REPORT, section_content
from .stable_plan import stable_plan

#: Zones beyond this many are in the zone layer only.
LISTED_ZONES = 15
#: So many sheets get a map of their own, and at most so many of those are members.
MAPPED_SHEETS, MAPPED_MEMBERS = 6, 2
DEVIATION_LABEL = "Deviation (mm)"
REST_LABEL = "Change against the stable area (mm)"
CHANGE_LABEL, RESIDUAL_LABEL = "Change (mm)", "Points minus spline, mean of each cell (mm)"


def surface_page(surface: Surface, brief: Brief) -> str:
    """The evidence is that of the largest sheet."""
    main = next(iter(surface.sheets.values()))
    residuals = {name: (each := _residuals(sheet), 0 * each) for name, sheet in surface.sheets.items()}
    overview = overview_figure(surface, residuals, Scale(colour_limit(_residuals(main)), {}), RESIDUAL_LABEL)
    view = SheetMap(main, main.frame.grid)
    raster = view.raster({"residual": _residuals(main)})
    summary = summarize(surface)
    return render(
        "surface.html",
        brief,
        s=summary,
        overview=overview,
        residual_map=map_figure(raster, "residual", view, brief, RESIDUAL_LABEL, tallest=5.2),
        selection=figures.selection_figure(main.selection),
        residuals=figures.residual_figure([main]),
    )


def _residuals(surface: SheetSurface) -> Array:
    return np.where(surface.cells.covered, surface.cells.residual, np.nan)


def sheets_that_matter(summary: Summary) -> list[Summary]:
    """The sheets that moved most or reach a limit come first."""
    moved = (each for each in summary["sheets"] if each["moved"] or each["limit_reached"] != "none")
    ranks = {"alarm": 2, "warning": 1, "none": 0}

    def weight(sheet: Summary) -> tuple[int, float]:
        return ranks[sheet["limit_reached"]], max(
            abs(sheet["peak_deformation_m"]), abs(sheet["peak_against_rest_m"])
        ) * sheet["area_m2"] ** 0.25

    return sheets_to_map(sorted(moved, key=weight, reverse=True), summary)


def sheets_to_map(moved: list[Summary], summary: Summary) -> list[Summary]:
    """The first of the sheets that moved, then those that lack a part; or else the largest."""
    lacking = {each["sheet"] for each in summary["missing"]}
    wanted = moved + [each for each in summary["sheets"] if each["name"] in lacking and each not in moved]
    members = [each for each in wanted if each["member"]][MAPPED_MEMBERS:]
    return [each for each in wanted if each not in members][:MAPPED_SHEETS] or summary["sheets"][:1]


def missing_marks(summary: Summary) -> list[tuple[str, Summary]]:
    return [(f"M{each['patch']}", each) for each in summary["missing"][:4]]


def annex_content(samples: Samples | None, profiles: Profiles | None, words: Summary | None = None) -> dict[str, Any]:
    """The monitoring points and the sections of a report, if it has any, in the report's own `words`."""
    parts = {
        "points": samples and point_content(samples),
        "sections": profiles and section_content(profiles, DRAWN_IN_REPORT),
    }
    return {
        name: each | {"s": each["s"] | {"words": words}} if each and words else each for name, each in parts.items()
    }


def comparison_page(result: Comparison) -> str:
    """The evidence is that of the sheet that matters most."""
    summary, bands, brief, maps = summarize(result), result.bands(), result.presentation.brief, []
    listed, mapped = summary["zones"][:LISTED_ZONES], sheets_that_matter(summary)
    if summary["verdict"] == "offset" and summary["limit_reached"] == "none":
        mapped = sheets_to_map([x for x in summary["sheets"] if x["name"] == summary["difference"]["sheet"]], summary)
    scale, marks = (
        scale_for(result.values, brief.all_limits, brief.colour_range),
        [(str(each["zone"]), each) for each in listed],
    )
    quantity = DEVIATION_LABEL if summary["reference"] else CHANGE_LABEL
    rasters = {each["name"]: result.map.sheets[each["name"]].raster(bands[each["name"]]) for each in mapped}
    for name, raster in rasters.items():
        outlines = [result.map.around(name, each.cells) for each in result.zones[:100] if each.sheet == name]
        own = [mark for mark, zone in zip(marks, result.zones) if zone.sheet == name]
        words = summary["words"][name]
        label = f"\u2190 {words['negative']}      {quantity}      {words['positive']} \u2192"
        maps.append(
            map_figure(
                raster,
                "deformation",
                result.map.sheets[name],
                brief,
                label,
                scale=scale,
                outlines=outlines,
                marks=own,
                missing=result.map.missing_on(name, result.account),
                tallest=3.0,
            )
        )
    name = mapped[0]["name"]
    main, view = result.sheets[name], result.map.sheets[name]
    scans = [each for each in (main.earlier, main.later) if not each.source.exact]
    peak = max(summary["zones"], key=lambda each: (not each["masked"], abs(each["peak_m"])), default=None)
    return render(
        "comparison.html",
        brief,
        s=summary,
        zones=listed,
        peak=peak,
        mapped=mapped,
        maps=maps,
        plan=location_plan(
            result.site,
            brief,
            marks[:6] + missing_marks(summary),
            summary["worst_place"] if summary["limit_reached"] != "none" else peak,
        ),
        overview=overview_figure(result.earlier, result.values, scale, quantity, result.account),
        lod_map=map_figure(rasters[name], "lod95", view, brief, "Half-width of the 95 % interval (mm)", signed=False),
        residual_map=map_figure(_misfit(main, view), "misfit", view, brief, "Raw difference minus deformation (mm)"),
        shape_selection=figures.selection_figure(scans[-1].selection),
        deformation_selection=figures.selection_figure(main.field.selection),
        residuals=figures.residual_figure(scans),
        noise=figures.noise_figure(main),
        resolution_map=_resolution_map(main, view, brief),
        stable_plan=stable_plan(result.earlier, result.values, result.datum),
        against_rest=_against_rest(result, name),
        **annex_content(result.samples, result.profiles, summary["words"]),
    )


def _against_rest(result: Comparison, name: str) -> str | None:
    """The site, or its only sheet, without the offset, if that hides a movement or would show in the colours."""
    datum = result.datum
    if not (result.moved and datum and not datum.aligned):
        return None
    if not any(each.masked for each in result.zones) and datum.offset < scale_for(result.values).limit / 50:
        return None
    values = {name: (each.against_rest, each.against_rest_lod95) for name, each in result.sheets.items()}
    if overview := overview_figure(result.earlier, values, scale_for(values), REST_LABEL, result.account):
        return overview
    view = result.map.sheets[name]
    raster = view.raster(view.bands("change", *values[name]))
    return map_figure(raster, "change", view, result.presentation.brief, REST_LABEL, scale=scale_for(values))


def _resolution_map(change: SheetChange, view: SheetMap, brief: Brief) -> str:
    """The knot spacing that makes the map in each cell: the finest level that is kept, or else the smooth spline's."""
    field, frame = change.field, change.frame
    smooth = math.sqrt(np.count_nonzero(change.observations.measured) / field.smooth.freedom) * frame.cell
    spacing = np.where(change.observations.measured, np.minimum(field.resolution * frame.cell, smooth), np.nan)
    raster = view.raster({"spacing": view.resampled(spacing.astype(np.float32))})
    return map_figure(raster, "spacing", view, brief, "Selected knot spacing (mm)", signed=False, top=smooth)


def _misfit(change: SheetChange, view: SheetMap) -> Raster:
    """What the deformation leaves of the raw differences, averaged a little so that patterns show."""
    raw, grid = change.observations, change.frame.grid
    total, weight = (
        grid.window_sum(each, 5) for each in (raw.weight * (raw.value - np.nan_to_num(change.deformation)), raw.weight)
    )
    misfit = np.where(raw.measured, ratio(total, np.where(weight > 1e-3 * raw.weight.mean(), weight, 0)), np.nan)
    return view.raster({"misfit": view.resampled(misfit)})
