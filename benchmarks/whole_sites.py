"""Score `compare` on whole sites from a simulated scanner, with no option and with `--align`.

    python benchmarks/whole_sites.py SHARED [--seeds 3] [--first 1] [--sites dam bridge]

SHARED holds `sites`: the scanner, its scorer and M3C2's figures. Each site is scanned with its stations numbered and
with nothing moved. Those with a local change are also scanned with the stations merged, and those that move as a whole
with a flawed scanner. The gantry is made of steel tubes. The exit status is 1 if a target is missed.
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
from accuracy import table, verdict

import splinedeform
from splinedeform.core.io.las import write_las

KINDS = dict.fromkeys(("yard", "underpass", "pier", "cliff"), ("numbered", "merged", "still"))
KINDS |= dict.fromkeys(("dam", "bridge"), ("numbered", "flawed", "still", "still and flawed"))
KINDS |= {"gantry": ("numbered", "still")}
COLUMNS = "mae_mm", "median_lod95_mm", "coverage", "coverage_moved", "false_alarms", "detected"
COLUMNS += "answered", "worst_part", "ghosts"
#: For the structures that move as a whole, the largest mean error with an alignment, over that of M3C2.
WHOLE = {"dam": 1.0, "bridge": 0.6}


def score_site(shared: Path, name: str, kind: str, seed: int) -> dict[bool, dict]:
    """The figures without and with an alignment."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "sites"))
    import survey

    figures = {}
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        site = (survey.SITES | survey.STRUCTURES)[name]()
        survey.make(site, folder, seed, **{each: each in kind for each in ("still", "merged", "flawed")})
        for align in (False, True):
            result = splinedeform.compare(folder / "epoch1.laz", folder / "epoch2.laz", align=align)
            write_las(result.points, folder / "deformation.laz")
            figures[align] = survey.score(folder, folder / "deformation.laz") | {"moved": result.verdict == "moved"}
    return figures


def targets(mean: dict, name: str, kind: str, align: bool, peer: dict) -> dict[str, bool]:
    met = {
        "answered": mean["answered"] >= 0.9 and mean["worst_part"] >= 0.75,
        "ghosts": mean["ghosts"] <= 0.001,
        "false alarms": mean["false_alarms"] <= 0.07,
        "coverage": mean["coverage"] >= 0.9,
        "lod95": mean["median_lod95_mm"] <= 8,
        "verdict": mean["moved"] == ("still" not in kind),
    }
    if name in WHOLE and "still" not in kind:
        met |= {"coverage where it moved": mean["coverage_moved"] >= 0.85, "detected": mean["detected"] >= 0.6}
    if align and kind == "numbered":
        met |= {"error": mean["mae_mm"] <= WHOLE.get(name, 0.6) * peer["mae_mm"], "detected": mean["detected"] >= 0.9}
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--sites", nargs="+", choices=KINDS, default=list(KINDS))
    arguments = parser.parse_args()
    peers, met = json.loads((arguments.shared / "sites" / "peers.json").read_text()), {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {
            case: [
                pool.submit(score_site, arguments.shared, *case, arguments.first + seed)
                for seed in range(arguments.seeds)
            ]
            for case in [(name, kind) for name in arguments.sites for kind in KINDS[name]]
        }
    for align in (False, True):
        rows = []
        for (name, kind), runs in jobs.items():
            values = {key: [run.result()[align][key] for run in runs] for key in (*COLUMNS, "moved")}
            mean = {key: "" if None in each else float(np.mean(each)) for key, each in values.items()}
            rows.append([f"{name}, {kind}", *mean.values()])
            label = f"{name}, {kind}{', aligned' * align}"
            met |= {
                f"{label}: {key}": good for key, good in targets(mean, name, kind, align, peers[name]["m3c2"]).items()
            }
        table(f"{'--align' if align else 'No option'} | {' | '.join(COLUMNS)} | moved", rows)
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
