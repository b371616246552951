"""Score `--align` on scans that were never registered.

    python benchmarks/poses.py SHARED [--parts random sites room speed] [--first 1000] [--count 100] [--seeds 2]

`random` takes the random sites of the tests, `sites` the whole sites of SHARED/sites, and `room` the real stations of
SHARED/data/pairs. `speed` times the yard with its later scan registered and loose, at one and at ten million points.
The exit status is 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import laspy
import numpy as np
from accuracy import table, verdict

import splinedeform
from splinedeform.core.base.poses import posed
from splinedeform.core.io.las import write_las
from splinedeform.core.sites.facets import one_in_each_cube

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import simulated
import unregistered

SITES = "yard", "cliff", "pier", "dam", "bridge"
#: A pose is wrong if it puts any point further from its place than this share of the site's diagonal.
WRONG = 0.005


def alignment_of(site: unregistered.Loose, align: bool = True) -> np.ndarray | str | None:
    """The matrix; or without an alignment the verdict; or None for a refusal."""
    with tempfile.TemporaryDirectory() as folder:
        scans = enumerate((site.earlier, site.later))
        files = [simulated.write_las(Path(folder) / f"{k}.las", each, None) for k, each in scans]
        try:
            result = splinedeform.compare(*files, align=align)
        except splinedeform.SplineDeformError:
            return None
    return result.alignment if align else result.verdict


def random_site(number: int) -> tuple[str, str, str]:
    """Without an alignment, the later scan is put in the middle of the earlier, at its level."""
    site = unregistered.draw(number)
    pose = alignment_of(site)
    later = site.later - np.median(site.later, axis=0) + np.median(site.earlier, axis=0)
    plain = alignment_of(unregistered.Loose(site.name, site.earlier, later, site.pose), align=False) or "refused"
    return site.name, "refused" if pose is None else "right" if site.error(pose) < WRONG else "wrong", plain


def random(pool: ProcessPoolExecutor, arguments: argparse.Namespace) -> dict[str, bool]:
    runs = list(pool.map(random_site, range(arguments.first, arguments.first + arguments.count)))
    print(*(each for each in runs if each[1] == "wrong" or each[2] in ("moved", "none")), sep="\n")
    counts, rows = Counter((name.split()[1], outcome) for name, outcome, _ in runs), []
    for kind in (each.__name__ for each in (*unregistered.DISTINCT, *unregistered.AMBIGUOUS)):
        plain = sum(name.endswith(kind) and outcome == "refused" for name, _, outcome in runs)
        rows.append([kind, *(counts[kind, each] for each in ("right", "refused", "wrong")), plain])
    table("Site | Right | Refused | Wrong | Refused without --align", rows)
    return {
        "no wrong pose": all(each[1] != "wrong" for each in runs),
        "no verdict without --align": all(each[2] not in ("moved", "none") for each in runs),
    }


def made(shared: Path, name: str, folder: Path, seed: int, **options: float) -> list[Path]:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "sites"))
    import survey

    survey.make((survey.SITES | survey.STRUCTURES)[name](), folder, seed, **options)
    return [folder / f"epoch{k}.laz" for k in (1, 2)]


def whole_site(shared: Path, name: str, seed: int, loose: bool) -> dict:
    with tempfile.TemporaryDirectory() as place:
        result = splinedeform.compare(*made(shared, name, Path(place), seed, loose=loose), align=True)
        write_las(result.points, Path(place) / "deformation.laz")
        return sys.modules["survey"].score(Path(place), Path(place) / "deformation.laz")


def sites(pool: ProcessPoolExecutor, arguments: argparse.Namespace) -> dict[str, bool]:
    seeds, rows, met = range(arguments.first, arguments.first + arguments.seeds), [], {}
    cases = [(name, loose) for name in SITES for loose in (True, False)]
    jobs = {
        (name, loose): [pool.submit(whole_site, arguments.shared, name, k, loose) for k in seeds]
        for name, loose in cases
    }
    for name in SITES:
        loose, registered = (
            {
                key: float(np.mean([job.result()[key] for job in jobs[name, each]]))
                for key in ("answered", "mae_mm", "coverage")
            }
            for each in (True, False)
        )
        rows.append([name, loose["answered"], loose["mae_mm"], registered["mae_mm"], loose["coverage"]])
        met[name] = loose["answered"] >= 0.9 and loose["mae_mm"] <= 1.1 * registered["mae_mm"]
    table("Site | Answered | Mean error, loose (mm) | Mean error, registered (mm) | Coverage, loose", rows)
    return met


def room_error(shared: Path, kind: str, seed: int) -> float:
    """The root mean square distance of the later points from their place, or NaN for a refusal."""
    rng = np.random.default_rng(seed)
    earlier, later = (laspy.read(shared / "data" / "pairs" / f"room-station-{each}.laz").xyz for each in "ab")
    if kind == "thinned to 7 cm":
        earlier, later = (each[one_in_each_cube(each, 0.07)[0]] for each in (earlier, later))
    if kind == "half shared":
        way = np.array([np.cos(turn := rng.uniform(0, 7)), np.sin(turn), 0])
        start, end = np.quantile(earlier[one_in_each_cube(earlier, 0.1)[0]] @ way, [1 / 3, 2 / 3])
        earlier, later = earlier[earlier @ way < end], later[later @ way > start]
    site = unregistered.Loose(kind, earlier, *unregistered.loosened(rng, later))
    pose = alignment_of(site)
    return np.nan if pose is None else float(np.sqrt(np.mean(np.sum((posed(site.later, pose) - later) ** 2, axis=1))))


def room(pool: ProcessPoolExecutor, arguments: argparse.Namespace) -> dict[str, bool]:
    counts, rows = {"whole": 4, "thinned to 7 cm": 4, "half shared": 16}, []
    for kind, count in counts.items():
        seeds = range(arguments.first, arguments.first + count)
        errors = np.array(list(pool.map(room_error, [arguments.shared] * count, [kind] * count, seeds)))
        counted = count, int(np.isnan(errors).sum()), int(np.sum(errors <= 0.05))
        rows.append([kind, *counted, float(np.nanmedian(errors)), float(np.nanmax(errors))])
    table("Room | Poses | Refused | Within 5 cm | Median error (m) | Largest error (m)", rows)
    return {f"room, {row[0]}": row[3] == row[1] for row in rows}


def speed(_: ProcessPoolExecutor, arguments: argparse.Namespace) -> dict[str, bool]:
    rows = []
    for finer in (1, 3.25):
        seconds = []
        for loose in (False, True):
            with tempfile.TemporaryDirectory() as place:
                files = made(arguments.shared, "yard", Path(place), arguments.first, finer=finer, loose=loose)
                start = time.perf_counter()
                points = splinedeform.compare(*files, Path(place) / "out", align=True).earlier.points
                seconds.append(time.perf_counter() - start)
        rows.append([f"{points:,}", *seconds, seconds[1] / seconds[0]])
    table("Points | Registered (s) | Loose (s) | Ratio", rows)
    return {f"speed at {row[0]} points": row[3] <= 1.5 for row in rows}


def main() -> int:
    parts = {each.__name__: each for each in (random, sites, room, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=2)
    arguments, met = parser.parse_args(), {}
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name in arguments.parts:
            met |= parts[name](pool, arguments)
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
