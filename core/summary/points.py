"""The summary of monitoring points."""

from __future__ import annotations

import numpy as np

from ..monitoring.limits import gravest, highest_reached
from ..monitoring.points import Samples
from .summaries import Summary, rate_period, records, summarize, summary_of


@summary_of.register(Samples)
def _samples(samples: Samples) -> Summary:
    summary = {**summarize(samples.record.site), "epochs": samples.record.names, "points": records(samples.table)}
    for row, limits in zip(summary["points"], samples.limits):
        reached = (limits.reached(row[each] or 0.0) for each in ("counted_m", "against_rest_m"))
        row["offset_decides"] = len(states := set(reached)) > 1
        if (
            row.get("rate_limit_reached") == row.get("present_state", "") != "none"
            and row["present_state"] not in states
        ):
            row["reached_by"] = "its rate"
    measured = np.isfinite(samples.table["deformation_m"])
    summary |= {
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
            "rms_difference_m": float(np.sqrt(np.mean(difference**2))),
        }
    return summary
