"""Self-contained HTML reports."""

from __future__ import annotations

import math
import platform
from datetime import datetime
from typing import Any

import jinja2
import numpy as np
import scipy

from ..base.geodata import Raster
from ..base.version import RESOURCES
from ..deformation.comparison import Comparison
from ..epochs.shape import Surface
from ..products.maps import Map
from ..selection.criteria import CRITERIA
from ..splines.grid import ratio
from . import figures
from .summaries import summarize

#: Zones beyond this many are in the zone layer only.
LISTED_ZONES = 15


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
    return render(
        "surface.html",
        s=summarize(surface),
        residual_map=_residual_map(surface),
        selection=figures.selection_figure(surface.selection),
        residuals=figures.residual_figure([surface]),
    )


def _residual_map(surface: Surface) -> str:
    cells, view = surface.cells, Map(surface, surface.frame.grid)
    raster = view.raster({"residual": np.where(cells.covered, cells.residual, np.nan)})
    return figures.map_figure(raster, "residual", surface.frame, "Points minus spline, mean of each cell (mm)")


def comparison_page(result: Comparison) -> str:
    frame, summary, raster = result.frame, summarize(result), result.raster
    listed = summary["zones"][:LISTED_ZONES]
    marks = [
        (str(each["zone"]), *((each["x"], each["y"]) if frame.ground else (each["u"], each["v"]))) for each in listed
    ]
    outlines = result.zone_outlines[:100]
    return render(
        "comparison.html",
        s=summary,
        zones=listed,
        change_map=figures.map_figure(
            raster, "deformation", frame, "Deformation (mm)", masked=True, outlines=outlines, marks=marks
        ),
        lod_map=figures.map_figure(
            raster, "lod95", frame, "Half-width of the 95 % interval (mm)", signed=False, tallest=3.2
        ),
        residual_map=figures.map_figure(
            _misfit(result), "misfit", frame, "Raw difference minus deformation (mm)", tallest=3.2
        ),
        shape_selection=figures.selection_figure(result.earlier.selection),
        deformation_selection=figures.selection_figure(result.field.selection),
        residuals=figures.residual_figure([result.earlier, result.later]),
        variogram=figures.variogram_figure(result.field.noise, frame.cell),
    )


def _misfit(result: Comparison) -> Raster:
    """What the deformation leaves of the raw differences, averaged a little so that patterns show."""
    raw, grid = result.observations, result.frame.grid
    total, weight = (grid.window_sum(each, 5) for each in (raw.weight * (raw.value - result.field.value), raw.weight))
    misfit = np.where(raw.measured, ratio(total, np.where(weight > 1e-3 * raw.weight.mean(), weight, 0)), np.nan)
    return result.map.raster({"misfit": result.map.resampled(misfit)})
