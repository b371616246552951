"""The figures of a map of change, and of the estimate behind it."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import weighted_median
from ..deformation.change import SheetChange, Volume
from ..monitoring.zones import Zone
from ..products.comparison import Comparison
from ..schema.comparison import ChangeFigures, CorrelatedNoise, EstimateFigures, ModelFigures, NoiseFigures
from .areas import volume_figures


def change_figures(result: Comparison, names: list[str]) -> ChangeFigures:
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
    measured = {name: np.flatnonzero(each.observations.measured) for name, each in zip(names, sheets)}
    gain, loss = (_volume_in(result, zones, names, sign) for sign in (1, -1))
    return {
        "p_value": p_value,
        "median_deformation_m": weighted_median(value, squares),
        "median_lod95_m": weighted_median(lod95, squares),
        "peak_deformation_m": peak.peak if peak else 0.0,
        "peak_deformation_lod95_m": peak.peak_lod95 if peak else None,
        "peak_against_rest_m": max((each.against_rest for each in found), key=abs, default=0.0),
        "significant_share": float(areas @ (np.abs(value) > lod95) / areas.sum()),
        "measured_area_m2": float(areas.sum()),
        **volume_figures(result, measured),
        "gain_volume_m3": gain.size,
        "gain_volume_lod95_m3": gain.lod95,
        "loss_volume_m3": loss.size,
        "loss_volume_lod95_m3": loss.lod95,
    }


def _volume_in(result: Comparison, zones: list[Zone], names: list[str], sign: int) -> Volume:
    """That of the cells of one sign, in the zones of that sign."""
    cells = {
        name: np.concatenate([np.zeros(0, int), *(x.cells for x in zones if (x.sheet, x.sign) == (name, sign))])
        for name in names
    }
    return result.change.volume(
        {name: own[sign * result.sheets[name].deformation.take(own) > 0] for name, own in cells.items()}
    )


def estimate_figures(change: SheetChange) -> EstimateFigures:
    return {
        "smallest_detectable": [{"patch_m": side, "change_m": size} for side, size in change.detectable],
        "noise": _noise(change),
        "deformation_model": _model(change),
    }


def _noise(change: SheetChange) -> NoiseFigures:
    noise, weight = change.field.noise, change.observations.weight
    lengths = [each * change.frame.cell for each in (noise.along, noise.across)]
    correlated: CorrelatedNoise = {
        "sd_m": math.sqrt(noise.sill),
        "length_m": lengths,
        "angle_deg": math.degrees(noise.angle),
    }
    return {
        "point_sd_m": change.observations.point_noise,
        "cell_sd_m": math.sqrt(noise.nugget / np.median(weight[weight > 0])),
        "correlated": [correlated] if noise.sill else [],
    }


def _model(change: SheetChange) -> ModelFigures:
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
