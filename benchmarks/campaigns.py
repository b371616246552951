"""Check `series` and volumes on simulated campaigns over the floor scene's settlement bowl.

    python benchmarks/campaigns.py SHARED [--seeds 10]

SHARED holds `scenes`, the simulator. The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import splinedeform

EVEN, UNEVEN = np.arange(5.0), np.array([0, 0.8, 1.5, 3.1, 4])
#: How many times the scene's 4 mm bowl has sunk after so many years.
COURSES = {
    "steady": lambda t: t,
    "accelerating": lambda t: t**2 / 4,
    "step": lambda t: 2.0 * (t > 2),
    "none": lambda t: 0 * t,
}


def campaign(
    shared: Path, course: str, years: np.ndarray, points: int, correlated: float, seed: int
) -> dict[str, float]:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "scenes"))
    import judge

    floor, amounts = (
        replace(judge.SCENES["floor"](), correlated=correlated, correlation_length=(0.2, 0.2)),
        COURSES[course](years),
    )
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{k}.laz" for k in range(len(years))]
        for k, (path, amount) in enumerate(zip(files, amounts)):
            scene = replace(floor, deformation=lambda s, t, amount=amount: amount * floor.deformation(s, t))
            judge.write_cloud(path, scene.scan(1, points, 100 * seed + k))
        series = splinedeform.series(
            files, dates=[datetime(2020, 1, 1) + timedelta(days=365.25 * each) for each in years], registration_error=0
        )
    cloud, measured = series.points, series.rate.observations.measured
    bowl = np.zeros(measured.shape)
    bowl[measured] = floor.deformation(
        *np.linalg.pinv(floor.base(np.array([1.0, 0]), np.array([0, 1.0]))).T @ (cloud.xyz - judge.ORIGIN).T
    )
    error = cloud.attributes["rate"] - np.polyfit(years, amounts, 1)[0] * bowl[measured]
    volumes = [(pair, amount * bowl * series.frame.cell_areas) for pair, amount in zip(series.baseline, amounts[1:])]
    net = [
        abs(pair.summary["net_volume_m3"] - true[np.isfinite(pair.deformation)].sum())
        <= pair.summary["net_volume_lod95_m3"]
        for pair, true in volumes
    ]
    loss = [
        abs(pair.summary["loss_volume_m3"] - true[pair.zones < 0].sum()) <= pair.summary["loss_volume_lod95_m3"]
        for pair, true in volumes
        if true.any()
    ]
    return {
        "recognised": series.behaviour == course,
        "rate RMSE (mm/year)": 1e3 * float(np.sqrt(np.mean(error**2))),
        "median lod95": 1e3 * float(np.median(cloud.attributes["lod95"])),
        "rate covered": float(np.mean(np.abs(error) <= cloud.attributes["lod95"])),
        "net volume covered": float(np.mean(net)),
        "zone volume covered": float(np.mean(loss)) if loss else np.nan,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {"steady, 100,000 points": [pool.submit(campaign, arguments.shared, "steady", EVEN, 100_000, 0, 0)]}
        for at, course in enumerate(COURSES):  # every other seed has 0.5 mm of correlated noise
            runs = [(20_000, 0.0005 * (k % 2), 1 + k + at * arguments.seeds) for k in range(arguments.seeds)]
            jobs[course] = [pool.submit(campaign, arguments.shared, course, UNEVEN, *each) for each in runs]
        means = {
            name: {key: np.mean([each.result()[key] for each in runs]) for key in runs[0].result()}
            for name, runs in jobs.items()
        }
    first, *others = means.values()
    print(f"| Campaign | {' | '.join(first)} |\n|{'---|' * (len(first) + 1)}")
    for name, row in means.items():
        print(f"| {name} | {' | '.join('' if np.isnan(each) else f'{each:.3f}' for each in row.values())} |")
    covered = [np.nanmean([each[key] for each in others]) for key in first if key.endswith("covered")]
    return int(
        first["rate RMSE (mm/year)"] >= 0.08 or min(covered) < 0.92 or min(each["recognised"] for each in others) < 0.9
    )


if __name__ == "__main__":
    sys.exit(main())
