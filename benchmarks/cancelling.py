"""Measure where `compare` spends its time, and how long it can take to answer a request to cancel.

    python benchmarks/cancelling.py EARLIER LATER [--runs 3]

A first run notes when each stage starts, and the longest time between two chances to cancel. Each further run is
cancelled at another moment, and is timed from then until it has returned.
"""

import argparse
import tempfile
import time

import numpy as np
from common import table

import splinedeform

#: The step with which each stage starts.
STAGES = {
    "Reading": "Starting",
    "Finding the sheets": "Finding the sheets",
    "Fitting both epochs": "Finding each point's sheet",
    "Estimating the change": "Differencing the cells",
    "Writing": "Writing the results",
}


def run(earlier: str, later: str, cancel_after: float) -> tuple[np.ndarray, list[str]]:
    """The seconds at which the callback was called, with those of the start and the end; and the step at each."""
    times, steps = [time.perf_counter()], ["Starting"]

    def progress(_: float, step: str) -> None:
        times.append(time.perf_counter())
        steps.append(step)
        if times[-1] - times[0] > cancel_after:
            raise splinedeform.Cancelled

    with tempfile.TemporaryDirectory() as folder:
        try:
            splinedeform.compare(earlier, later, folder, progress=progress)
        except splinedeform.Cancelled:
            steps.append("Cancelled")
        return np.array([*times, time.perf_counter()]) - times[0], steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier")
    parser.add_argument("later")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    times, steps = run(arguments.earlier, arguments.later, np.inf)
    gaps, starts = np.diff(times), [times[steps.index(each)] for each in STAGES.values()]
    table(" | ".join(STAGES), [[f"{100 * each / times[-1]:.0f} %" for each in np.diff([*starts, times[-1]])]])
    print(f"Of {times[-1]:.0f} s, the longest without a chance is {gaps.max():.1f} s, after: {steps[gaps.argmax()]}")
    for moment in times[-1] * (np.arange(arguments.runs) + 0.7) / arguments.runs:
        times, steps = run(arguments.earlier, arguments.later, moment)
        print(f"Cancelled at {moment:.0f} s ({steps[-2]}), it returned {times[-1] - moment:.1f} s later.")


if __name__ == "__main__":
    main()
