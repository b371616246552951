"""The verb `demo`: a simulated pair of scans, so that a newcomer has something to compare."""

from __future__ import annotations

from pathlib import Path

from ..base.progress import Progress
from ..io.las import write_las
from ..io.staging import deliver, require_writable
from ..products.comparison import Comparison
from ..requests.calls import DemoCall, verb
from .compare import compare
from .demo_scans import SITE, STATIONS, demo_scan

SCAN_NAMES = ("demo-earlier.laz", "demo-later.laz")


def write_demo_scans(paths: list[Path], site: bool, progress: Progress) -> None:
    require_writable(paths, [])
    earlier, later = paths
    deliver(
        {
            earlier: lambda path: write_las(demo_scan(0, site), path),
            later: lambda path: write_las(demo_scan(1, site), path),
        },
        progress,
    )


@verb(DemoCall)
def demo(call: DemoCall) -> Comparison:
    """Write two simulated scans to the folder `out`, and compare them there: an embankment, or a whole `site`."""
    making, comparing = Progress(call.progress).split(1, 9)
    earlier, later = paths = [Path(call.out) / name for name in SCAN_NAMES]
    write_demo_scans(paths, call.site, making)
    return compare(earlier, later, call.out, viewpoint=SITE + STATIONS if call.site else None, progress=comparing)
