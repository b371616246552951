"""The figures of a long series."""

from __future__ import annotations

import csv
from datetime import date
from pathlib import Path

import numpy as np
from simulators.campaigns import Dam, Fall, RockFace

import splinedeform

from .maps import Figures, share

#: Falls of fewer cubic metres need not be found.
LEAST_FALL = 0.01


def score_dam(dam: Dam, series: splinedeform.Series) -> Figures:
    """The drift of the crest is in millimetres a year."""
    points = series.points
    near = np.linalg.norm(points.xyz - dam.crest, axis=1) < 1
    rate, lod95 = (1e3 * float(np.nanmedian(points.attributes[name][near])) for name in ("rate", "lod95"))
    unexpected = bool(splinedeform.summarize(series).get("unexpected"))
    return {"error": abs(abs(rate) - 1e3 * dam.drift), "lod95": lod95, "unexpected": unexpected}


def score_rock_face(face: RockFace, series: splinedeform.Series, out: Path) -> Figures:
    """`out` is the folder that the series was written to."""
    forecasts = (area.get("forecast") or {} for area in splinedeform.summarize(series)["areas"])
    forecast = next((each for each in forecasts if each.get("failure")), None)
    found = _inventory(face.falls, out / "events.csv") | {"forecast": bool(forecast), "days_off": np.nan, "held": False}
    if forecast and face.failure:
        found["days_off"] = abs((_day(forecast["failure"]) - face.failure).days)
        found["held"] = _day(forecast["earliest"]) <= face.failure <= _day(forecast["latest"])
    return found


def _inventory(falls: list[Fall], table: Path) -> Figures:
    """A fall is found if a listed loss lies within half a metre of it, and between the right dates."""
    rows = csv.DictReader(table.read_text("utf-8-sig").splitlines()) if table.exists() else []
    losses = [row for row in rows if float(row["volume_m3"]) < 0]
    true, errors = set(), []
    for fall in falls:
        near = [k for k, row in enumerate(losses) if _shows(row, fall)]
        true.update(near)
        if fall.volume >= LEAST_FALL:
            errors.append(min((abs(float(losses[k]["volume_m3"]) / fall.volume + 1) for k in near), default=np.nan))
    found = np.isfinite(errors)
    error = np.nanmedian(errors) if found.any() else np.nan
    return {"found": share(found), "volume_error": error, "false_events": len(losses) - len(true)}


def _shows(row: dict[str, str], fall: Fall) -> bool:
    distance = np.linalg.norm([float(row[axis]) for axis in "xyz"] - fall.place)
    return distance < 0.5 and _day(row["date_from"]) < fall.day <= _day(row["date_to"])


def _day(text: str) -> date:
    return date.fromisoformat(text[:10])
