"""Write docs/sample-report.pdf, the report on the simulated yard of `demo --site`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import splinedeform
from splinedeform.core.base.progress import Progress
from splinedeform.core.verbs.demo import write_demo_scans
from splinedeform.core.verbs.demo_scans import SITE, STATIONS

SAMPLE = Path(__file__).resolve().parent.parent / "docs" / "sample-report.pdf"
PROJECT = {
    "title": "Sample report on simulated scans",
    "structure": "Yard wall",
    "report number": "Sample 1",
    "revision": "A",
    "issue date": "2026-03-09",
    "instrument": "A simulated scanner",
    "height datum": "Site datum",
    "conclusions": "The wall has bulged in Bay 3, and the ground before it has sunk. A van hid much of Bay 1. "
    "We advise an inspection of Bay 3, and a further survey in three months.",
}


def bays(ends: list[float]) -> splinedeform.Polygons:
    rings = [[SITE[:2] + np.array([[a, -1], [b, -1], [b, 1], [a, 1]])] for a, b in zip(ends, ends[1:])]
    return splinedeform.Polygons(rings, attributes=[{"name": f"Bay {k + 1}"} for k in range(len(rings))])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scans = [Path(folder) / f"yard_{year}-03-01.laz" for year in (2025, 2026)]
        write_demo_scans(scans, True, Progress())
        splinedeform.compare(
            *scans,
            folder,
            align=True,
            viewpoint=SITE + STATIONS,
            project=PROJECT,
            warning="5mm",
            alarm="12mm",
            areas=bays([0.5, 4, 8, 13.5]),
            centreline=SITE[:2] + np.array([[0, 0], [14, 0]]),
            start_chainage=100,
            every=5,
            pdf=True,
        )
        print(shutil.copyfile(Path(folder) / "report.pdf", SAMPLE))
