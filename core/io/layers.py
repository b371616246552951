"""Files that hold several layers, rasters or surfaces, of which a path may name one: job.gpkg:stable."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..base.errors import SplineDeformError

#: The second is how QGIS writes the source of a layer.
_SEPARATOR = re.compile(r":|\|layername=")


def file_and_layer(path: Path) -> tuple[Path, str]:
    """The file, and the name that follows it, if any. A file that exists under the whole name comes first."""
    text = str(path)
    for mark in () if path.exists() else _SEPARATOR.finditer(text):
        if (file := Path(text[: mark.start()])).suffix and file.exists():
            return file, text[mark.end() :].partition("|")[0]
    return path, ""


def suffix_of(path: Path) -> str:
    """The ending of the file's name, in small letters."""
    return file_and_layer(path)[0].suffix.lower()


def chosen_layer(path: Path, names: Sequence[str], kind: str) -> int:
    """The place among the `names` of the one that the path gives, or of the only one. `kind` is what they are."""
    file, wanted = file_and_layer(path)
    exact = [k for k, name in enumerate(names) if not wanted or name == wanted]
    fitting = exact or [k for k, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(fitting) == 1:
        return fitting[0]
    listed = ", ".join([*names[:20], *["..."] * (len(names) > 20)])
    if not wanted:
        raise SplineDeformError(
            f"{file.name} holds {len(names)} {kind} ({listed}). Name the one to use, as in {file.name}:{names[-1]}"
        )
    raise SplineDeformError(
        f"{file.name} has {len(fitting) or 'no'} {kind} named {wanted!r}." + f" Its {kind} are: {listed}." * bool(names)
    )


def chosen_layers(path: Path, names: Sequence[str], kind: str) -> list[int]:
    """The same for a drawing, whose layers may be taken together: drawing.dxf:A,B, or drawing.dxf:* for all."""
    file, wanted = file_and_layer(path)
    if wanted == "*":
        return list(range(len(names)))
    several = [] if wanted in names or "," not in wanted else wanted.split(",")
    return [chosen_layer(each, names, kind) for each in [Path(f"{file}:{x.strip()}") for x in several] or [path]]
