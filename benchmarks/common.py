"""What the scripts share: their options, their workers, and the form of their tables."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path

import numpy as np

#: The exit status of a script that made all of its figures, of which some miss a target.
MISSED = 3


def parser_for(usage: str, *, data: bool = False, workers: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    if data:
        parser.add_argument("data", type=existing_folder, help="the real scans, laid out as docs/benchmarks.md says")
    if workers:
        parser.add_argument("--workers", type=int, default=os.cpu_count(), help="processes; by default one a core")
    return parser


def existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def run_all(function: Callable, cases: dict[object, list[tuple]], workers: int) -> dict[object, list]:
    """Each case has the arguments of several runs, and gets their results."""
    if workers == 1:
        return {name: [function(*each) for each in runs] for name, runs in cases.items()}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        jobs = {name: [pool.submit(function, *each) for each in runs] for name, runs in cases.items()}
        return {name: [job.result() for job in runs] for name, runs in jobs.items()}


def mean_of(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}


def cell(value: object, digits: int = 3) -> str:
    """NaN is a figure that does not apply, and is left blank."""
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    if isinstance(value, (float, np.floating)):
        return "" if np.isnan(value) else f"{value:,.{digits}f}"
    return str(value)


def beside(ours: float, theirs: float, digits: int = 3) -> str:
    """A figure, with the peer's in brackets."""
    return "" if np.isnan(ours) else f"{cell(ours, digits)} ({cell(theirs, digits)})"


def span(values: Iterable[float], digits: int) -> str:
    """From the least to the greatest."""
    return " to ".join(dict.fromkeys(cell(float(each), digits) for each in np.quantile(list(values), [0, 1])))


def count(flags: Iterable[object]) -> str:
    """How many are true, of how many."""
    flags = [bool(each) for each in flags]
    return f"{sum(flags)} of {len(flags)}"


def table(header: str, rows: Iterable[Sequence[object]]) -> None:
    """Print a table in Markdown. The titles in `header` are parted by bars."""
    print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        print("|", " | ".join(map(cell, row)), "|", flush=True)


def verdict(met: dict[str, bool]) -> int:
    """Print the targets that are missed, and return the exit status."""
    missed = [name for name, good in met.items() if not good]
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery target is met.")
    return MISSED if missed else 0
