"""Score `compare` on scenes with known deformation, beside M3C2 at its best radius.

    python benchmarks/accuracy.py SHARED [--seeds 10]

SHARED is a folder with `scenes` (the simulator, its scorer and M3C2's figures) and `data` (real scans).
The scenes are registered perfectly, so the registration error is given as 0, as it is to M3C2. No other option is
given but the viewpoint or the direction. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from hard_scenes import M3C2_RMSE_MM, hard_scenes

import splinedeform
from splinedeform.core.io.las import write_las

SIMULATED = ("floor", "wall", "dam", "tunnel", "slope")
ROUGH, ROUGH_POINTS = ("scour", "rills", "weather"), 400_000
SPLIT = {"farmland": ("scans/farmland.laz", 0.03), "gully": ("pairs/gully-strip-a.laz", 0.15)}
#: The wall's displaced block: its middle along and up the wall, and its movement.
BLOCK = 9.2, 5.8, 0.01


def score_case(shared: Path, name: str, points: int, seed: int, still: bool) -> dict:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "scenes"))
    import judge
    import scenes

    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        if name in SPLIT:
            judge.split(shared / "data" / SPLIT[name][0], folder, SPLIT[name][1], seed)
            options = {"direction": "vertical"}
        else:
            scene = hard_scenes(scenes).get(name) or (judge.SCENES | judge.ROUGH)[name]()
            judge.make(scene.still() if still else scene, folder, points if name in SIMULATED else ROUGH_POINTS, seed)
            options = {"viewpoint": judge.ORIGIN + scene.viewpoint}
        result = splinedeform.compare(folder / "epoch1.laz", folder / "epoch2.laz", registration_error=0, **options)
        cloud = result.points
        write_las(cloud, folder / "deformation.laz")
        figures = judge.score(folder, folder / "deformation.laz")
        figures |= {"moved": result.moved, "frame": result.frame.kind, "zones": len(result.zones)}
    if name == "wall":
        middle = scene.place(np.array([BLOCK[0]]), np.array([BLOCK[1]]), np.zeros(1))
        figures["block"] = float(
            np.median(cloud.attributes["deformation"][np.linalg.norm(cloud.xyz - middle, axis=1) < 0.15])
        )
    return figures


def table(header: str, rows: list[list]) -> None:
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(f"{each:.3f}" if isinstance(each, float) else str(each) for each in row), "|", flush=True)


def verdict(met: dict[str, bool]) -> int:
    missed = [name for name, good in met.items() if not good]
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery target is met.")
    return int(bool(missed))


def accuracy(pool: ProcessPoolExecutor, shared: Path) -> dict[str, bool]:
    peer = json.loads((shared / "scenes" / "m3c2-best.json").read_text())
    jobs = {name: pool.submit(score_case, shared, name, 1_000_000, 1, False) for name in (*SIMULATED, *SPLIT, *ROUGH)}
    ours = {name: job.result() for name, job in jobs.items()}
    ratios = {name: each["rmse_mm"] / peer[name]["rmse_mm"] for name, each in ours.items()}
    columns = ("rmse_mm", "mae_mm", "median_lod95_mm", "coverage", "false_alarms", "detected")
    table(
        f"Case | Frame | RMSE ratio | {' | '.join(columns)} | answered",
        [
            [
                name,
                each["frame"],
                ratios[name],
                *("" if each[k] is None else f"{each[k]:.3f} ({peer[name][k]:.3f})" for k in columns),
                each["answered"],
            ]
            for name, each in ours.items()
        ],
    )
    smooth, rough = (
        float(np.exp(np.mean([np.log(ratios[k]) for k in each]))) for each in ((*SIMULATED, *SPLIT), ROUGH)
    )
    block = ours["wall"]["block"]
    print(f"\nM3C2 in brackets. Geometric mean of the ratios: {smooth:.3f}, and {rough:.3f} for rough change.")
    print(f"The wall's block: {1e3 * block:.2f} mm.")
    return {
        "mean RMSE ratio": smooth <= 0.2,
        "mean RMSE ratio for rough change": rough <= 0.75,
        "worst RMSE ratio": max(ratios.values()) <= 1,
        "answered": all(each["answered"] >= 0.97 for each in ours.values()),
        "detected": all(ours[name]["detected"] >= 0.85 for name in (*SIMULATED, *SPLIT)),
        "block": abs(block / BLOCK[2] - 1) <= 0.2,
    }


def hard_cases(pool: ProcessPoolExecutor, shared: Path) -> dict[str, bool]:
    """The scenes of `hard_scenes.py`, and the dam with ten times as many points."""
    peer = M3C2_RMSE_MM | {"dam": json.loads((shared / "scenes" / "m3c2-best.json").read_text())["dam"]["rmse_mm"]}
    jobs = {
        name: pool.submit(score_case, shared, name, 10_000_000, 1, False) for name in sorted(peer, key="dam".__ne__)
    }
    ours, columns = {name: job.result() for name, job in jobs.items()}, ("rmse_mm", "coverage", "detected", "zones")
    rows = [[name, each["rmse_mm"] / peer[name], *(each[k] for k in columns)] for name, each in ours.items()]
    table(f"Case | RMSE ratio | {' | '.join(columns)}", rows)
    dense = ours["dam"]["rmse_mm"] <= 0.2 and ours["dam"]["zones"] == 1
    return {"RMSE ratio of the hard scenes": all(row[1] <= 1 for row in rows), "dense dam": dense}


def error_bars(pool: ProcessPoolExecutor, shared: Path, seeds: int) -> dict[str, bool]:
    cases = [
        (name, still)
        for name in (*SIMULATED, *SPLIT, *ROUGH)
        for still in ((False, True) if name in SIMULATED else (False,))
    ]
    jobs = {
        case: [pool.submit(score_case, shared, case[0], 200_000, k + 1, case[1]) for k in range(seeds)]
        for case in cases
    }
    columns, rows, met = ("rmse_mm", "median_lod95_mm", "coverage", "coverage_moved", "false_alarms", "moved"), [], {}
    for (name, still), runs in jobs.items():
        values = {k: [run.result()[k] for run in runs] for k in columns}
        mean = {k: "" if None in each else float(np.mean(each)) for k, each in values.items()}
        label = f"{name}, still" if still else name
        rows.append([label, *mean.values()])
        met[f"{label}: coverage"] = mean["coverage"] >= (0.9 if name in ROUGH else 0.92)
        met[f"{label}: coverage where it moved"] = still or mean["coverage_moved"] >= 0.85
        met[f"{label}: false alarms"] = (mean["false_alarms"] or 0) <= (0.07 if name in ROUGH else 0.06)
        met[f"{label}: global test"] = not still or mean["moved"] <= 0.1
    table(f"Mean of {seeds} seeds | {' | '.join(columns)}", rows)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        met = accuracy(pool, arguments.shared) | hard_cases(pool, arguments.shared)
        if arguments.seeds:
            met |= error_bars(pool, arguments.shared, arguments.seeds)
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
