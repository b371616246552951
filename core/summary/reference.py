"""The summary of what a scan was compared with, if that is no scan."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..frames.plane import UP, unit
from ..frames.sides import compass_point
from ..monitoring.limits import Limits
from ..products.comparison import Comparison
from ..products.form_checks import Deviations, leans, rings, straightedge_gap
from ..references.forms import TOE, FittedForm
from ..sites.atlas import deviation_words
from .findings import place_of, plain_finding
from .summaries import Summary

#: The length of the straightedge in metres, unless the user gives one.
STRAIGHTEDGE = 2.0


def reference_figures(result: Comparison, earthworks: bool) -> Summary:
    """The `reference`, and the `words` for a deviation from it. Two epochs of one kind have no reference.

    Under `earthworks`, a level has no tilt and no straightedge.
    """
    sources = result.earlier.source, result.later.source
    if sources[0].kind == sources[1].kind:
        return {"reference": None}
    source = max(sources, key=lambda each: (each.exact, each.kind != "scan"))
    figures: Summary = {"kind": "form" if result.form else source.kind, "file": source.name}
    if (form := result.form) and form.level is not None:
        figures |= {"form": form.name, "level": form.level / result.site.reference.vertical_unit}
    if form and not (earthworks and form.level is not None):
        figures |= _form(result, form)
    figures |= {"form": TOE} if source.kind == "form" and not form else {}
    if source is not sources[0]:
        return {"reference": figures}
    words = {each.name: deviation_words(each, figures["kind"] == "design") for each in result.site.frames}
    return {
        "reference": figures,
        "words": {name: dict(zip(("positive", "negative"), each)) for name, each in words.items()},
    }


def _form(result: Comparison, form: FittedForm) -> Summary:
    free, units = form.free, result.site.reference.units
    figures = {"form": form.name, "sheets": list(result.sheets), "centre": (free.centre / units).tolist()}
    figures |= {"axis": free.axis.tolist()} | _tilt(form)
    cells = Deviations.of(list(result.sheets.values()), form.ideal)
    if free.radius is not None:
        levels = [row | {key: (row[key] or 0) / each for key, each in zip("xyz", units)} for row in rings(cells, free)]
        return figures | {
            "radius_m": free.radius,
            "radius_lod95_m": Z95 * math.sqrt(form.covariance[2, 2]),
            "rings": levels,
        }
    if form.name == "plumb":
        return figures | {"leans": _leans(result, form, cells)}
    return figures | {"straightedge": _gap(result, result.presentation.straightedge or STRAIGHTEDGE)}


def _tilt(form: FittedForm) -> Summary:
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
        "tilt_bearing_deg": math.degrees(math.atan2(towards[0], towards[1])) % 360,
        "tilt_bearing_lod95_deg": min(math.degrees(sideways / max(float(np.linalg.norm(plan)), 1e-12)), 180.0),
        "tilt_towards": compass_point(towards),
    }


def _leans(result: Comparison, form: FittedForm, cells: Deviations) -> list[Summary]:
    """A lean is positive if the top is further towards the open side than the foot."""
    frame, rows = next(iter(result.sheets.values())).frame, []
    sign = float(np.sign(frame.normals.mean(axis=0) @ form.ideal.axis))
    for middle, height, slope, lod95 in leans(cells, form.ideal):
        place = result.presentation.brief.place(frame, np.append(middle, frame.project(middle[:, None])[:2])[:, None])
        row: Summary = {key: float(place[key][0]) for key in ("x", "y", "z", "chainage_m")} | {"height_m": height}
        row["chainage_m"] = None if math.isnan(row["chainage_m"]) else row["chainage_m"]
        rows.append(row | {"lean_mm_per_m": 1e3 * sign * slope, "lean_lod95_mm_per_m": 1e3 * lod95})
    return sorted(rows, key=lambda each: each["chainage_m"] or 0)


def _gap(result: Comparison, length: float) -> Summary:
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
