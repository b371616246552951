"""The command line."""

from __future__ import annotations

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from .core.base.errors import Cancelled, SplineDeformError
from .core.base.version import VERSION
from .core.requests.calls import OPTIONS
from .core.requests.groups import Option
from .core.summary.summaries import summarize
from .core.summary.verdicts import job_lines, verdict
from .core.verbs.compare import compare
from .core.verbs.demo import demo
from .core.verbs.difference import difference
from .core.verbs.export import export
from .core.verbs.fit import fit
from .core.verbs.parameterize import parameterize
from .core.verbs.preview import preview
from .core.verbs.profile import profile
from .core.verbs.run import JOBS_PAGE, run
from .core.verbs.sample import sample
from .core.verbs.series import series
from .core.verbs.track import track

#: For each command: its function, what it does, its inputs, and the file to point the user to.
COMMANDS: dict[str, tuple[Any, str, dict[str, str], str]] = {
    "demo": (demo, "make two simulated scans and compare them", {}, "report.html"),
    "compare": (
        compare,
        "map the deformation between two scans, or the deviation of one from a DEM, a design or an ideal form",
        {
            "earlier": "the earlier point cloud, a DEM, a design mesh, or one of the words plane, level, plumb, "
            "cylinder and toe",
            "later": "the later point cloud, a DEM or a design mesh",
        },
        "report.html",
    ),
    "track": (
        track,
        "measure displacement vectors, and how each body shifted and tilted",
        {"earlier": "the earlier point cloud or surface.npz", "later": "the later one"},
        "report.html",
    ),
    "parameterize": (
        parameterize,
        "find the sheets and frames that all epochs share",
        {"cloud": "a point cloud"},
        "frame.npz",
    ),
    "fit": (fit, "fit a B-spline surface to one scan", {"cloud": "a point cloud"}, "report.html"),
    "difference": (
        difference,
        "map the deformation between two fitted surfaces",
        {"earlier": "the earlier surface.npz", "later": "the later surface.npz, on the same frame"},
        "report.html",
    ),
    "series": (
        series,
        "follow many dated epochs and map the rate of change",
        {"epochs": "point clouds, DEMs, saved surfaces, or a folder of those"},
        "report.html",
    ),
    "sample": (
        sample,
        "read a result at monitoring points",
        {
            "result": "the folder that compare, difference, track or series wrote",
            "points": "a point layer, or a CSV file with name, x, y, z",
        },
        "points.html",
    ),
    "profile": (
        profile,
        "cut sections",
        {"source": "a result's folder, a surface.npz or a point cloud"},
        "sections.html",
    ),
    "export": (
        export,
        "write a fitted surface as a raster, a mesh and a B-spline for CAD",
        {"surface": "a surface.npz"},
        "surface.tif",
    ),
    "preview": (
        preview,
        "look at a cloud, a surface or a result in 3D",
        {"source": "a point cloud, a surface.npz or a result's folder"},
        "",
    ),
    "run": (
        run,
        "repeat jobs, and list their structures with the worst first",
        {"jobs": "the job.json of an earlier run, or its folder"},
        JOBS_PAGE,
    ),
}


class _Line(argparse.Action):
    """One file, or the x and y of each vertex."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        try:
            line = values[0] if len(values) == 1 else np.array(values, dtype=float).reshape(-1, 2)
        except ValueError:
            parser.error(f"{option} takes one file, or the numbers X1 Y1 X2 Y2 ...")
        setattr(namespace, self.dest, line)


_ARGUMENTS: dict[str, dict[str, Any]] = {
    "choice": {},
    "frame": {"metavar": "auto|horizontal|plane|freeform|tube|FILE"},
    "point": {"nargs": 3, "type": float, "action": "append", "metavar": ("X", "Y", "Z")},
    "names": {"nargs": "+", "metavar": "NAME"},
    "classes": {"metavar": "2,6|all"},
    "polygons": {"metavar": "FILE"},
    "stable": {"metavar": "FILE|auto"},
    "crs": {"metavar": "EPSG:CODE"},
    "lattice": {"nargs": 2, "type": int, "metavar": ("N", "M")},
    "length": {"metavar": "LENGTH"},
    "rate": {"metavar": "RATE"},
    "level": {"metavar": "LEVEL"},
    "density": {"metavar": "T/M3"},
    "chainage": {"metavar": "METRES"},
    **{kind: {"action": "store_true"} for kind in ("flag", "switch")},
    "dates": {"nargs": "+", "metavar": "DATE"},
    "factor": {"type": float, "metavar": "TIMES"},
    **{kind: {"metavar": "FILE"} for kind in ("table", "points", "project")},
    "lines": {"nargs": "+", "action": _Line, "metavar": "FILE|X Y"},
    "numbers": {"nargs": "+", "type": float, "metavar": "METRES"},
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="splinedeform", description="Deformation maps from repeat laser scans.")
    parser.add_argument("--version", action="version", version=f"splinedeform {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose, inputs, _) in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        for argument, text in inputs.items():
            command.add_argument(
                argument, metavar=argument.upper(), help=text, nargs="+" if argument in ("epochs", "jobs") else None
            )
        if name == "preview":
            command.add_argument(
                "--png", type=Path, metavar="FILE", help="write a picture in place of opening a window"
            )
        elif name == "run":
            text = f"the folder for {JOBS_PAGE}; by default the present one. Each job writes into its own folder"
            command.add_argument("--out", default=Path(), type=Path, metavar="DIR", help=text)
        else:
            command.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
        for option in OPTIONS.get(name, ()):
            _add(command, option)
    commands.choices["parameterize"].add_argument(
        "--write-cloud", action="store_true", help="also write the points with u, v and offset, as parameterized.laz"
    )
    for name, place in (("compare", "as aligned.laz"), ("track", "as aligned.laz"), ("series", "into aligned/")):
        text = f"with --align, also write the later scan in the earlier's coordinates, with its attributes, {place}"
        commands.choices[name].add_argument("--write-aligned", action="store_true", help=text)
    return parser


def _add(command: argparse.ArgumentParser, option: Option) -> None:
    choices: dict[str, Any] = {"choices": option.choices} if option.kind == "choice" else {}
    flag, text = f"--{option.name.replace('_', '-')}", option.help.replace("%", "%%")
    text += " Give metres, or a unit as in 5mm." * (option.kind == "length")
    command.add_argument(flag, default=option.default, help=text, **_ARGUMENTS[option.kind], **choices)


class _Bar:
    """A progress bar on a terminal. It turns Ctrl-C into a cancel that reaches every thread."""

    def __init__(self) -> None:
        self._bar = tqdm(
            total=100, bar_format="{percentage:3.0f}% |{bar:30}| {elapsed} {desc}", disable=None, leave=False
        )
        self._interrupted = False

    def __enter__(self) -> _Bar:
        self._handlers = {each: signal.signal(each, self._interrupt) for each in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        for each, handler in self._handlers.items():
            signal.signal(each, handler)

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True

    def __call__(self, done: float, step: str) -> None:
        if self._interrupted:
            raise Cancelled
        self._bar.set_description_str(step, refresh=False)
        self._bar.update(100 * done - self._bar.n)


def main(arguments: Sequence[str] | None = None) -> int:
    values = vars(build_parser().parse_args(arguments))
    verb, _, _, main_file = COMMANDS[values.pop("command")]
    try:
        with _Bar() as bar:
            result = verb(**values, progress=bar)
    except SplineDeformError as error:
        print(f"splinedeform: {error}", file=sys.stderr)
        return 1
    except Cancelled:
        print("splinedeform: cancelled; no result was written.", file=sys.stderr)
        return 130
    if verb is preview:
        lines = [f"Wrote {values['png'].resolve()}" if values["png"] else "The preview is open in a window of its own."]
    else:
        told = [line for each in result for line in job_lines(each)] if verb is run else verdict(summarize(result))
        lines = [*told, f"Wrote {(values['out'] / main_file).resolve()}"]
    print("\n".join(lines).encode(sys.stdout.encoding or "utf-8", "replace").decode(sys.stdout.encoding or "utf-8"))
    return int(verb is run and any(each.failed for each in result))
