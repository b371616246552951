"""The figures of a load test: the deflection at each stage, and how much of it was recovered."""

from __future__ import annotations

import math

import numpy as np

from ..monitoring.judgement import judge
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.series import Series
from .findings import place_of
from .peaks import peak_within
from .summaries import Summary


def load_test_figures(series: Series) -> Summary | None:
    """The place is that of the largest deflection of all. Each stage has its `deflection` there, and its own `largest`.

    The recovery is the share of the largest deflection that is gone at the last stage.
    """
    if not series.is_load_test:
        return None
    changes, loads, fullest = series.course.changes, series.campaign.loads, series.fullest
    cells = {name: np.arange(each.grid.size) for name, each in series.site.sheets.items()}
    peaks = []
    for values, counts in zip(changes, series.counts):
        moved = series.movement(values)
        own = {name: each[np.isfinite(moved[name][0]).ravel()] for name, each in cells.items() if name in moved}
        peak = judge(counts, series.site.sheets, own, Limits()).peak
        found = (peak.sheet, peak.cell, peak.value, peak.lod95) if peak else peak_within(moved, own)
        peaks.append(found or ("", 0, math.nan, math.nan))
    sheet, cell, value, lod95 = peaks[fullest - 1]
    stages: list[Summary] = []
    for k, date in enumerate(series.dates):
        here = [float(x.flat[cell]) for x in changes[k - 1].get(sheet, np.full((2, cell + 1), np.nan))] if k else [0, 0]
        numbers = [None if math.isnan(x) else float(x) for x in (*here, *(peaks[k - 1][2:] if k else here))]
        stages.append({"stage": k, "date": date_label(date), "loads": {name: float(x[k]) for name, x in loads.items()}})
        stages[-1] |= zip(("deflection_m", "deflection_lod95_m", "largest_m", "largest_lod95_m"), numbers)
    left, left_bar = stages[-1]["deflection_m"], stages[-1]["deflection_lod95_m"]
    recovered = series.verdict != "none" and fullest < len(changes) and left is not None and abs(value) > lod95
    return {
        "fullest_stage": fullest,
        "largest_m": value,
        "largest_lod95_m": lod95,
        **place_of(series.campaign.first, series.presentation.brief, sheet, cell),
        "recovery": 1 - left / value if recovered else None,
        "recovery_lod95": math.hypot(left_bar, left / value * lod95) / abs(value) if recovered else None,
        "stages": stages,
    }


def stage_rows(summary: Summary) -> list[Summary]:
    """The rows of stages.csv. Only the last has the recovery."""
    test = summary["load_test"]
    return [
        {key: each for key, each in stage.items() if key != "loads"}
        | {key: test[key] if stage is test["stages"][-1] else None for key in ("recovery", "recovery_lod95")}
        | {f"load: {name}": each for name, each in stage["loads"].items()}
        for stage in (test["stages"] if test else ())
    ]
