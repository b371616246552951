"""The summary of a tracking: the bodies, and the figures of the vectors."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..frames.sides import bearing, compass_point
from ..monitoring.brief import NamedArea
from ..monitoring.limits import Limits
from ..products.tracking import Tracking
from ..tracking.bodies import Motion
from .account import ACCOUNT
from .limits import closure_findings, displaced_findings, limit_figures, peak_within, place_of, with_findings
from .registration import datum_figures
from .summaries import Summary, annex_figures, records, sheet_summary, summarize, summary_of

#: What a tracking shares with the comparison of the same surfaces.
_SHARED = (
    *("dates", "interval_days", "project", "chainage", "reference", "budget", *ACCOUNT),
    *("cell_size_m", "registration_error_m", "earlier", "later", "sheets_not_measured", "measured_share"),
)


@summary_of.register(Tracking)
def _tracking(result: Tracking) -> Summary:
    compared, brief = summarize(result.comparison), result.presentation.brief
    sheets = [sheet_summary(result.site, name) | _figures(result, [name]) for name in result.sheets]
    limits = limit_figures(result.comparison.earlier, result.values, brief, "displacement")
    return {
        **summarize(result.site),
        **{key: compared[key] for key in _SHARED},
        **_figures(result, list(result.sheets)),
        **with_findings(limits, [*closure_findings(result.comparison), *displaced_findings(result.comparison)]),
        "difference": compared["difference"] and compared["difference"] | _removed(result, compared["difference"]),
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "datum": datum_figures(result.comparison, result.whole_alignment),
        "verdict": result.verdict,
        "moved": result.moved,
        "sheets": [each | {"area_m2": each["measured_area_m2"]} for each in sheets],
        "bodies": [_body(result, number, each) for number, each in enumerate(result.bodies, 1)],
        "named_areas": [_named_area(result, each) for each in brief.areas],
        **annex_figures(result.samples, result.profiles),
        "notes": [each for each in compared["notes"] if "track" not in each.split()],
    }


def _removed(result: Tracking, difference: Summary) -> Summary:
    """An alignment may have gone on along the surface."""
    along = result.displacement.removed
    doubtful = result.comparison.change.is_doubtful(along)
    return {"removed_m": math.hypot(difference["removed_m"], along), "removed_too_much": doubtful}


def _figures(result: Tracking, names: list[str]) -> Summary:
    """The peak is the longest certain vector, on a sheet that has moved."""
    sheets = [(result.site.sheets[name].cell_areas, result.sheets[name]) for name in names]
    known = [np.isfinite(each.vectors[0]) for _, each in sheets]
    vectors, bars = (
        np.concatenate([getattr(each, key)[:, own] for (_, each), own in zip(sheets, known)], axis=1)
        for key in ("vectors", "lod95")
    )
    areas = np.concatenate([each[own] for (each, _), own in zip(sheets, known)], dtype=float)
    moving = {name: np.flatnonzero(own) for name, own in zip(names, known) if result.sheets[name].moved}
    peak = _vector_at(result, peak_within({name: _certain(result, name) for name in moving}, moving, Limits()))
    return {
        "moved": bool(moving),
        "peak_displacement_m": peak["length_m"] if peak else 0.0,
        "peak": peak,
        "median_displacement_m": np.median(vectors, axis=1).tolist() if len(areas) else None,
        "median_displacement_lod95_m": np.median(bars, axis=1).tolist() if len(areas) else None,
        "significant_share": float(areas @ np.any(np.abs(vectors) > bars, axis=0) / max(areas.sum(), 1e-12)),
        "measured_area_m2": float(areas.sum()),
        "worn_area_m2": sum(float(each[own.worn].sum(dtype=float)) for each, own in sheets),
    }


def _certain(result: Tracking, name: str) -> tuple[Array, Array]:
    """Each length, and by how much it may be less. However doubtful its direction, it is at least the normal change."""
    (length, lod95), (across, across_lod95) = result.values[name], result.comparison.values[name]
    return length, np.fmin(lod95, np.maximum(length - np.abs(across), 0) + across_lod95)


def _vector_at(result: Tracking, peak: tuple[str, int, float, float] | None) -> Summary | None:
    if peak is None:
        return None
    sheet, cell, length, _ = peak
    lod95 = float(result.values[sheet][1].flat[cell])
    vector, bars = (
        each.reshape(3, -1)[:, cell].astype(float)
        for each in (result.sheets[sheet].vectors, result.sheets[sheet].lod95)
    )
    place = place_of(result.comparison.earlier, result.presentation.brief, sheet, cell)
    return place | {"length_m": length, "length_lod95_m": lod95, **_in_words(vector, np.diag((bars / Z95) ** 2))}


def _in_words(vector: np.ndarray, covariance: np.ndarray) -> Summary:
    """A shift with its intervals, and its level part as a length and a bearing."""
    length, lod95, direction, _ = _polar(vector[:2], covariance[:2, :2])
    level = {
        "horizontal_m": length,
        "horizontal_lod95_m": lod95,
        "bearing_deg": direction,
        "towards": compass_point(vector),
    }
    return {"shift_m": vector.tolist(), "shift_lod95_m": (Z95 * np.sqrt(np.diag(covariance))).tolist(), **level}


def _polar(vector: np.ndarray, covariance: np.ndarray) -> tuple[float, float, float, float]:
    """The length and the bearing of a vector in plan, each with its lod95."""
    length = float(np.linalg.norm(vector))
    along = vector / length if length else np.array([1.0, 0])
    own, across = (Z95 * math.sqrt(each @ covariance @ each) for each in (along, along[::-1] * [1, -1]))
    return length, own, bearing(vector), math.degrees(math.asin(across / length)) if across < length else 180.0


def _body(result: Tracking, number: int, motion: Motion) -> Summary:
    """The tilt is the lean of a line that was plumb, and the spin is clockwise as seen from above."""
    areas = {
        name: float(result.site.sheets[name].cell_areas[each.body == number].sum(dtype=float))
        for name, each in result.sheets.items()
    }
    names = [name for name in sorted(areas, key=areas.__getitem__, reverse=True) if areas[name]] or list(areas)[:1]
    frame, to_lean = result.site.sheets[names[0]], 1e3 * np.array([[0, 1, 0], [-1, 0, 0]])
    lean = to_lean @ motion.turn
    tilt = _polar(lean, to_lean @ motion.covariance[3:, 3:] @ to_lean.T)
    centre = motion.centre[:, None]
    place = records(result.presentation.brief.place(frame, np.vstack([centre, frame.project(centre)[:2]])))[0]
    return {
        "body": number,
        "sheets": names,
        "sheet": names[0],
        "area_m2": sum(areas.values()),
        "centre": [place[axis] for axis in "xyz"],
        **place,
        **_in_words(motion.shift, motion.covariance[:3, :3]),
        **dict(zip(("tilt_mm_per_m", "tilt_lod95_mm_per_m", "tilt_bearing_deg", "tilt_bearing_lod95_deg"), tilt)),
        "tilt_towards": compass_point(lean),
        "spin_mm_per_m": -1e3 * float(motion.turn[2]),
        "spin_lod95_mm_per_m": 1e3 * Z95 * math.sqrt(motion.covariance[5, 5]),
    }


def _named_area(result: Tracking, area: NamedArea) -> Summary:
    """One row of areas.csv: the longest certain vector in the area."""
    cells = {name: area.mostly_inside(name) for name in area.cells}
    peak = _vector_at(result, peak_within(result.values, cells, area.limits)) or {}
    share = next(each for each in summarize(result.comparison)["named_areas"] if each["name"] == area.name)[
        "measured_share"
    ]
    return {
        "name": area.name,
        "measured_share": share,
        "peak_m": peak.get("length_m"),
        "peak_lod95_m": peak.get("length_lod95_m"),
        **dict(zip(("dx_m", "dy_m", "dz_m"), peak.get("shift_m", [None] * 3))),
        "warning_m": area.limits.warning,
        "alarm_m": area.limits.alarm,
        "limit_reached": area.limits.reached(peak["length_m"]) if peak else "not measured",
        **{key: peak.get(key) for key in ("sheet", "x", "y", "z", "chainage_m")},
    }
