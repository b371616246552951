"""Measure how the time and the memory of `splinedeform series` grow with the epochs of the rock face (POSIX only).

python benchmarks/growth.py [--epochs 600]
"""

from __future__ import annotations

import os
import subprocess
import sys
import time

from common import parser_for, scratch, table
from simulators.campaigns import rock_face


def timed(*arguments: object) -> tuple[float, float]:
    """The seconds and the gigabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "splinedeform", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, default=600)
    most = parser.parse_args().epochs
    with scratch() as folder:
        files, out = rock_face(folder, 1, most + 1).files, folder / str(most)
        runs = [("One pair, by `compare`", 1, *timed("compare", files[0], files[-1], "--out", folder / "pair"))]
        for epochs in (max(most // 10, 3), most):
            runs.append((f"{epochs} epochs", epochs, *timed("series", *files[:epochs], "--out", folder / str(epochs))))
        runs.append(("Adding one to those", 1, *timed("series", out / "surfaces", files[-1], "--out", out)))
    table(
        "Run | Seconds | Pairs an epoch | Memory (GB)",
        [[name, f"{took:,.0f}", f"{took / runs[0][2] / n:.2g}", f"{memory:.2f}"] for name, n, took, memory in runs],
    )


if __name__ == "__main__":
    main()
