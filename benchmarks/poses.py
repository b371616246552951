"""Score `--align` on scans that were never registered.

    python benchmarks/poses.py [--parts sites random speed] [--first 5000] [--count 100] [--seeds 2] [--sites yard]

`sites` takes whole sites from the simulated scanner, and `random` the random sites of the tests. `speed` times the yard
with its later scan registered and loose, at one and at ten million points.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from common import mean_of, parser_for, run_all, scratch, span, table, verdict
from from_tests import simulated, unregistered
from scorers.maps import Figures, score_survey
from simulators.surveys import SITES, survey

import splinedeform

#: A pose is wrong if it puts any point further from its place than this share of the site's diagonal.
WRONG = 0.005


def compared(site: unregistered.Loose, align: bool = True) -> splinedeform.Comparison | None:
    """None for a refusal."""
    with scratch() as folder:
        files = [
            simulated.write_las(folder / f"{k}.las", xyz, None) for k, xyz in enumerate((site.earlier, site.later))
        ]
        try:
            return splinedeform.compare(*files, align=align)
        except splinedeform.SplineDeformError:
            return None


def random_site(number: int) -> tuple[str, str, str]:
    """The site's kind, the outcome of the alignment, and the verdict without one.

    For that, the later scan is put in the middle of the earlier, at its level.
    """
    site = unregistered.draw(number)
    centred = replace(site, later=site.later - np.median(site.later, axis=0) + np.median(site.earlier, axis=0))
    aligned, plain = compared(site), compared(centred, align=False)
    outcome = "refused" if aligned is None else "right" if site.error(aligned.alignment) < WRONG else "wrong"
    return site.name.split()[1], outcome, "refused" if plain is None else plain.verdict


def random(arguments: argparse.Namespace) -> dict[str, bool]:
    cases = {number: [(number,)] for number in range(arguments.first, arguments.first + arguments.count)}
    runs = {number: each[0] for number, each in run_all(random_site, cases, arguments.workers).items()}
    counts, ambiguous = Counter(each[1] for each in runs.values()), [each.__name__ for each in unregistered.AMBIGUOUS]
    rightly = sum(kind in ambiguous and outcome == "refused" for kind, outcome, _ in runs.values())
    print(f"\nOf {len(runs)} random sites, {counts['right']} are placed right,", end=" ")
    print(f"{counts['refused']} are refused and {counts['wrong']} are wrong.")
    print(f"Of those refused, {rightly} have no single pose.")
    print(f"Without `--align`, {sum(each[2] == 'refused' for each in runs.values())} are refused.")
    for number, (kind, outcome, plain) in runs.items():
        if outcome == "wrong" or plain != "refused":
            print(f"{number}, {kind}: {outcome}, and {plain} without --align")
    return {
        "no wrong pose": all(each[1] != "wrong" for each in runs.values()),
        "no verdict without --align": all(each[2] not in ("moved", "none") for each in runs.values()),
    }


def whole_site(name: str, seed: int, loose: bool) -> Figures:
    with scratch() as folder:
        scans = survey(name, folder, seed, loose=loose)
        return score_survey(scans, splinedeform.compare(*scans.files, align=True))


def sites(arguments: argparse.Namespace) -> dict[str, bool]:
    seeds, rows, met = range(arguments.first, arguments.first + arguments.seeds), [], {}
    cases = {(name, loose): [(name, k, loose) for k in seeds] for name in arguments.sites for loose in (True, False)}
    runs = run_all(whole_site, cases, arguments.workers)
    for name in arguments.sites:
        loose, registered = mean_of(runs[name, True]), mean_of(runs[name, False])
        rows.append([name, loose["mae_mm"], registered["mae_mm"], loose["coverage"]])
        met[name] = loose["answered"] >= 0.9 and loose["mae_mm"] <= 1.1 * registered["mae_mm"]
    table("Site | Mean error (mm) | If registered | Coverage", rows)
    ratios, coverage = span((row[1] / row[2] for row in rows), 2), min(row[3] for row in rows)
    print(f"\nThe mean error is {ratios} times that of registered scans, and the coverage is at least {coverage:.3f}.")
    print(f"At least {min(run['answered'] for each in runs.values() for run in each):.2f} of every site is answered.")
    return met


def speed(arguments: argparse.Namespace) -> dict[str, bool]:
    met = {}
    for finer in (1, 3.25):
        seconds = []
        for loose in (False, True):
            with scratch() as folder:
                files = survey("yard", folder, arguments.first, finer=finer, loose=loose).files
                start = time.perf_counter()
                points = splinedeform.compare(*files, folder / "out", align=True).earlier.points
                seconds.append(time.perf_counter() - start)
        print(f"A loose yard of {points:,} points takes {seconds[1] / seconds[0]:.2f} times as long.", flush=True)
        met[f"speed at {points:,} points"] = seconds[1] <= 1.5 * seconds[0]
    return met


def main() -> int:
    parts = {each.__name__: each for each in (sites, random, speed)}
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--first", type=int, default=5000, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="of the random sites")
    parser.add_argument("--seeds", type=int, default=2, help="how many, for each whole site")
    parser.add_argument("--sites", nargs="+", choices=SITES, default=["yard", "cliff", "pier", "dam", "bridge"])
    arguments, met = parser.parse_args(), {}
    for name in arguments.parts:
        met |= parts[name](arguments)
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
