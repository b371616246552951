"""The random jobs and sites of the tests, of which the benchmarks run many more."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import jobs
import simulated
import unregistered

__all__ = ["jobs", "simulated", "unregistered"]
