"""Score `series` on long campaigns: a dam through its seasons, a rock face, and the real flume and beach.

    python benchmarks/long_series.py SHARED seasons|rockface [--seeds 1 2 3]
    python benchmarks/long_series.py SHARED real
    python benchmarks/long_series.py SHARED growth [--epochs 600]

`growth` gives the time and the memory of the command line on the rock face, and the time to add one epoch.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import table
from scipy import ndimage

import splinedeform


def scored(name: str, seeds: list[int], folder: Path) -> None:
    import campaign

    for calm in (False, True):
        rows = []
        for seed in seeds:
            place = folder / f"{seed}-{calm}"
            files, loads = campaign.make(name, place, seed, calm=calm), place / "loads.csv"
            splinedeform.series(files, place / "out", loads=loads if loads.exists() else None)
            rows.append({"seed": seed} | campaign.score(place, place / "out"))
        titles = list(dict.fromkeys(key for row in rows for key in row))
        table(" | ".join(titles) + " (calm)" * calm, [[row.get(key, "") for key in titles] for row in rows])


def plain_volume(earlier: Path, later: Path) -> float:
    """Over the pixels that both grids have."""
    import changed

    (first, place), (second, other) = changed.grid(earlier), changed.grid(later)
    row, column = np.indices(first.shape) + 0.5
    column, row = ~other * (place * (column, row))
    second = ndimage.map_coordinates(second, [row - 0.5, column - 0.5], order=0, cval=np.nan)
    return float(np.nansum(second - first) * abs(place.a * place.e))


def real(data: Path) -> None:
    for kind in ("flume", "beach"):
        files = sorted((data / kind).glob("*.[lt][ai][zf]"))
        dates = [f"2020-01-{day + 1:02}" for day in range(len(files))] if kind == "flume" else None
        events, rows = (series := splinedeform.series(files, dates=dates)).course.events, []
        for k, epoch in enumerate(splinedeform.summarize(series)["epochs"][1:], 1):
            plain, scale = plain_volume(files[k - 1], files[k]), 1e3 if kind == "flume" else 1.0
            figures = plain, epoch["event_volume_m3"], epoch["event_volume_lod95_m3"]
            gross = sum(abs(each.volume) for each in events if (each.start, each.end) == (k - 1, k))
            held = abs(plain - figures[1]) <= figures[2]
            rows.append([k, epoch["events"], *(scale * each for each in (gross, *figures)), held])
        unit = "litres" if kind == "flume" else "m3"
        table(f"{kind}: step | Events | Lost and gained ({unit}) | Plain net | Events' net | lod95 | Within", rows)


def timed(*arguments: object) -> tuple[float, float]:
    """The seconds and the gigabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "splinedeform", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def growth(count: int, folder: Path) -> None:
    import campaign

    files = campaign.make("rockface", folder / "scans", 1, epochs=count + 1)
    runs = {"One pair, by compare": (1, timed("compare", files[0], files[-1], "--out", folder / "pair"))}
    for epochs in (count // 10, count):
        runs[f"{epochs} epochs"] = epochs, timed("series", *files[:epochs], "--out", folder / str(epochs))
    out = folder / str(count)
    runs["Adding one"] = 1, timed("series", out / "surfaces", files[-1], "--out", out)
    pair = runs["One pair, by compare"][1][0]
    rows = [[name, seconds, seconds / pair / epochs, memory] for name, (epochs, (seconds, memory)) in runs.items()]
    table("Run | Seconds | Pairs an epoch | Memory (GB)", rows)
    print(campaign.score(folder / "scans", out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("what", choices=("seasons", "rockface", "real", "growth"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--epochs", type=int, default=600)
    arguments = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path[:0] = [str(arguments.shared / each) for each in ("campaigns", "real")]
    with tempfile.TemporaryDirectory() as place:
        if arguments.what == "real":
            real(arguments.shared / "data" / "change")
        elif arguments.what == "growth":
            growth(arguments.epochs, Path(place))
        else:
            scored(arguments.what, arguments.seeds, Path(place))


if __name__ == "__main__":
    main()
