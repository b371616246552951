"""The summary of what a scan was compared with, if that is no scan."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Source
from ..base.confidence import Z95
from ..frames.plane import UP, unit
from ..frames.sides import bearing, compass_point
from ..monitoring.limits import Limits
from ..products.comparison import Comparison
from ..products.form_checks import Deviations, leans, rings, straightedge_gap
from ..references.forms import TOE, FittedForm
from ..schema.findings import Position
from ..schema.reference import FormFigures, GapFinding, LeanRow, ReferenceFigures
from ..schema.site import SignWords
from ..sites.atlas import deviation_words
from .findings import located, place_of, plain_finding
from .rows import part
from .site import sign_words

#: The length of the straightedge in metres, unless the user gives one.
STRAIGHTEDGE = 2.0


def reference_figures(result: Comparison, earthworks: bool) -> ReferenceFigures | None:
    """Two epochs of one kind have no reference. Under `earthworks`, a level has no tilt and no straightedge."""
    if not (source := _reference(result)):
        return None
    figures: ReferenceFigures = {"kind": "form" if result.form else source.kind, "file": source.name}
    if (form := result.form) and form.level is not None:
        figures |= {"form": form.name, "level": form.level / result.site.reference.vertical_unit}
    if form and not (earthworks and form.level is not None):
        figures = {**figures, **_form(result, form)}
    if source.kind == "form" and not form:
        figures["form"] = TOE
    return figures


def reference_words(result: Comparison) -> dict[str, SignWords]:
    """Those for a deviation on each sheet, if the reference stands in the place of the earlier epoch."""
    if (source := _reference(result)) is not result.earlier.source:
        return {}
    is_design = source.kind == "design" and not result.form
    return {each.name: sign_words(*deviation_words(each, is_design)) for each in result.site.frames}


def _reference(result: Comparison) -> Source | None:
    sources = result.earlier.source, result.later.source
    return None if sources[0].kind == sources[1].kind else max(sources, key=lambda x: (x.exact, x.kind != "scan"))


def _form(result: Comparison, form: FittedForm) -> FormFigures:
    free, units = form.free, result.site.reference.units
    figures: FormFigures = {
        "form": form.name,
        "sheets": list(result.sheets),
        "centre": (free.centre / units).tolist(),
        "axis": free.axis.tolist(),
        **_tilt(form),
    }
    cells = Deviations.of(list(result.sheets.values()), form.ideal)
    if free.radius is not None:
        figures |= {"radius_m": free.radius, "radius_lod95_m": Z95 * math.sqrt(form.covariance[2, 2])}
        figures["rings"] = rings(cells, free, units)
    elif form.name == "plumb":
        figures["leans"] = _leans(result, form, cells)
    else:
        figures["straightedge"] = _gap(result, result.presentation.straightedge or STRAIGHTEDGE)
    return figures


def _tilt(form: FittedForm) -> FormFigures:
    """An upright object leans from plumb, towards the bearing of its top. Any other falls towards its bearing."""
    free = form.free
    axis = free.axis * (-1 if free.axis[2] < 0 else 1)
    steep, plan = axis[2] > math.sqrt(0.5), axis * [1, 1, 0]
    slope = float(np.linalg.norm(plan) / axis[2] if steep else axis[2] / np.linalg.norm(plan))
    towards: Array = unit(plan if steep else -plan)
    # The axis turns in its own vertical plane to change the slope, and across that to change the bearing.
    turns = np.array([unit(np.cross(axis, np.cross(UP, towards))), np.cross(UP, towards)]) @ free.across.T
    steeper, sideways = Z95 * np.sqrt(np.diag(turns @ form.covariance[:2, :2] @ turns.T))
    return {
        "tilt_kind": "lean" if steep == (free.radius is not None) else "fall",
        "tilt_mm_per_m": 1e3 * slope,
        "tilt_lod95_mm_per_m": float(1e3 * steeper * (1 + slope**2)),
        "tilt_bearing_deg": bearing(towards),
        "tilt_bearing_lod95_deg": min(math.degrees(sideways / max(float(np.linalg.norm(plan)), 1e-12)), 180.0),
        "tilt_towards": compass_point(towards),
    }


def _leans(result: Comparison, form: FittedForm, cells: Deviations) -> list[LeanRow]:
    """A lean is positive if the top is further towards the open side than the foot."""
    frame, brief = next(iter(result.sheets.values())).frame, result.presentation.brief
    sign = float(np.sign(frame.normals.mean(axis=0) @ form.ideal.axis))

    def row(middle: Array, height: float, slope: float, lod95: float) -> LeanRow:
        place = located(brief, frame, np.append(middle, frame.project(middle[:, None])[:2])[:, None])
        return {
            **part(place, Position),
            "chainage_m": place["chainage_m"],
            "height_m": height,
            "lean_mm_per_m": 1e3 * sign * slope,
            "lean_lod95_mm_per_m": 1e3 * lod95,
        }

    return sorted((row(*each) for each in leans(cells, form.ideal)), key=lambda each: each["chainage_m"] or 0)


def _gap(result: Comparison, length: float) -> GapFinding:
    brief, gaps = (
        result.presentation.brief,
        {name: straightedge_gap(each, length) for name, each in result.sheets.items()},
    )
    name = max(gaps, key=gaps.__getitem__)
    gap, lod95, cell = gaps[name]
    limits, place = brief.limits_at(result.site.sheets[name], cell), place_of(result.earlier, brief, name, cell)
    # A gap is a finding if it is significant, and if the map has one on its sheet.
    is_found = (
        gap > lod95 and len(result.counts[name].peaks) > 0 and np.isfinite(result.counts[name].counted.flat[cell])
    )
    return {"length_m": length, **plain_finding("gap", gap, lod95, limits if is_found else Limits(), place)}
