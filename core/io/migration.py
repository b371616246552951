"""Saved files of earlier formats, rewritten in memory as the present one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.arrays import Array


def migrated(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], Mapping[str, Array]]:
    """The header and the arrays of a file of any format, as the present one has them."""
    steps = _from_format_1, _from_format_2, _from_format_3, _from_format_4, _from_format_5
    for step in steps[header["version"] - 1 :]:
        header, file = step(header, file)
    return header, file


def _from_format_5(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], Mapping[str, Array]]:
    """A result of format 5 does not mark its findings. Its significant cells stand for them, or for its offset."""
    if "result" not in header:
        return header, file
    arrays, verdicts = dict(file), np.array(header["result"]["verdicts"] or ["moved"])[:, None, None]

    def layers(value: Array, significant: Array) -> Array:
        counted = value * (significant & (verdicts != "none"))
        return np.stack([counted, np.where(significant & (verdicts == "moved"), value, np.nan)], axis=1)

    for key in [each.removesuffix("_deformation") for each in arrays if each.endswith("_deformation")]:
        value = arrays[f"{key}_deformation"]
        arrays[f"{key}_counted"] = layers(value, np.abs(value) > arrays[f"{key}_lod95"])
        if (vectors := arrays.get(f"{key}_vectors")) is not None:
            significant = np.any(np.abs(vectors) > arrays[f"{key}_vectors_lod95"], axis=0)
            arrays[f"{key}_counted_lengths"] = layers(np.linalg.norm(vectors, axis=0)[None], significant[None])[0]
    return header, arrays


def _from_format_4(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], Mapping[str, Array]]:
    """Format 4 does not hold the scanner's positions."""
    return header, {**file, "viewpoints": np.zeros((0, 3))}


def _from_format_3(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], Mapping[str, Array]]:
    """Format 3 does not say what the overlaps of the stations showed of their distortion."""
    if "surface" in header:
        header["surface"] |= {"station_distortion": 0.0, "station_overlap": 0.0}
    return header, file


def _from_format_2(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Format 2 has no verdicts, no settings and no sums of clutter, and does not say which sides were guessed."""
    arrays = dict(file)
    for name in [each for each in arrays if each.endswith("_cell_count")]:
        arrays[name.replace("count", "clutter")] = np.zeros_like(arrays[name])
    for frame in (each["frame"] for each in header["sheets"]):
        lone_wall = len(header["sheets"]) == 1 and "out of the surface to" in frame["sign"]
        frame["guessed"] = lone_wall and "viewpoint" not in frame["sign"]
    if "result" in header:
        header["result"] |= {"verdicts": None, "settings": {}}
    return header, arrays


def _from_format_1(header: dict[str, Any], file: Mapping[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Format 1 holds one sheet, no facets and no stations, and stacks each value with its lod95 in one array."""
    sheet = {"frame": header["frame"]}
    new: dict[str, Any] = {"sheets": [sheet]}
    arrays = {name: file[name] for name in file if name != "header"}
    if "surface" in header:
        sheet["surface"] = header["surface"]
        new["surface"] = {
            "source": header["surface"]["source"],
            "points": header["surface"]["points"],
            "on_no_sheet": 0,
        }
        new["surface"] |= {"stations": 1, "station_misfit": 0.0}
    if "result" in header:
        new["result"] = header["result"]
        arrays["deformation"], arrays["lod95"] = arrays.pop("changes").swapaxes(0, 1)
    if "rate" in arrays:
        arrays["rate"], arrays["rate_lod95"] = arrays["rate"]
    return new, {f"sheet1_{name}": each for name, each in arrays.items()} | {"pose": np.eye(4)}
