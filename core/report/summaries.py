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

from ..base.arrays import Array, weighted_median
from ..base.version import VERSION
from ..deformation.change import SheetChange
from ..deformation.rigid import RigidFit
from ..deformation.significance import LEVEL
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..io.crs import describe
from ..monitoring.limits import Limits
from ..products.comparison import Comparison
from ..products.exports import Export
from ..selection.search import Selection
from ..sites.frame import SheetFrame
from ..sites.site import Site
from ..splines.levels import FINEST

Summary = dict[str, Any]
#: An epoch that loses more than this share of its points to the frame's outline gets a note.
NOTABLE_SHARE = 0.02
#: So does one that loses more than this share as clutter.
MUCH = 0.2


_KNOWN: WeakKeyDictionary[object, Summary] = WeakKeyDictionary()


def summarize(result: object) -> Summary:
    """The figures of a frame, surface, comparison or series, as JSON-ready data."""
    if result not in _KNOWN:
        _KNOWN[result] = summary_of(result)
    return deepcopy(_KNOWN[result])


@singledispatch
def summary_of(result: object) -> Summary:
    raise TypeError(f"There is no summary of a {type(result).__name__}.")


@summary_of.register(Site)
def _site(site: Site) -> Summary:
    """With several sheets, the extent and the cell size are those of the largest."""
    main = site.frames[0]
    several = {
        "frame": "site",
        "frame_reason": f"the scan shows {len(site.sheets)} sheets",
        "sign": "Positive is towards the open side of each sheet, the side that the scanner saw.",
        "map": "plan" if any(each.ground for each in site.frames) else "unrolled",
    }
    return {
        "version": VERSION,
        **_frame(main),
        **(several if site.several else {}),
        "crs": describe(site.reference),
        "sheets": [sheet_summary(site, name) for name in site.sheets],
    }


def _frame(frame: SheetFrame) -> Summary:
    return {
        "frame": frame.kind,
        "frame_reason": frame.reason,
        "sign": frame.sign,
        "map": "plan" if frame.ground else "unrolled",
        "extent_m": list(frame.domain.extent),
        "frame_cell_size_m": frame.cell,
    }


def sheet_summary(site: Site, name: str) -> Summary:
    """Which sheet this is, and where. Its area is that of its facets, until a fit or a comparison knows better."""
    frame, number = site.sheets[name], site.number(name)
    own = site.facets[site.owner == number - 1] if site.facets else None
    middle = np.add(frame.domain.origin, np.divide(frame.domain.extent, 2))[:, None]
    centre = own.centres.mean(axis=0) if own else frame.place(middle[0], middle[1], np.zeros(1))[:, 0]
    return {
        "sheet": number,
        "name": name,
        "area_m2": float(own.areas.sum(dtype=float)) if own else math.prod(frame.domain.extent),
        "centre": (centre / site.reference.units).tolist(),
        "normal": frame.normals.mean(axis=0).tolist(),
        **_frame(frame),
        "unrolled_corner_m": None if frame.ground else list(frame.domain.origin),
    }


@summary_of.register(Surface)
def _surface(surface: Surface) -> Summary:
    sheets = [
        sheet_summary(surface.site, name)
        | {"area_m2": float(each.frame.cell_areas[each.cells.covered].sum(dtype=float)), "points_used": each.used}
        | _shape(each)
        | {"residual_rms_m": each.residual_rms}
        for name, each in surface.sheets.items()
    ]
    return {**summarize(surface.site), **epoch_summary(surface), "sheets": sheets, "notes": epoch_notes(surface)}


def epoch_summary(surface: Surface) -> Summary:
    """The counts are those of all sheets, and the lattice is that of the largest."""
    return {
        "file": surface.source.name,
        "sha256": surface.source.sha256,
        "selection": ", ".join(filter(None, (surface.source.selection, surface.source.outlines))),
        "points": surface.points,
        **{f"points_{count}": surface.total(count) for count in ("used", "outside", "repeated", "rejected")},
        "points_on_no_sheet": surface.on_no_sheet,
        "points_on_other_sheets": surface.on_other_sheets,
        "rejected_share": surface.rejected_share,
        "stations": surface.stations.count,
        "station_misfit_m": surface.stations.misfit,
        **_shape(next(iter(surface.sheets.values()))),
        "residual_rms_m": surface.residual_rms,
    }


def _shape(surface: SheetSurface) -> Summary:
    return {
        "criterion": surface.selection.criterion,
        "candidates": len(surface.selection.candidates),
        "control_points": list(surface.spline.control_points.shape),
        "knot_spacing_m": list(surface.spline.knot_spacing),
        "at_limit": surface.selection.at_limit,
    }


def epoch_notes(surface: Surface) -> list[str]:
    """What a reader should know about one epoch."""
    name, notes, outside = surface.source.name, [], surface.total("outside") / surface.points
    if next(iter(surface.sheets.values())).selection.at_limit:
        notes.append(
            f"The best lattice for {name} is at the limit of the search; a finer one might score better still."
        )
    if outside > NOTABLE_SHARE:
        notes.append(f"{outside:.0%} of the points of {name} lie outside the frame and were left out.")
    if (loose := surface.on_no_sheet / surface.points) > MUCH:
        notes.append(f"{loose:.0%} of the points of {name} lie on no sheet, as those of plants and objects do.")
    if surface.rejected_share > MUCH:
        notes.append(f"{surface.rejected_share:.0%} of the points of {name} were rejected as not on the surface.")
    return notes


@summary_of.register(Comparison)
def _comparison(result: Comparison) -> Summary:
    """The noise, the model and the smallest detectable change at the top level are those of the largest sheet."""
    site, sheets = result.site, []
    for name, each in result.sheets.items():
        figures = _figures(result, [name])
        sheets.append(sheet_summary(site, name) | {"area_m2": figures["measured_area_m2"]} | figures | _estimate(each))
    distortion = np.concatenate([each.distortion[each.observations.measured] for each in result.sheets.values()])
    return {
        **summarize(site),
        **_figures(result, list(result.sheets)),
        "verdict": result.verdict,
        "moved": result.moved,
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "measured_share": result.measured_share,
        "sheets": sheets,
        "sheets_not_measured": [name for name in site.sheets if name not in result.sheets],
        "objects": _objects(result),
        "zones": records(result.zone_table),
        "rigid": _rigid(result.rigid, site) | {"distortion_rms_m": _rms(distortion)},
        "datum": _datum(result),
        **_estimate(next(iter(result.sheets.values()))),
        "cell_size_m": result.map.cell_size,
        "registration_error_m": result.change.assumption.error,
        "earlier": epoch_summary(result.earlier),
        "later": epoch_summary(result.later),
        "notes": _notes(result),
    }


def _figures(result: Comparison, names: list[str]) -> Summary:
    """The figures of the change over these sheets. Medians are by area."""
    sheets, limits = [result.sheets[name] for name in names], result.presentation.limits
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
    volumes = {"net": {name: np.flatnonzero(each.observations.measured) for name, each in zip(names, sheets)}}
    for kind, direction in (("gain", "towards"), ("loss", "away")):
        volumes[kind] = {
            name: np.concatenate(
                [np.zeros(0, int), *(z.cells for z in zones if (z.sheet, z.direction) == (name, direction))]
            )
            for name in names
        }
    for kind, cells in volumes.items():
        figures[f"{kind}_volume_m3"], figures[f"{kind}_volume_lod95_m3"] = result.change.volume(cells)
    reached = limits.reached(float(np.abs(value).max()))
    return figures | {"limit_reached": reached, "limits": _limits(limits, value, lod95, areas)}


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


def _objects(result: Comparison) -> list[Summary]:
    rows = []
    for number, each in enumerate(result.objects, 1):
        centre, size = each.box
        place = dict(zip("xyz", (centre / result.site.reference.units).tolist()))
        rows.append({"object": number, "epoch": each.epoch, **place, "size_m": size.tolist()})
    return rows


@summary_of.register(Export)
def _export(export: Export) -> Summary:
    splines = [each.spline for each in export.sheets.values()]
    spline, error = splines[0][0], max(each[1] for each in splines)
    notes = [] if find_spec("rhino3dm") else ["For a B-spline that CAD reads, add the Python package rhino3dm."]
    cad = {"cad_control_points": list(spline.control_points.shape[:2]), "cad_error_m": error}
    return {**summarize(export.surface.site), "cell_size_m": export.map.cell_size, **cad, "notes": notes}


def records(columns: dict[str, Array]) -> list[Summary]:
    """Rows of plain values, with None for a missing number."""
    rows = zip(*(each.tolist() for each in columns.values()))
    return [
        {name: None if isinstance(each, float) and math.isnan(each) else each for name, each in zip(columns, row)}
        for row in rows
    ]


def scores(surface: Surface) -> dict[str, list[Any]]:
    """One row for each candidate lattice of each sheet."""
    tables = {name: _scores(each.selection) for name, each in surface.sheets.items()}
    sheets = {"sheet": [name for name, each in tables.items() for _ in each["weight"]]} if surface.site.several else {}
    return sheets | {
        title: [x for each in tables.values() for x in each[title]] for title in next(iter(tables.values()))
    }


def _scores(selection: Selection) -> dict[str, list[Any]]:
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


def _limits(limits: Limits, value: Array, lod95: Array, areas: Array) -> Summary:
    size = np.abs(value)
    return {
        name: {
            "limit_m": limit,
            "reached": bool(np.any(size >= limit)),
            "area_m2": float(areas @ (size >= limit)),
            "certain_area_m2": float(areas @ (size - lod95 >= limit)),
            "possible_area_m2": float(areas @ (size + lod95 >= limit)),
        }
        for name, limit in asdict(limits).items()
        if limit
    }


def _rigid(fit: RigidFit, site: Site) -> Summary:
    return {
        "centre": (fit.centre / site.reference.units).tolist(),
        "motions": [
            {**asdict(each), "axis": list(each.axis), "unit": "m" if k < 3 else "rad"}
            for k, each in enumerate(fit.motions)
        ],
        "unobservable": [each.name for each in fit.motions if each.value is None],
    }


def _datum(result: Comparison) -> Summary:
    """`checked` says that the user named the stable area; otherwise it is the majority, or there is none."""
    datum, area = result.datum, result.change.assumption.area
    if datum is None:
        return {"checked": False, "aligned": False}
    motion = _rigid(datum.motion, result.site)
    return {
        "checked": bool(area),
        "aligned": datum.aligned,
        "stable": area or "the robust majority",
        "stable_share": datum.share,
        "offset_m": datum.offset,
        "offset": motion,
        "station_misfit_m": datum.station_misfit,
        "misfit_m": datum.misfit,
        "bias_m": datum.bias,
        "spread_m": datum.spread,
        "added_error_m": datum.error,
        "alignment": motion if datum.aligned else None,
    }


def _noise(change: SheetChange) -> Summary:
    noise, weight = change.field.noise, change.observations.weight
    lengths = (FINEST * 2**k * change.frame.cell for k in range(len(noise.most)))
    return {
        "point_sd_m": change.observations.point_noise,
        "cell_sd_m": math.sqrt(noise.nugget / np.median(weight[weight > 0])),
        "correlated": [
            {"sd_m": math.sqrt(most), "least_sd_m": math.sqrt(least), "length_m": [length, length], "angle_deg": 0.0}
            for least, most, length in zip(noise.least, noise.most, lengths)
            if most
        ],
    }


def _model(change: SheetChange) -> Summary:
    field, grid = change.field, change.frame.grid
    (n, m), resolution = field.selection.best.control_points, field.resolution[change.observations.measured]
    spacings, counts = np.unique(resolution[np.isfinite(resolution)], return_counts=True)
    return {
        "criterion": field.selection.criterion,
        "control_points": [n, m],
        "knot_spacing_m": [grid.extent[0] / (n - 3), grid.extent[1] / (m if grid.periodic else m - 3)],
        "at_limit": field.selection.at_limit,
        "refined_control_points": list(field.smooth.spline.control_points.shape),
        "effective_parameters": field.smooth.freedom,
        "sharp_share": int(counts.sum()) / len(resolution),
        "levels": [
            {"knot_spacing_m": spacing * change.frame.cell, "share": count / len(resolution)}
            for spacing, count in zip(spacings.tolist(), counts.tolist())
        ],
    }


def _notes(result: Comparison) -> list[str]:
    notes = [*epoch_notes(result.earlier), *epoch_notes(result.later)]
    if result.earlier.source.sha256 == result.later.source.sha256:
        notes.append("The earlier and the later scan are the same file.")
    if result.datum and result.datum.aligned and result.datum.offset > result.site.frames[0].cell:
        notes.append(
            "The surfaces were fitted too far apart to be aligned well. Align the clouds with compare instead."
        )
    if result.datum and result.datum.share < 0.1:
        notes.append("The stable area is less than a tenth of the surface, so it says little about errors far from it.")
    return notes
