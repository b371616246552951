"""Self-contained HTML reports."""

from __future__ import annotations

import math
import platform
from datetime import datetime
from typing import Any

import jinja2
import numpy as np
import scipy

from ..base.arrays import Array
from ..base.geodata import Raster
from ..base.version import RESOURCES
from ..deformation.change import SheetChange
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..products.comparison import Comparison
from ..products.maps import SheetMap
from ..selection.criteria import CRITERIA
from ..splines.grid import ratio
from . import figures
from .overview import overview_figure
from .palette import change_limit, colour_limit
from .summaries import Summary, summarize

#: Zones beyond this many are in the zone layer only.
LISTED_ZONES = 15
#: So many sheets get a line in the table, and so many a map of their own.
LISTED_SHEETS, MAPPED_SHEETS = 25, 6
REST_LABEL = "Change against the stable area (mm)"
CHANGE_LABEL, RESIDUAL_LABEL = "Deformation (mm)", "Points minus spline, mean of each cell (mm)"


def figure_of(value: float, digits: int = 3) -> str:
    """A number to so many significant digits, without an exponent."""
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}".replace(",", "\u202f").replace("-", "\u2212")


def millimetres(metres: float, signed: bool = False) -> str:
    return ("+" if signed and metres > 0 else "") + figure_of(1e3 * metres, 3 if abs(metres) >= 1e-3 else 2)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(RESOURCES / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(figure=figure_of, mm=millimetres, percent=lambda share: f"{100 * share:.1f}\u202f%")


def render(template: str, **content: Any) -> str:
    software = f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {scipy.__version__}"
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return _TEMPLATES.get_template(template).render(software=software, made=made, criteria=CRITERIA, **content)


def surface_page(surface: Surface) -> str:
    """The evidence is that of the largest sheet."""
    main, overview = next(iter(surface.sheets.values())), None
    if surface.site.several:
        residuals = {name: (each := _residuals(sheet), 0 * each) for name, sheet in surface.sheets.items()}
        overview = overview_figure(surface, residuals, colour_limit(_residuals(main)), RESIDUAL_LABEL)
    raster = SheetMap(main, main.frame.grid).raster({"residual": _residuals(main)})
    summary = summarize(surface)
    return render(
        "surface.html",
        s=summary,
        sheets=summary["sheets"][:LISTED_SHEETS],
        overview=overview,
        residual_map=figures.map_figure(raster, "residual", main.frame, RESIDUAL_LABEL),
        selection=figures.selection_figure(main.selection),
        residuals=figures.residual_figure([main]),
    )


def _residuals(surface: SheetSurface) -> Array:
    return np.where(surface.cells.covered, surface.cells.residual, np.nan)


def sheets_that_matter(sheets: list[Summary]) -> list[Summary]:
    """The sheets that moved most or reach a limit, or else the largest."""
    moved = (each for each in sheets if each["moved"] or each["limit_reached"] != "none")
    ranks = {"alarm": 2, "warning": 1, "none": 0}

    def weight(sheet: Summary) -> tuple[int, float]:
        return ranks[sheet["limit_reached"]], max(
            abs(sheet["peak_deformation_m"]), abs(sheet["peak_against_rest_m"])
        ) * sheet["area_m2"] ** 0.25

    return sorted(moved, key=weight, reverse=True)[:MAPPED_SHEETS] or sheets[:1]


def comparison_page(result: Comparison) -> str:
    """The evidence is that of the sheet that matters most."""
    summary, bands, limit, maps = summarize(result), result.bands(), change_limit(result.values.values()), []
    listed, mapped = summary["zones"][:LISTED_ZONES], sheets_that_matter(summary["sheets"])
    rasters = {each["name"]: result.map.sheets[each["name"]].raster(bands[each["name"]]) for each in mapped}
    for name, raster in rasters.items():
        frame, own = result.site.sheets[name], [k for k, zone in enumerate(result.zones) if zone.sheet == name]
        marks = [
            (str(k + 1), *(listed[k][axis] for axis in ("xy" if frame.ground else "uv")))
            for k in own
            if k < len(listed)
        ]
        outlines, tallest = [result.zone_outlines[k] for k in own[:100]], 3.6 if result.site.several else 5.2
        maps.append(
            figures.map_figure(
                raster,
                "deformation",
                frame,
                CHANGE_LABEL,
                masked=True,
                outlines=outlines,
                marks=marks,
                tallest=tallest,
                limit=limit,
            )
        )
    name = mapped[0]["name"]
    main = result.sheets[name]
    return render(
        "comparison.html",
        s=summary,
        zones=listed,
        sheets=[each for k, each in enumerate(summary["sheets"]) if k < LISTED_SHEETS or each in mapped],
        mapped=mapped,
        maps=maps,
        overview=result.site.several
        and overview_figure(result.earlier, result.values, limit, CHANGE_LABEL, result.objects),
        lod_map=figures.map_figure(
            rasters[name], "lod95", main.frame, "Half-width of the 95 % interval (mm)", signed=False, tallest=3.2
        ),
        residual_map=figures.map_figure(
            _misfit(main, result.map.sheets[name]),
            "misfit",
            main.frame,
            "Raw difference minus deformation (mm)",
            tallest=3.2,
        ),
        shape_selection=figures.selection_figure(main.earlier.selection),
        deformation_selection=figures.selection_figure(main.field.selection),
        residuals=figures.residual_figure([main.earlier, main.later]),
        noise=figures.noise_figure(main),
        resolution_map=_resolution_map(main, result.map.sheets[name]),
        against_rest=_against_rest(result, name),
    )


def _against_rest(result: Comparison, name: str) -> str | None:
    """The site, or its only sheet, without the offset, if that hides a movement or would show in the colours."""
    datum = result.datum
    if not (result.moved and datum and not datum.aligned):
        return None
    if not any(each.masked for each in result.zones) and datum.offset < change_limit(result.values.values()) / 50:
        return None
    values = {name: (each.against_rest, each.against_rest_lod95) for name, each in result.sheets.items()}
    if result.site.several:
        return overview_figure(result.earlier, values, change_limit(values.values()), REST_LABEL, result.objects)
    view = result.map.sheets[name]
    raster = view.raster(view.bands("change", *values[name]))
    return figures.map_figure(raster, "change", result.site.sheets[name], REST_LABEL, masked=True, tallest=3.6)


def _resolution_map(change: SheetChange, view: SheetMap) -> str:
    """The knot spacing that makes the map in each cell: the finest level that is kept, or else the smooth spline's."""
    field, frame = change.field, change.frame
    smooth = math.sqrt(np.count_nonzero(change.observations.measured) / field.smooth.freedom) * frame.cell
    spacing = np.where(change.observations.measured, np.minimum(field.resolution * frame.cell, smooth), np.nan)
    raster = view.raster({"spacing": view.resampled(spacing.astype(np.float32))})
    return figures.map_figure(
        raster, "spacing", frame, "Selected knot spacing (mm)", signed=False, tallest=3.2, limit=smooth
    )


def _misfit(change: SheetChange, view: SheetMap) -> Raster:
    """What the deformation leaves of the raw differences, averaged a little so that patterns show."""
    raw, grid = change.observations, change.frame.grid
    total, weight = (
        grid.window_sum(each, 5) for each in (raw.weight * (raw.value - np.nan_to_num(change.deformation)), raw.weight)
    )
    misfit = np.where(raw.measured, ratio(total, np.where(weight > 1e-3 * raw.weight.mean(), weight, 0)), np.nan)
    return view.raster({"misfit": view.resampled(misfit)})
