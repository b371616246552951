"""Score `compare` on whole sites from a simulated scanner, with no option and with `--align`.

    python benchmarks/whole_sites.py SHARED [--seeds 3]

SHARED holds `sites`: the scanner, its scorer and M3C2's figures. Each site is scanned with its stations numbered,
with them merged, and with nothing moved. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from accuracy import table, verdict

import splinedeform
from splinedeform.core.io.las import write_las

SITES, KINDS = ("yard", "underpass", "pier", "cliff"), ("numbered", "merged", "still")
COLUMNS = "mae_mm", "median_lod95_mm", "coverage", "false_alarms", "detected", "answered", "worst_part", "ghosts"


def score_site(shared: Path, name: str, kind: str, seed: int) -> dict[bool, dict]:
    """The figures without and with an alignment."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "sites"))
    import survey

    figures = {}
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        survey.make(survey.SITES[name](), folder, seed, still=kind == "still", merged=kind == "merged")
        plain = splinedeform.compare(folder / "epoch1.laz", folder / "epoch2.laz")
        for align in (False, True):
            result = splinedeform.difference(plain.earlier, plain.later, align=True) if align else plain
            write_las(result.points, folder / "deformation.laz")
            figures[align] = survey.score(folder, folder / "deformation.laz") | {"moved": result.verdict == "moved"}
    return figures


def targets(mean: dict, kind: str, align: bool, peer: dict) -> dict[str, bool]:
    met = {
        "answered": mean["answered"] >= 0.9 and mean["worst_part"] >= 0.75,
        "ghosts": mean["ghosts"] <= 0.001,
        "false alarms": mean["false_alarms"] <= 0.07,
        "coverage": mean["coverage"] >= 0.9,
        "lod95": mean["median_lod95_mm"] <= 8,
        "verdict": mean["moved"] == (kind != "still"),
    }
    if align and kind == "numbered":
        met |= {"error": mean["mae_mm"] <= 0.6 * peer["mae_mm"], "detected": mean["detected"] >= 0.9}
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    peers, met = json.loads((arguments.shared / "sites" / "peers.json").read_text()), {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {
            case: [pool.submit(score_site, arguments.shared, *case, seed + 1) for seed in range(arguments.seeds)]
            for case in product(SITES, KINDS)
        }
    for align in (False, True):
        rows = []
        for (name, kind), runs in jobs.items():
            values = {key: [run.result()[align][key] for run in runs] for key in (*COLUMNS, "moved")}
            mean = {key: "" if None in each else float(np.mean(each)) for key, each in values.items()}
            rows.append([f"{name}, {kind}", *mean.values()])
            label = f"{name}, {kind}{', aligned' * align}"
            met |= {f"{label}: {key}": good for key, good in targets(mean, kind, align, peers[name]["m3c2"]).items()}
        table(f"{'--align' if align else 'No option'} | {' | '.join(COLUMNS)} | moved", rows)
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
