"""The summary of monitoring points."""

from __future__ import annotations

import numpy as np

from ..base.arrays import rms
from ..monitoring.limits import gravest, highest_reached
from ..monitoring.points import Samples
from ..schema.annexes import PointRow, SamplesSummary
from .memory import remembered
from .rows import records
from .site import site_summary
from .terms import rate_period


@remembered
def samples_summary(samples: Samples) -> SamplesSummary:
    points = records(samples.table, PointRow)
    for row, limits in zip(points, samples.limits):
        reached = (limits.reached(each or 0.0) for each in (row["counted_m"], row["against_rest_m"]))
        row["offset_decides"] = len(states := set(reached)) > 1
        if (
            row.get("rate_limit_reached") == row.get("present_state", "") != "none"
            and row["present_state"] not in states
        ):
            row["reached_by"] = "its rate"
    measured = np.isfinite(samples.table["deformation_m"])
    summary: SamplesSummary = {
        **site_summary(samples.record.site),
        "epochs": samples.record.names,
        "points": points,
        "limit_reached": highest_reached(samples.table["limit_reached"].tolist()),
        "present_state": gravest(samples.table.get("present_state", samples.table["limit_reached"]).tolist()),
        "rate_period": rate_period(
            (dates[-1] - dates[0]).days if (dates := samples.record.dates) else 0, samples.brief
        ),
        "measured_points": int(measured.sum()),
        "largest_change_m": max(samples.table["deformation_m"][measured].tolist(), key=abs, default=0.0),
    }
    if samples.agreement and samples.readings:
        difference = samples.agreement["difference_m"]
        summary["agreement"] = {
            "readings": len(samples.readings.names),
            "compared": len(difference),
            "agreeing": int(np.sum(samples.agreement["agrees"] == "yes")),
            "mean_difference_m": float(difference.mean()),
            "rms_difference_m": rms(difference),
        }
    return summary
