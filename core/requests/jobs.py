"""A job: a command with its inputs, their checksums and all its options, as a file from which it runs again."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SplineDeformError
from ..base.geodata import Places, Polygons
from ..base.progress import Progress
from ..base.version import VERSION
from ..frames.frame import KINDS
from ..io.checksums import checksum
from ..io.clouds import CloudFile
from ..io.layers import file_and_layer
from ..io.tiles import require_file
from .calls import OPTIONS
from .groups import Call
from .settings import restored

JOB_FILE, JOB_FORMAT = "job.json", 1
#: The inputs of each command that can be repeated, and its switches that are no options.
INPUTS = {
    **dict.fromkeys(("compare", "difference", "track"), ("earlier", "later")),
    **dict.fromkeys(("parameterize", "fit"), ("cloud",)),
    **{"series": ("epochs",), "sample": ("result", "points"), "profile": ("source",), "export": ("surface",)},
}
SWITCHES = {**dict.fromkeys(("compare", "track", "series"), ("write_aligned",)), "parameterize": ("write_cloud",)}
#: The kinds of option that may name a file.
_FILE_KINDS = "frame", "polygons", "stable", "lines", "table", "points", "project"


@dataclass(frozen=True, eq=False)
class Job:
    """The `arguments` of a call of a `command`. Those of a file also have the `checksums` that its inputs had."""

    command: str
    arguments: Mapping[str, Any]
    checksums: tuple[tuple[Path, str], ...] = ()

    @classmethod
    def of(cls, call: Call) -> Job:
        return cls(call.command(), vars(call))

    @property
    def files(self) -> list[object]:
        """Every argument that may name an input."""
        values = (self.arguments[name] for name in self._names if self._may_be_a_file(name))
        return [each for value in values for each in (value if isinstance(value, list) else [value])]

    @property
    def _names(self) -> list[str]:
        return [*INPUTS[self.command], *(each.name for each in OPTIONS[self.command]), *SWITCHES.get(self.command, ())]

    def _may_be_a_file(self, name: str) -> bool:
        if name in ("frame", "stable") and isinstance(word := self.arguments[name], str) and word in KINDS:
            return False
        return name in INPUTS[self.command] or any(
            x.name == name and x.kind in _FILE_KINDS for x in OPTIONS[self.command]
        )

    def write(self, folder: Path, progress: Progress, path: Path) -> None:
        """Its files are named from the `folder` in which it will lie, so that a project can be moved as a whole."""

        def plain(name: str) -> Any:
            value: Any = bool(self.arguments.get(name)) if name.startswith("write_") else self.arguments[name]
            if name == "epochs":
                return [_entry(each, folder, progress) for each in value]
            return _entry(value, folder, progress) if self._may_be_a_file(name) else value

        inputs = {name: plain(name) for name in INPUTS[self.command]}
        options = {name: plain(name) for name in self._names if name not in inputs}
        job = {"format": JOB_FORMAT, "version": VERSION, "command": self.command, "inputs": inputs, "options": options}
        path.write_text(json.dumps(job, indent=2, default=_plain) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Job:
        require_file(path)
        checksums: list[tuple[Path, str]] = []

        def given_as(value: Any) -> Any:
            if isinstance(value, list):
                return [given_as(each) for each in value]
            if isinstance(value, dict) and "in_memory" in value:
                raise SplineDeformError(
                    f"The job was run on a {value['in_memory']} in memory, so it cannot be repeated from files."
                )
            if isinstance(value, dict) and "path" in value:
                file = Path(os.path.normpath(path.resolve().parent / value["path"]))
                checksums.append((file, value.get("sha256", "")))
                return CloudFile(file, value["crs"]) if value.get("crs") else file
            return restored(value) if isinstance(value, dict) else value

        try:
            job = json.loads(path.read_text(encoding="utf-8-sig"))
            if job["format"] > JOB_FORMAT:
                raise SplineDeformError(f"{path.name} was written by a newer SplineDeform. Update SplineDeform.")
            given = {**job["options"], **{name: job["inputs"][name] for name in INPUTS[job["command"]]}}
            found = cls(job["command"], {name: given_as(each) for name, each in given.items()}, tuple(checksums))
        except (ValueError, LookupError, TypeError) as error:
            raise SplineDeformError(
                f"{path.name} is damaged, or is not a job that SplineDeform wrote: {error}."
            ) from error
        if unknown := [name for name in given if name not in found._names]:
            raise SplineDeformError(f"{path.name} has the option {unknown[0]!r}, which {found.command} does not take.")
        if any(not isinstance(given.get(name, False), bool) for name in SWITCHES.get(found.command, ())):
            raise SplineDeformError(f"In {path.name}, {SWITCHES[found.command][0]} must be true or false.")
        return found

    def changed_inputs(self, progress: Progress) -> list[Path]:
        """The files that no longer have their checksums."""
        for file, _ in self.checksums:
            require_file(file)
        return [file for file, known in self.checksums if known and checksum(file, progress) != known]


def _entry(value: Any, folder: Path, progress: Progress) -> Any:
    """A file with its checksum. A word, such as that of a form, stays as it is."""
    if not isinstance(value, (str, os.PathLike)) or not (named := file_and_layer(Path(value)))[0].exists():
        return value
    if isinstance(value, CloudFile) and not getattr(value.opener, "is_plain", True):
        return {"in_memory": "raster layer with a band or hidden values of its own"}
    file, layer = named[0].absolute(), f":{named[1]}" * bool(named[1])
    file, start = file.parent.resolve() / file.name, folder.resolve()
    path = Path(os.path.relpath(file, start)) if file.anchor == start.anchor else file
    crs = {"crs": value.crs} if isinstance(value, CloudFile) and value.crs else {}
    return {"path": path.as_posix() + layer, "sha256": checksum(file, progress), **crs}


def _plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.astype("datetime64[s]").tolist() if value.dtype.kind == "M" else value.tolist()
    if isinstance(value, (Polygons, Places, Mapping)):
        return dict(value) if isinstance(value, Mapping) else vars(value)
    if isinstance(value, (date, os.PathLike)):
        return value.isoformat() if isinstance(value, date) else os.fspath(value)
    return list(value) if isinstance(value, (range, set)) else {"in_memory": type(value).__name__.lower()}
