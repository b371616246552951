"""Self-contained HTML reports."""

from __future__ import annotations

import math
from typing import TypedDict, TypeVar

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Raster
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..monitoring.brief import Brief
from ..monitoring.limits import GRAVITY, STATES
from ..monitoring.points import Samples
from ..products.comparison import Comparison
from ..products.maps import SheetMap
from ..schema.account import PatchRow
from ..schema.comparison import ComparedSheet, ComparisonSummary, ZoneRow
from ..schema.site import SheetFigures
from ..schema.unions import Judged
from ..splines.grid import ratio
from ..summary.rows import known
from ..summary.summaries import summarize
from . import figures
from .figures import Key
from .maps import location_plan, map_figure
from .marks import missing_marks
from .overview import overview_figure
from .palette import Scale, as_confirmed, as_drawn, change_scale, colour_limit, scale_for
from .point_page import PointContent, point_content
from .rendering import Issue, render
from .section_page import SectionContent, convergence_content, report_sections
from .stable_plan import stable_plan

Sheet = TypeVar("Sheet", bound=SheetFigures)
#: Zones beyond this many are in the zone layer only.
LISTED_ZONES = 15
#: So many sheets get a map of their own, and at most so many of those are members.
MAPPED_SHEETS, MAPPED_MEMBERS = 6, 2
DEVIATION_LABEL = "Deviation (mm)"
PILE_LABEL, PILE_KEY = (
    "Height above the base (m)",
    Key("level with the base", "outside the piles, or not scanned", True),
)
REST_LABEL = "Change against the stable area (mm)"
CHANGE_LABEL, RESIDUAL_LABEL = "Change (mm)", "Points minus spline, mean of each cell (mm)"


def surface_page(surface: Surface, issue: Issue | None = None, *, brief: Brief) -> str:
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
        issue,
        s=summary,
        overview=overview,
        residual_map=map_figure(raster, "residual", view, brief, RESIDUAL_LABEL, tallest=5.2),
        selection=figures.selection_figure(main.selection),
        residuals=figures.residual_figure([main]),
    )


def _residuals(surface: SheetSurface) -> Array:
    return np.where(surface.cells.covered, surface.cells.residual, np.nan)


def sheets_that_matter(summary: ComparisonSummary) -> list[ComparedSheet]:
    """The sheets that moved most or reach a limit come first."""
    moved = (each for each in summary["sheets"] if each["moved"] or each["limit_reached"] in STATES[1:])
    ranks = {"alarm": 2, "warning": 1}

    def weight(sheet: ComparedSheet) -> tuple[int, float]:
        return ranks.get(sheet["limit_reached"], 0), max(
            abs(sheet["peak_deformation_m"]), abs(sheet["peak_against_rest_m"])
        ) * sheet["area_m2"] ** 0.25

    return sheets_to_map(sorted(moved, key=weight, reverse=True), summary["sheets"], summary["missing"])


def listed_zones(summary: ComparisonSummary) -> list[ZoneRow]:
    """Those in the gravest states and the one with the largest peak, and then the largest by volume."""
    zones = summary["zones"]
    highest = max((abs(each["peak_m"]) for each in zones if not (each["masked"] or each["dismissed"])), default=0)

    def gravity(zone: ZoneRow) -> tuple[int, float]:
        size, reached = abs(zone["peak_m"]), zone["limit_reached"] in STATES[1:]
        return GRAVITY.index(zone["limit_reached"]) * reached + 9 * (size == highest), size * reached

    return sorted(sorted(zones, key=gravity, reverse=True)[:LISTED_ZONES], key=lambda each: each["zone"])


def sheets_to_map(moved: list[Sheet], sheets: list[Sheet], missing: list[PatchRow]) -> list[Sheet]:
    """The first of the sheets that moved, then those that lack a part; or else the largest."""
    lacking = {each["sheet"] for each in missing}
    wanted = moved + [each for each in sheets if each["name"] in lacking and each not in moved]
    members = [each for each in wanted if each["member"]][MAPPED_MEMBERS:]
    return [each for each in wanted if each not in members][:MAPPED_SHEETS] or sheets[:1]


class AnnexContent(TypedDict):
    """What the templates take of the annexes that a report has."""

    points: dict[str, object] | None
    sections: dict[str, object] | None
    convergence: dict[str, object] | None


def annex_content(
    samples: Samples | None, sections: SectionContent | None, summary: Judged, brief: Brief
) -> AnnexContent:
    """The monitoring points, the sections and the convergence of a report, in the words of its `summary`."""
    terms = {"words": summary["words"], "rate_period": summary["rate_period"], "subject": summary["subject"]}

    def in_terms(content: PointContent | SectionContent) -> dict[str, object]:
        return {**content, "s": {**content["s"], **terms}, "from_the_edge": not summary["chainage"]}

    return {
        "points": in_terms(point_content(samples)) if samples else None,
        "sections": in_terms(sections) if sections else None,
        "convergence": convergence_content(summary["closure"]["rows"], brief) if summary["closure"] else None,
    }


def comparison_page(result: Comparison, issue: Issue | None = None) -> str:
    """The evidence is that of the sheet that matters most."""
    summary, values, brief, maps = summarize(result), as_drawn(result.counts), result.presentation.brief, []
    listed, mapped = [] if summary["subject"] == "stockpiles" else listed_zones(summary), sheets_that_matter(summary)
    if summary["verdict"] == "offset" and summary["limit_reached"] == "none":
        differing = [x for x in summary["sheets"] if x["name"] == known(summary["difference"])["sheet"]]
        mapped = sheets_to_map(differing, summary["sheets"], summary["missing"])
    scale, marks = (
        change_scale(values, brief),
        [(str(each["zone"]), each) for each in listed],
    )
    sections = report_sections(result.profiles)
    annexes = annex_content(result.samples, sections, summary, brief)
    quantity, piles = DEVIATION_LABEL if summary["reference"] else CHANGE_LABEL, summary["subject"] == "stockpiles"
    for name in (each["name"] for each in mapped):
        raster = (view := result.map.sheets[name]).raster(view.bands("deformation", *values[name]))
        outlines = [result.map.around(name, each.cells) for each in result.zones[:100] if each.sheet == name]
        own = [mark for mark in marks if mark[1]["sheet"] == name]
        words = summary["words"][name]
        label = f"\u2190 {words['negative']}      {quantity}      {words['positive']} \u2192"
        maps.append(
            map_figure(
                raster,
                "deformation",
                result.map.sheets[name],
                brief,
                PILE_LABEL if piles else label,
                signed=not piles,
                key=PILE_KEY if piles else None,
                scale=scale,
                outlines=outlines,
                marks=own,
                missing=result.map.missing_on(name, result.account),
                points=summary.get("points", ()),
                traces=sections["traces"] if sections else (),
                tallest=3.0,
            )
        )
    name = mapped[0]["name"]
    main, view = result.sheets[name], result.map.sheets[name]
    scans = [each for each in (main.earlier, main.later) if not each.source.exact]
    peak = max(
        (x for x in listed if not x["dismissed"]), key=lambda x: (not x["masked"], abs(x["peak_m"])), default=None
    )
    bars = view.raster(view.bands("deformation", *result.values[name]))
    return render(
        "comparison.html",
        brief,
        issue,
        s=summary,
        zones=listed,
        mapped=mapped,
        maps=maps,
        plan=location_plan(
            result.site,
            brief,
            [*marks[:6], *missing_marks(summary)],
            summary["worst_place"] if summary["limit_reached"] != "none" else peak,
        ),
        overview=overview_figure(result.earlier, as_confirmed(result.counts), scale, quantity, result.account),
        lod_map=map_figure(bars, "lod95", view, brief, "Half-width of the 95 % interval (mm)", signed=False),
        residual_map=map_figure(_misfit(main, view), "misfit", view, brief, "Raw difference minus deformation (mm)"),
        shape_selection=figures.selection_figure(scans[-1].selection),
        deformation_selection=figures.selection_figure(main.field.selection),
        residuals=figures.residual_figure(scans),
        noise=figures.noise_figure(main),
        resolution_map=_resolution_map(main, view, brief),
        stable_plan=stable_plan(result.earlier, result.values, result.datum),
        against_rest=_against_rest(result, name),
        **annexes,
    )


def _against_rest(result: Comparison, name: str) -> str | None:
    """The site, or its only sheet, without the offset, if that hides a movement or would show in the colours."""
    datum = result.datum
    if not (result.zones and datum and not datum.aligned):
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
