"""Score `compare` on single surfaces with a known deformation, beside M3C2 at its best radius.

    python benchmarks/accuracy.py [--cases floor wall "dense dam"]

The scenes are registered perfectly, so the registration error is given as 0, as it is to M3C2. No other option is
given but the viewpoint. The dense dam has ten million points a scan.
"""

from __future__ import annotations

import sys

import numpy as np
from common import beside, parser_for, run_all, scratch, table, verdict
from scipy.stats import gmean
from scorers.maps import Figures, mapped, score_pair
from scorers.peers import stored
from simulators.pairs import Pair, scanned
from simulators.scenes import HARD, ROUGH, SCENES, SMOOTH

import splinedeform

#: The wall's displaced block: its middle along and up the wall, and its movement.
BLOCK = 9.2, 5.8, 0.01
DENSE = "dense dam"


def compared(pair: Pair) -> tuple[splinedeform.Comparison, Figures]:
    options = {"direction": "vertical"} if pair.vertical else {"viewpoint": pair.viewpoint}
    result = splinedeform.compare(*pair.files, registration_error=0, **options)
    return result, score_pair(pair, result) | {"moved": result.moved, "zones": len(result.zones)}


def score_scene(name: str, points: int | None = None, seed: int = 1, still: bool = False) -> Figures:
    scene = SCENES[name]()
    with scratch() as folder:
        result, figures = compared(scanned(scene.still() if still else scene, folder, points or scene.points, seed))
    if name == "wall":
        (xyz, value, _), middle = mapped(result), scene.place(np.array([BLOCK[0]]), np.array([BLOCK[1]]), np.zeros(1))
        figures["block"] = float(np.median(value[np.linalg.norm(xyz - middle, axis=1) < 0.15]))
    return figures


def print_beside_m3c2(ours: dict[str, Figures], peers: dict[str, dict[str, Figures]]) -> dict[str, float]:
    """Print the table of accuracy, and return the ratios of the RMSE."""
    ratios = {name: each["rmse_mm"] / peers[name]["m3c2"]["rmse_mm"] for name, each in ours.items()}
    columns = "rmse_mm", "coverage", "false_alarms", "detected"
    rows = [
        [name, ratios[name], *(beside(each[key], peers[name]["m3c2"][key]) for key in columns)]
        for name, each in ours.items()
    ]
    table("Case | RMSE ratio | RMSE (mm) | Coverage | False alarms | Detected", rows)
    print(f"\nAt least {min(each['answered'] for each in ours.values()):.2f} of every case is answered.")
    return ratios


def main() -> int:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--cases", nargs="+", choices=[*SCENES, DENSE], default=[*SCENES, DENSE])
    arguments = parser.parse_args()
    cases = {name: [("dam", 10_000_000) if name == DENSE else (name,)] for name in arguments.cases}
    ours = {name: runs[0] for name, runs in run_all(score_scene, cases, arguments.workers).items()}
    dense, met = ours.pop(DENSE, None), {}
    ratios = print_beside_m3c2(ours, stored()["scenes"]) if ours else {}
    for group, most in ((SMOOTH, 0.2), (ROUGH, 0.75)):
        if group.keys() <= ratios.keys():
            mean, names = gmean([ratios[name] for name in group]), ", ".join(group)
            print(f"The geometric mean of the ratios is {mean:.2f} for {names}.")
            met[f"mean RMSE ratio of {names}"] = mean <= most
    for name, each in ours.items():
        met[f"{name}: RMSE ratio"] = ratios[name] <= 1
        met[f"{name}: answered"] = name in HARD or each["answered"] >= 0.97
        met[f"{name}: detected"] = name not in SMOOTH or each["detected"] >= 0.85
    if "wall" in ours:
        print(f"The wall's block of 10 mm is mapped as {1e3 * ours['wall']['block']:.2f} mm.")
        met["the wall's block"] = abs(ours["wall"]["block"] / BLOCK[2] - 1) <= 0.2
    if dense:
        print(
            "The dense dam has an RMSE of {rmse_mm:.2f} mm and a coverage of {coverage:.2f}. Zones: {zones}.".format(
                **dense
            )
        )
        met[DENSE] = dense["rmse_mm"] <= 0.2 and dense["zones"] == 1
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
