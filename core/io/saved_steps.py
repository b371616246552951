"""The comparisons of a series, saved so that adding an epoch does not repeat them.

Such a file holds nothing that the saved surfaces do not. One that is damaged or out of date is simply made again.
"""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..deformation.noise import NoiseModel
from ..history.events import Event
from ..history.pairs import Heights, Pair, SheetPair, Step
from ..registration.ceilings import Ceilings
from .saved import DAMAGE, Arrays, spline_arrays, spline_from

#: Raise this whenever the content of a step or the estimate of a pair changes.
STEP_FORMAT = 3
_EVENT_FIGURES, _EVENT_ARRAYS = ("sheet", "start", "end", "volume", "own", "shared"), ("cells", "offsets", "depths")


def save_step(step: Step, key: str, path: Path) -> None:
    """The `key` stands for all that the step was made from."""
    pairs = {"baseline": step.baseline} | ({"previous": step.previous} if step.previous else {})
    header: dict[str, Any] = {"key": key, "events": [], "shapes": []}
    arrays: dict[str, Any] = {}
    for kind, pair in pairs.items():
        header[kind] = {"ceilings": asdict(pair.ceilings), "summary": pair.summary, "sheets": {}}
        for number, (name, each) in enumerate(pair.sheets.items()):
            header[kind]["sheets"][name] = {"noise": asdict(each.noise), "p_value": each.p_value}
            arrays |= {f"{kind}{number}_{title}": values for title, values in _packed(each).items()}
    for number, (name, spline) in enumerate(step.shapes.items()):
        header["shapes"].append([name, spline.bases[1].periodic])
        arrays |= spline_arrays(f"shape{number}", spline)
    header["events"] = [[len(each.cells), *(getattr(each, x) for x in _EVENT_FIGURES)] for each in step.events]
    arrays |= {x: np.concatenate([getattr(each, x) for each in step.events]) for x in _EVENT_ARRAYS if step.events}
    with path.open("wb") as stream:
        np.savez(stream, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def load_step(path: Path, key: str) -> Step | None:
    """None unless the file is whole and has this key."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            header = json.loads(file["header"].tobytes())
            return _step(header, file) if header["key"] == key else None
    except DAMAGE:
        return None


def _packed(pair: SheetPair) -> dict[str, Array]:
    """Few entries are read faster than many."""
    maps, marks, more = (
        [pair.deformation, pair.lod95, pair.variance],
        [pair.zones, pair.offset],
        {"stations": pair.stations},
    )
    if heights := pair.heights:
        maps += [heights.value, heights.weight, heights.baseline_weight]
        marks += [heights.shown, heights.stable]
        more["biases"] = heights.biases
    return {"maps": np.array(maps, dtype=np.float32), "marks": np.array(marks, dtype=np.int8), **more}


def _step(header: dict[str, Any], file: Arrays) -> Step:
    ends = np.cumsum([each[0] for each in header["events"]])
    parts = zip(header["events"], *(np.split(file[x], ends[:-1]) for x in _EVENT_ARRAYS if len(ends)))
    events = [Event(**dict(zip((*_EVENT_FIGURES, *_EVENT_ARRAYS), (*row[1:], *arrays)))) for row, *arrays in parts]
    shapes = {name: spline_from(f"shape{k}", file, periodic) for k, (name, periodic) in enumerate(header["shapes"])}
    previous = _pair("previous", header, file) if "previous" in header else None
    return Step(_pair("baseline", header, file), previous, events, shapes)


def _pair(kind: str, header: dict[str, Any], file: Arrays) -> Pair:
    sheets = {}
    for number, (name, entry) in enumerate(header[kind]["sheets"].items()):
        maps, marks, stations = (file[f"{kind}{number}_{each}"] for each in ("maps", "marks", "stations"))
        heights = None
        if len(marks) > 2:
            heights = Heights(maps[3], maps[4], maps[5], file[f"{kind}{number}_biases"], *marks[2:].view(bool))
        noise = NoiseModel(**entry["noise"] | {"observed": tuple(entry["noise"]["observed"])})
        sheets[name] = SheetPair(
            maps[0], maps[1], maps[2], stations, marks[0], marks[1] > 0, noise, entry["p_value"], heights
        )
    return Pair(sheets, Ceilings(**header[kind]["ceilings"]), header[kind]["summary"])
