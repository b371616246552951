"""Check `series` and volumes on five epochs of the floor's settlement bowl.

    python benchmarks/campaigns.py [--seeds 10]

Every other seed has 0.5 mm of correlated noise.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
from common import mean_of, parser_for, run_all, scratch, table, verdict
from simulators import scenes
from simulators.clouds import ORIGIN, write_cloud

import splinedeform

EVEN, UNEVEN = np.arange(5.0), np.array([0, 0.8, 1.5, 3.1, 4])
#: How many times the scene's 4 mm bowl has sunk after so many years.
COURSES = {
    "steady": lambda t: t,
    "accelerating": lambda t: t**2 / 4,
    "step": lambda t: 2.0 * (t > 2),
    "none": lambda t: 0 * t,
}


def campaign(course: str, years: np.ndarray, points: int, correlated: float, seed: int) -> dict[str, float]:
    floor = replace(scenes.floor(), correlated=correlated, correlation_length=(0.2, 0.2))
    amounts = COURSES[course](years)
    with scratch() as folder:
        files = [folder / f"{k}.laz" for k in range(len(years))]
        for k, (path, amount) in enumerate(zip(files, amounts)):
            scene = replace(floor, deformation=lambda s, t, amount=amount: amount * floor.deformation(s, t))
            write_cloud(path, scene.scan(1, points, 100 * seed + k))
        series = splinedeform.series(
            files, dates=[datetime(2020, 1, 1) + timedelta(days=365.25 * each) for each in years], registration_error=0
        )
    cloud, measured = series.points, series.rate.sheet.observations.measured
    bowl = np.zeros(measured.shape)
    bowl[measured] = floor.deformation(
        *np.linalg.pinv(floor.base(np.array([1.0, 0]), np.array([0, 1.0]))).T @ (cloud.xyz - ORIGIN).T
    )
    error = cloud.attributes["rate"] - np.polyfit(years, amounts, 1)[0] * bowl[measured]
    volumes = [
        (pair, amount * bowl * series.rate.sheet.frame.cell_areas) for pair, amount in zip(series.baseline, amounts[1:])
    ]
    net = [
        abs(pair.summary["net_volume_m3"] - true[np.isfinite(pair.deformation)].sum())
        <= pair.summary["net_volume_lod95_m3"]
        for pair, true in volumes
    ]
    loss = [
        abs(pair.summary["loss_volume_m3"] - true[pair.sheet.zones < 0].sum()) <= pair.summary["loss_volume_lod95_m3"]
        for pair, true in volumes
        if true.any()
    ]
    return {
        "Course recognised": series.behaviour == course,
        "Rate RMSE": 1e3 * float(np.sqrt(np.mean(error**2))),
        "Median lod95": 1e3 * float(np.median(cloud.attributes["lod95"])),
        "Rate covered": float(np.mean(np.abs(error) <= cloud.attributes["lod95"])),
        "Net volume covered": float(np.mean(net)),
        "Zone volume covered": float(np.mean(loss)) if loss else np.nan,
    }


def main() -> int:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--seeds", type=int, default=10, help="how many")
    arguments = parser.parse_args()
    cases, seeds = {"steady, 100,000 points": [("steady", EVEN, 100_000, 0, 0)]}, arguments.seeds
    for at, course in enumerate(COURSES):
        cases[course] = [(course, UNEVEN, 20_000, 0.0005 * (k % 2), 1 + k + at * seeds) for k in range(seeds)]
    means = {name: mean_of(runs) for name, runs in run_all(campaign, cases, arguments.workers).items()}
    recognised = [each.pop("Course recognised") for each in means.values()]
    first, *others = means.values()
    table(" | ".join(["Campaign", *first]), [[name, *row.values()] for name, row in means.items()])
    print(f"\nEach course is recognised in at least {min(recognised):.2f} of its runs.")
    met = {key: np.nanmean([each[key] for each in others]) >= 0.92 for key in first if key.endswith("covered")}
    met["Course recognised"] = min(recognised) >= 0.9
    return verdict(met | {"Rate RMSE": first["Rate RMSE"] < 0.08})


if __name__ == "__main__":
    sys.exit(main())
