"""The figures of a load test: the deflection at each stage, and how much of it was recovered."""

from __future__ import annotations

import math

import numpy as np

from ..monitoring.judgement import judge
from ..monitoring.limits import Limits
from ..monitoring.record import date_label
from ..products.series import Series
from ..schema.series import LoadTestFigures, SeriesSummary, StageRow
from .findings import place_of
from .peaks import peak_within
from .rows import known


def load_test_figures(series: Series) -> LoadTestFigures | None:
    """The place is that of the largest deflection of all. Each stage has its `deflection` there, and its own `largest`.

    The recovery is the share of the largest deflection that is gone at the last stage.
    """
    if not series.is_load_test:
        return None
    changes, loads, fullest = series.course.changes, series.campaign.loads, series.fullest
    cells = {name: np.arange(each.grid.size) for name, each in series.site.sheets.items()}
    peaks = []
    for values, counts in zip(changes, series.assessment.counts):
        moved = series.movement(values)
        own = {name: each[np.isfinite(moved[name][0]).ravel()] for name, each in cells.items() if name in moved}
        peak = judge(counts, series.site.sheets, own, Limits()).peak
        found = (peak.sheet, peak.cell, peak.value, peak.lod95) if peak else peak_within(moved, own)
        peaks.append(found or ("", 0, math.nan, math.nan))
    sheet, cell, value, lod95 = peaks[fullest - 1]
    stages: list[StageRow] = []
    for k, date in enumerate(series.dates):
        here = [float(x.flat[cell]) for x in changes[k - 1].get(sheet, np.full((2, cell + 1), np.nan))] if k else [0, 0]
        numbers = [None if math.isnan(x) else float(x) for x in (*here, *(peaks[k - 1][2:] if k else here))]
        stages.append(
            {
                "stage": k,
                "date": date_label(date),
                "loads": {name: float(x[k]) for name, x in loads.items()},
                "deflection_m": numbers[0],
                "deflection_lod95_m": numbers[1],
                "largest_m": numbers[2],
                "largest_lod95_m": numbers[3],
            }
        )
    left, left_bar = stages[-1]["deflection_m"], stages[-1]["deflection_lod95_m"]
    recovery = recovery_bar = None
    if series.verdict != "none" and fullest < len(changes) and left is not None and abs(value) > lod95:
        recovery, recovery_bar = 1 - left / value, math.hypot(known(left_bar), left / value * lod95) / abs(value)
    return {
        "fullest_stage": fullest,
        "largest_m": value,
        "largest_lod95_m": lod95,
        **place_of(series.campaign.first, series.presentation.brief, sheet, cell),
        "recovery": recovery,
        "recovery_lod95": recovery_bar,
        "stages": stages,
    }


def stage_rows(summary: SeriesSummary) -> list[dict[str, object]]:
    """The rows of stages.csv. Only the last has the recovery."""
    if not (test := summary["load_test"]):
        return []
    recovery = {"recovery": test["recovery"], "recovery_lod95": test["recovery_lod95"]}
    return [
        {key: each for key, each in stage.items() if key != "loads"}
        | (recovery if stage is test["stages"][-1] else dict.fromkeys(recovery))
        | {f"load: {name}": each for name, each in stage["loads"].items()}
        for stage in test["stages"]
    ]
