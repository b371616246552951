"""The figures by which a checker can verify an alignment."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array, rms
from ..base.confidence import Z95
from ..base.poses import growth_of
from ..deformation.change import Change
from ..registration.alignment import Alignment
from ..registration.belonging import is_turned
from ..registration.distortion import Distortion
from ..schema.registration import AlignmentFigures, DistortionFigures, ResidualRow
from ..sites.site import Site


def was_unregistered(alignment: Alignment) -> bool:
    """Whether the motion is beyond any movement of a site: a turn, or a shift by more than its radius."""
    shift = float(np.linalg.norm(np.subtract(*alignment.point)))
    return is_turned(alignment.matrix) or shift > alignment.distortion.radius


def alignment_figures(alignment: Alignment, change: Change, site: Site) -> AlignmentFigures:
    """The motion is the one that was applied to the later scan."""
    (point, in_later), units, turned = alignment.point, site.reference.units, alignment.to_earlier
    bars = Z95 * np.sqrt(np.maximum(np.diag(turned @ alignment.covariance @ turned.T), 0))
    return {
        "unregistered": was_unregistered(alignment),
        "point": (point / units).tolist(),
        "point_in_later": (in_later / units).tolist(),
        "shift_m": (point - in_later).tolist(),
        "shift_lod95_m": bars[:3].tolist(),
        "angles_deg": np.degrees(alignment.angles).tolist(),
        "angles_lod95_deg": np.degrees(bars[3:]).tolist(),
        **_distortion(alignment.distortion, growth_of(alignment.matrix)),
        "left_as_registered": _in_words(turned @ alignment.loose, site.size) + _not_fixed(alignment.distortion),
        "residuals": _residuals(change),
    }


def _distortion(distortion: Distortion, growth: float) -> DistortionFigures:
    """The dome is the one that the later scan had: the height of its middle above places at the radius."""
    figures: DistortionFigures = {"scale_ppm": None, "scale_lod95_ppm": None, "dome": None}
    if len(distortion.values):
        figures |= {"scale_ppm": 1e6 * math.expm1(growth), "scale_lod95_ppm": 1e6 * Z95 * distortion.deviations[0]}
    if len(distortion.values) > 1:
        heights, bars = distortion.radius**2 * np.array([distortion.values[1:], Z95 * distortion.deviations[1:]])
        figures["dome"] = {"radius_m": distortion.radius, "heights_m": heights.tolist(), "lod95_m": bars.tolist()}
    return figures


def _not_fixed(distortion: Distortion) -> list[str]:
    terms = {"the scale": distortion.fixed[:1], "the dome": distortion.fixed[1:]}
    return [name for name, fixed in terms.items() if not fixed.all()]


def _in_words(loose: Array, size: float) -> list[str]:
    """Directions that span the same motions: first those that only shift, and then the rotations."""
    if not loose.size:
        return []
    basis = np.linalg.qr(loose * np.repeat([1, size / 3], 3)[:, None])[0]
    axes, parts, ways = np.linalg.svd(basis[3:])
    turning = np.count_nonzero(parts > 0.1)
    shifts = (basis @ ways[turning:].T)[:3]
    return _named(shifts, "shift along", "shift") + _named(axes[:, :turning], "rotation about", "rotation")


def _named(axes: Array, one: str, noun: str) -> list[str]:
    if axes.shape[1] == 3:
        return [f"any {noun}"]
    if axes.shape[1] == 2:
        across = _direction(np.cross(*axes.T))
        return [f"any level {noun}" if across == "the vertical" else f"any {noun} at right angles to {across}"]
    return [f"the {one} {_direction(each)}" for each in axes.T]


def _direction(axis: Array) -> str:
    east, north, up = axis / np.linalg.norm(axis)
    bearing = math.degrees(math.atan2(east, north))
    rise = round(math.degrees(math.asin(up)) * (1 if 0 <= bearing < 180 else -1))
    slope = f", {'rising' if rise > 0 else 'falling'} by {abs(rise)}°" * (abs(rise) > 2)
    return "the vertical" if abs(rise) > 87 else f"the bearing {bearing % 180:03.0f}°{slope}"


def _residuals(change: Change) -> list[ResidualRow]:
    """What is left on the stable part of each sheet: in the map, and in the cells' plain differences."""
    rows: list[ResidualRow] = []
    for name, cells in change.datum.stable.items() if change.datum else ():
        sheet = change.sheets[name]
        if cells.any():
            left, plain = sheet.deformation[cells], sheet.observations.value[cells & (sheet.observations.weight > 0)]
            rows.append(
                {
                    "sheet": name,
                    "area_m2": float(sheet.frame.cell_areas[cells].sum(dtype=float)),
                    "mean_m": float(left.mean(dtype=float)),
                    "rms_m": rms(left),
                    "within_95_m": float(np.quantile(np.abs(left), 0.95)),
                    "cell_rms_m": rms(plain) if len(plain) else 0.0,
                }
            )
    return sorted(rows, key=lambda each: -each["area_m2"])
