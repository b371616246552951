"""Score `compare` on whole sites from a simulated scanner, with no option and with `--align`.

    python benchmarks/whole_sites.py [--seeds 14] [--sites dam bridge] [--kinds merged] [--every-case]

Each site is scanned with its stations numbered, and with nothing moved. Those with a local change are also scanned
with the stations merged, and those that move as a whole with a flawed scanner. Figures are means over the seeds.
"""

from __future__ import annotations

import sys

import numpy as np
from common import beside, cell, count, mean_of, parser_for, run_all, scratch, span, table, verdict
from scorers.maps import Figures, score_survey
from scorers.peers import stored
from simulators.sites import LOCAL
from simulators.surveys import survey

import splinedeform

KINDS = "numbered", "merged", "flawed", "still", "still and flawed"
CASES = dict.fromkeys(LOCAL, ("numbered", "merged", "still"))
CASES |= dict.fromkeys(("dam", "bridge"), ("numbered", "flawed", "still", "still and flawed"))
CASES |= {"gantry": ("numbered", "still")}
#: For the structures that move as a whole, the largest mean error with an alignment, over that of M3C2.
WHOLE = {"dam": 1.0, "bridge": 0.6}
#: Each figure's title, and how the worst of several is taken.
COLUMNS = {
    "mae_mm": ("Mean error (mm)", np.max),
    "median_lod95_mm": ("Median lod95 (mm)", np.max),
    "coverage": ("Coverage", np.min),
    "coverage_moved": ("Where it moved", np.min),
    "false_alarms": ("False alarms", np.max),
    "detected": ("Detected", np.min),
}
#: The figures of each site and kind of scan: with no option, and with an alignment.
Results = dict[tuple[str, str], list[Figures]]


def score_site(name: str, kind: str, seed: int) -> list[Figures]:
    with scratch() as folder:
        scans = survey(name, folder, seed, **{each: each in kind for each in ("still", "merged", "flawed")})
        results = (splinedeform.compare(*scans.files, align=align) for align in (False, True))
        return [score_survey(scans, each) | {"moved": each.verdict == "moved"} for each in results]


def print_beside_m3c2(results: Results, peers: dict) -> None:
    rows = []
    for (name, kind), ours in results.items():
        both = list(zip(ours, (peers[name]["m3c2_as_delivered"], peers[name]["m3c2"])))
        if kind == "numbered":
            keys = "mae_mm", "false_alarms", "detected"
            rows.append(
                [
                    name,
                    *(beside(mine[key], theirs[key], 2 + (key != "mae_mm")) for key in keys for mine, theirs in both),
                ]
            )
    if rows:
        table("Site | Mean error (mm) | Aligned | False alarms | Aligned | Detected | Aligned", rows)


def print_worst(title: str, groups: dict[str, list[list[Figures]]]) -> None:
    """Each group has a row with the worst figures of its cases, as "with no option/aligned"."""
    rows = []
    for label, cases in groups.items():
        ways, row = list(zip(*cases)), [label]
        for key, (_, worst) in COLUMNS.items():
            digits = 2 if key.endswith("mm") else 3
            row.append("/".join(cell(worst([each[key] for each in way]), digits) for way in ways).strip("/"))
        rows.append(row)
    table(" | ".join([title, *(name for name, _ in COLUMNS.values())]), rows)


def print_remarks(results: Results) -> None:
    runs = {label(*case, align): each[align] for case, each in results.items() for align in (False, True)}
    wrong = [name for name, each in runs.items() if each["moved"] == ("still" in name) or 0 < each["moved"] < 1]
    print(f"\nWrong verdicts: {count(name in wrong for name in runs)}.", "; ".join(wrong))
    print(f"At least {min(each['worst_part'] for each in runs.values()):.2f} of every surface is answered.")
    ghosts = [f"{name}: {each['ghosts']:.3f}" for name, each in runs.items() if round(each["ghosts"], 3) > 0.001]
    print(f"Over 0.001 of the cells show an object as change in: {'; '.join(ghosts) or 'none'}.")


def label(name: str, kind: str, align: bool = False) -> str:
    return f"{name}, {kind}{', aligned' * align}"


def targets(mean: Figures, name: str, kind: str, align: bool, peer: Figures) -> dict[str, bool]:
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
    return {f"{label(name, kind, align)}: {key}": good for key, good in met.items()}


def main() -> int:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[14])
    parser.add_argument("--sites", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--every-case", action="store_true", help="print a row for each site and kind too")
    arguments = parser.parse_args()
    chosen = [(name, kind) for name in arguments.sites for kind in CASES[name] if kind in arguments.kinds]
    if not chosen:
        parser.error("none of these sites is scanned in these ways")
    runs = run_all(
        score_site, {case: [(*case, seed) for seed in arguments.seeds] for case in chosen}, arguments.workers
    )
    results = {case: [mean_of(way) for way in zip(*each)] for case, each in runs.items()}
    peers, met = stored()["sites"], {}
    print_beside_m3c2(results, peers)
    by_kind = {kind: [each for case, each in results.items() if case[1] == kind] for kind in KINDS}
    print_worst("Scans", {kind: cases for kind, cases in by_kind.items() if cases})
    print_remarks(results)
    for case, each in runs.items() if len(arguments.seeds) > 1 else ():
        print(
            f"Between seeds, the aligned error of the {label(*case)} is {span((x[1]['mae_mm'] for x in each), 2)} mm."
        )
    if arguments.every_case:
        print_worst("Case", {label(*case): [each] for case, each in results.items()})
    for (name, kind), each in results.items():
        for align in (False, True):
            met |= targets(each[align], name, kind, align, peers[name]["m3c2"])
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
