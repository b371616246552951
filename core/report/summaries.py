"""The numbers of a result as plain data: the content of summary.json. Lengths are in metres."""

from __future__ import annotations

import math
from copy import deepcopy
from dataclasses import asdict
from functools import singledispatch
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..base.version import VERSION
from ..deformation.comparison import Comparison
from ..deformation.rigid import RigidFit
from ..epochs.shape import Surface
from ..io.crs import describe
from ..products.exports import Export
from ..selection.search import Selection
from ..sites.frame import Frame

Summary = dict[str, Any]
#: An epoch that loses more than this share of its points to the frame's outline gets a note.
NOTABLE_SHARE = 0.02


_KNOWN: WeakKeyDictionary[object, Summary] = WeakKeyDictionary()


def summarize(result: object) -> Summary:
    """The figures of a frame, surface, comparison or series, as JSON-ready data."""
    if result not in _KNOWN:
        _KNOWN[result] = summary_of(result)
    return deepcopy(_KNOWN[result])


@singledispatch
def summary_of(result: object) -> Summary:
    raise TypeError(f"There is no summary of a {type(result).__name__}.")


@summary_of.register(Frame)
def _frame(frame: Frame) -> Summary:
    return {
        "version": VERSION,
        "frame": frame.kind,
        "frame_reason": frame.reason,
        "sign": frame.sign,
        "map": "plan" if frame.ground else "unrolled",
        "crs": describe(frame.reference),
        "extent_m": list(frame.domain.extent),
        "frame_cell_size_m": frame.cell,
    }


@summary_of.register(Surface)
def _surface(surface: Surface) -> Summary:
    return {**_frame(surface.frame), **epoch_summary(surface), "notes": epoch_notes(surface)}


def epoch_summary(surface: Surface) -> Summary:
    return {
        "file": surface.source.name,
        "sha256": surface.source.sha256,
        "selection": ", ".join(filter(None, (surface.source.selection, surface.source.outlines))),
        "points": surface.points,
        "points_used": surface.used,
        "points_outside": surface.outside,
        "points_repeated": surface.repeated,
        "rejected_share": surface.rejected_share,
        "criterion": surface.selection.criterion,
        "candidates": len(surface.selection.candidates),
        "control_points": list(surface.spline.control_points.shape),
        "knot_spacing_m": list(surface.spline.knot_spacing),
        "at_limit": surface.selection.at_limit,
        "residual_rms_m": surface.residual_rms,
    }


def epoch_notes(surface: Surface) -> list[str]:
    """What a reader should know about one epoch."""
    name, notes = surface.source.name, []
    if surface.selection.at_limit:
        notes.append(
            f"The best lattice for {name} is at the limit of the search; a finer one might score better still."
        )
    if surface.outside > NOTABLE_SHARE * surface.points:
        notes.append(
            f"{surface.outside / surface.points:.0%} of the points of {name} lie outside the frame and were left out."
        )
    if surface.rejected_share > 0.2:
        notes.append(f"{surface.rejected_share:.0%} of the points of {name} were rejected as not on the surface.")
    return notes


@summary_of.register(Comparison)
def _comparison(result: Comparison) -> Summary:
    measured, zones = result.observations.measured, result.zones
    areas = result.frame.cell_areas[measured].astype(float)
    value, lod95, state = result.deformation[measured], result.lod95[measured], result.significant[measured]
    volumes = {"net": np.flatnonzero(measured)}
    for name, direction in (("gain", "towards"), ("loss", "away")):
        volumes[name] = np.concatenate(
            [np.zeros(0, int), *(each.cells for each in zones if each.direction == direction)]
        )
    summary = {
        **_frame(result.frame),
        "moved": result.moved,
        "p_value": result.p_value,
        "median_deformation_m": float(np.median(value)),
        "median_lod95_m": float(np.median(lod95)),
        "peak_deformation_m": max((each.peak for each in zones), key=abs, default=0.0),
        "significant_share": float(areas @ (state != 0) / areas.sum()),
        "measured_area_m2": float(areas.sum()),
    }
    for name, cells in volumes.items():
        summary[f"{name}_volume_m3"], summary[f"{name}_volume_lod95_m3"] = result.volume(cells)
    return summary | {
        "zones": records(result.zone_table),
        "limit_reached": result.limits.reached(float(np.abs(value).max())),
        "limits": _limits(result, value, lod95, areas),
        "smallest_detectable": [{"patch_m": side, "change_m": change} for side, change in result.detectable],
        "rigid": _rigid(result.rigid, result.frame) | {"distortion_rms_m": _rms(result.distortion[measured])},
        "datum": _datum(result),
        "noise": _noise(result),
        "deformation_model": _model(result),
        "cell_size_m": result.map.grid.step[0],
        "registration_error_m": result.registration_error,
        "earlier": epoch_summary(result.earlier),
        "later": epoch_summary(result.later),
        "notes": _notes(result),
    }


@summary_of.register(Export)
def _export(export: Export) -> Summary:
    spline, error = export.spline
    notes = [] if find_spec("rhino3dm") else ["For a B-spline that CAD reads, add the Python package rhino3dm."]
    cad = {"cad_control_points": list(spline.control_points.shape[:2]), "cad_error_m": error}
    return {**summarize(export.surface.frame), "cell_size_m": export.map.grid.step[0], **cad, "notes": notes}


def records(columns: dict[str, Array]) -> list[Summary]:
    """Rows of plain values, with None for a missing number."""
    rows = zip(*(each.tolist() for each in columns.values()))
    return [
        {name: None if isinstance(each, float) and math.isnan(each) else each for name, each in zip(columns, row)}
        for row in rows
    ]


def scores(selection: Selection) -> dict[str, list[Any]]:
    """One row for each candidate lattice."""
    candidates, best = selection.candidates, selection.best
    return {
        "control_points_u": [each.control_points[0] for each in candidates],
        "control_points_v": [each.control_points[1] for each in candidates],
        "supported": [each.supported for each in candidates],
        "residual_sum_m2": [each.residual_sum for each in candidates],
        selection.criterion: [each.score for each in candidates],
        "weight": selection.weights.tolist(),
        "selected": [int(each is best) for each in candidates],
    }


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(values.astype(float) ** 2))


def _limits(result: Comparison, value: Array, lod95: Array, areas: Array) -> Summary:
    size = np.abs(value)
    return {
        name: {
            "limit_m": limit,
            "reached": bool(np.any(size >= limit)),
            "area_m2": float(areas @ (size >= limit)),
            "certain_area_m2": float(areas @ (size - lod95 >= limit)),
            "possible_area_m2": float(areas @ (size + lod95 >= limit)),
        }
        for name, limit in asdict(result.limits).items()
        if limit
    }


def _rigid(fit: RigidFit, frame: Frame) -> Summary:
    return {
        "centre": (fit.centre / frame.reference.units).tolist(),
        "motions": [
            {**asdict(each), "axis": list(each.axis), "unit": "m" if k < 3 else "rad"}
            for k, each in enumerate(fit.motions)
        ],
        "unobservable": [each.name for each in fit.motions if each.value is None],
    }


def _datum(result: Comparison) -> Summary:
    datum = result.datum
    if datum is None:
        return {"checked": False, "aligned": False}
    return {
        "checked": True,
        "aligned": datum.alignment is not None,
        "stable": datum.origin,
        "stable_share": datum.share,
        "bias_m": datum.bias,
        "spread_m": datum.spread,
        "added_error_m": datum.error,
        "alignment": datum.alignment and _rigid(datum.alignment, result.frame),
    }


def _noise(result: Comparison) -> Summary:
    noise, weight, cell = result.field.noise, result.observations.weight, result.frame.cell
    return {
        "cell_sd_m": math.sqrt(noise.nugget / np.median(weight[weight > 0])),
        "correlated": [
            {
                "sd_m": math.sqrt(each.sill),
                "length_m": [each.along * cell, each.across * cell],
                "angle_deg": math.degrees(each.angle),
            }
            for each in noise.parts
        ],
    }


def _model(result: Comparison) -> Summary:
    field, extent = result.field, result.frame.grid.extent
    n, m = field.selection.best.control_points
    return {
        "criterion": field.selection.criterion,
        "control_points": [n, m],
        "knot_spacing_m": [extent[0] / (n - 3), extent[1] / (m if result.frame.grid.periodic else m - 3)],
        "at_limit": field.selection.at_limit,
        "refined_control_points": list(field.smooth.spline.control_points.shape),
        "effective_parameters": field.smooth.freedom,
        "sharp_share": np.count_nonzero(field.sharp) / np.count_nonzero(result.observations.measured),
    }


def _notes(result: Comparison) -> list[str]:
    notes = [*epoch_notes(result.earlier), *epoch_notes(result.later)]
    if result.earlier.source.sha256 == result.later.source.sha256:
        notes.append("The earlier and the later scan are the same file.")
    if result.datum and result.datum.share < 0.1:
        notes.append("The stable area is less than a tenth of the surface, so it says little about errors far from it.")
    return notes
