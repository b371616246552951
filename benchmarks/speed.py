"""Time `splinedeform compare` end to end on the dam and the underpass, beside py4dgeo's M3C2 and bare decoding.

    python benchmarks/speed.py WORK [--millions 1 10 100] [--no-underpass] [--peer PYTHON] [--since COMMIT]

The scans are kept in the folder WORK for the next run. PYTHON is an interpreter with py4dgeo and laspy; by default
this one. The demo is timed beside that of an earlier COMMIT. Every program runs in its own process (POSIX only).
"""

import argparse
import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from simulators import scenes
from simulators.clouds import EPSG, ORIGIN
from simulators.fields import random_field
from simulators.surveys import survey

import splinedeform
from splinedeform.core.base.geodata import Points
from splinedeform.core.io.labels import reference_from_text
from splinedeform.core.io.las import write_las_chunks

#: M3C2's radius in metres and the number of its core points. On the dam, a cylinder holds about 230 points of an
#: epoch. On the underpass, the radius is the smallest of those that the simulator offers M3C2.
PEER = {"dam, 1 million": (0.5, 250_000), "dam, 10 million": (0.16, 1_000_000), "underpass": (0.06, 1_000_000)}
#: A small process does the launching, since a child's peak memory starts from its parent's.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
DECODE = """
import sys, laspy
for path in sys.argv[1:]:
    with laspy.open(path) as file:
        for points in file.chunk_iterator(1_000_000):
            points.x.scaled_array(), points.y.scaled_array(), points.z.scaled_array()
"""
M3C2 = """
import sys, laspy, py4dgeo
radius, count = float(sys.argv[3]), int(sys.argv[4])
clouds = [laspy.read(path).xyz for path in sys.argv[1:3]]
origin = clouds[0].mean(axis=0)
epochs = [py4dgeo.Epoch(each - origin) for each in clouds]
del clouds
core = epochs[0].cloud[:: len(epochs[0].cloud) // count][:count].copy()
py4dgeo.M3C2(epochs=epochs, corepoints=core, normal_radii=[radius], cyl_radius=radius, max_distance=radius).run()
"""


def dam_scans(work: Path, millions: int) -> list[Path]:
    """Written a million points at a time, under one field of correlated noise for each epoch."""
    dam, paths = scenes.dam(), [work / f"dam-{millions}-{epoch}.laz" for epoch in (0, 1)]
    reference = reference_from_text(f"EPSG:{EPSG}", "dam")
    for epoch, path in enumerate(paths):
        if not path.exists():
            noise = random_field(dam.size, dam.correlation_length, np.random.default_rng(epoch))
            scene = replace(
                dam, correlated=0, relief=lambda s, t, noise=noise: dam.relief(s, t) + dam.correlated * noise(s, t)
            )
            pieces = (Points(scene.scan(epoch, 1_000_000, seed), {}, reference) for seed in range(millions))
            write_las_chunks(pieces, ORIGIN, 200, work / "draft.laz")
            (work / "draft.laz").rename(path)
    return paths


def underpass_scans(work: Path) -> list[Path]:
    """A whole site from four stations, with about eleven million points an epoch."""
    folder = work / "underpass"
    if not folder.exists():
        (work / "draft").mkdir(exist_ok=True)
        survey("underpass", work / "draft", 1, finer=3)
        (work / "draft").rename(folder)
    return [folder / f"epoch{epoch}.laz" for epoch in (1, 2)]


def measured(work: Path, *command: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, command)], cwd=work)
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def demo_times(work: Path, commit: str, runs: int = 5) -> list[float]:
    """The median seconds of today's demo and of that at a commit, which take turns."""
    root, earlier = Path(splinedeform.__file__).parent, work / commit / "splinedeform"
    if not earlier.exists():
        archive = work / f"{commit}.zip"
        subprocess.run(["git", "archive", "-o", archive, commit], cwd=root, check=True)
        shutil.unpack_archive(archive, earlier)
    compileall.compile_dir(earlier, quiet=1)
    times = []
    for _ in range(runs):
        for folder in (work, earlier.parent):  # Python looks for the package in its working folder first
            shutil.rmtree(folder / "demo", ignore_errors=True)
            times.append(measured(folder, sys.executable, "-m", "splinedeform", "demo", "--out", "demo")[0])
    return np.median(np.reshape(times, (runs, 2)), axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--millions", type=int, nargs="*", default=[1, 10, 100])
    parser.add_argument("--no-underpass", action="store_true")
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--since", default="0876a46")
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(splinedeform.__file__).parent / "core", quiet=1)  # as pip does, and did for py4dgeo
    scans = {f"dam, {each} million": dam_scans(work, each) for each in arguments.millions}
    if not arguments.no_underpass:
        scans["underpass"] = underpass_scans(work)
    print(f"{os.cpu_count()} cores\n| Scans | Cells | SplineDeform | Decoding | py4dgeo | Speed-up |")
    print("|---" * 6 + "|")
    for name, paths in scans.items():
        seconds, memory = measured(work, sys.executable, "-m", "splinedeform", "compare", *paths, "--out", "out")
        summary = json.loads((work / "out" / "summary.json").read_text())
        cells = round(sum(each["measured_area_m2"] / each["frame_cell_size_m"] ** 2 for each in summary["sheets"]))
        decoding, _ = measured(work, sys.executable, "-c", DECODE, *paths)
        peer = "not run | "
        if name in PEER:
            theirs, their_memory = measured(work, arguments.peer, "-c", M3C2, *paths, *PEER[name])
            peer = f"{theirs:.1f} s, {their_memory:.2f} GB | {theirs / seconds:.1f}"
        print(f"| {name} | {cells:,} | {seconds:.1f} s, {memory:.2f} GB | {decoding:.1f} s | {peer} |", flush=True)
    now, then = demo_times(work, arguments.since)
    print(f"\nThe demo takes {now:.1f} s, which is {now / then:.2f} of its time at commit {arguments.since}.")


if __name__ == "__main__":
    main()
