"""Hold random small jobs with a known truth to the promises of the tests, and to two more.

    python benchmarks/trials.py FIRST LAST

A trial's number fixes its site, its movement, its scans and its options. Beyond what `random_jobs.py` draws, there are
tanks and spans, heaps whose volume must be right, and lost surface that must be listed as missing.
"""

from __future__ import annotations

import sys
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import parser_for, scratch
from from_tests import jobs, simulated
from random_jobs import tally
from simulators.trials import Trial, draw

import splinedeform


def broken_promises(trial: Trial, folder: Path) -> list[str]:
    files = [
        simulated.write_las(folder / f"{k}.las", trial.origin + xyz, None, "1.2", 0, offsets=trial.origin)
        for k, xyz in enumerate(trial.scans)
    ]
    result = getattr(splinedeform, trial.verb)(*files, align=trial.align, alarm=trial.alarm)
    summary = splinedeform.summarize(result)
    if trial.change == "lost":
        return [] if summary["missing"] else ["loss unreported"]
    if trial.verb == "compare" and summary["open_side_guessed"]:
        agreement = result.points.attributes["deformation"] @ trial.truth_at(result.points.xyz)
        trial = replace(trial, truth=np.copysign(1, agreement) * trial.truth)
    broken = jobs.broken_by(trial, result, summary)
    if "heap" in trial.change and trial.verb == "compare":
        allowed = min(summary["net_volume_lod95_m3"], 0.2 * abs(trial.volume)) + 0.02 * abs(trial.volume)
        broken += ["wrong volume"] * bool(abs(summary["net_volume_m3"] - trial.volume) > allowed)
    return broken


def outcome(number: int) -> tuple[str, list[str]]:
    trial = draw(number)
    with scratch() as folder:
        try:
            return trial.name, broken_promises(trial, folder)
        except splinedeform.SplineDeformError:
            return trial.name, ["refused"]
        except Exception:
            traceback.print_exc(-2)
            return trial.name, ["crash"]


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    arguments = parser.parse_args()
    return tally(map(outcome, range(arguments.first, arguments.last + 1)))


if __name__ == "__main__":
    sys.exit(main())
