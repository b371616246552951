"""The settings that a series keeps beside its surfaces, so that a later epoch is treated like the earlier ones."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SplineDeformError
from ..base.geodata import Polygons
from ..monitoring.record import epoch_stem
from . import options
from .requests import as_polygons

SETTINGS_FILE = "settings.json"
_KEPT = (options.CLASSES, options.CROP, options.EXCLUDE, options.SHEETS, options.CRITERION, *options.JUDGING)
#: Limits judge a map, and change none.
_FREE = (options.WARNING.name, options.ALARM.name)
Settings = dict[str, Any]


def continued(given: Settings, epochs: Sequence[object]) -> Settings:
    """The given settings, with those left at their default taken from beside the first saved surface."""
    kept = next((_read(folder) for folder in _folders(epochs) if (folder / SETTINGS_FILE).is_file()), {})
    settings = {}
    for option in _KEPT:
        value = given[option.name]
        if option.kind in ("polygons", "stable") and value != "auto":
            value = as_polygons(value)
        settings[option.name] = kept.get(option.name, value) if value is None or value == option.default else value
    return settings


def require_same_campaign(
    folder: Path, dates: Sequence[datetime], epochs: Sequence[object], settings: Settings
) -> None:
    """Refuse to mix two series in one folder, or to change maps that it already holds by adding an epoch."""
    surfaces = folder / "surfaces"
    if others := sorted({each.stem for each in surfaces.glob("*.npz")} - set(map(epoch_stem, dates))):
        raise SplineDeformError(
            f"{folder} holds a series with an epoch of {others[0]}, which this one lacks. "
            f"Add {surfaces} to the epochs, or choose another folder."
        )
    if (surfaces / SETTINGS_FILE).is_file() and any(surfaces.samefile(each) for each in _folders(epochs)):
        kept, now = _plain(_read(surfaces)), _plain(settings)
        if changed := [name for name in now if name not in _FREE and kept.get(name) != now[name]]:
            raise SplineDeformError(
                f"The maps in {folder} were made with another '{changed[0]}'. Leave that option out to go on as "
                "before, or choose another folder to make them all anew."
            )


def write_settings(settings: Settings, path: Path) -> None:
    path.write_text(json.dumps(_plain(settings)), encoding="utf-8")


def _folders(epochs: Sequence[object]) -> list[Path]:
    return [Path(each).parent for each in epochs if isinstance(each, (str, Path)) and Path(each).suffix == ".npz"]


def _plain(settings: Settings) -> Settings:
    return json.loads(
        json.dumps(settings, default=lambda each: vars(each) if isinstance(each, Polygons) else each.tolist())
    )


def _read(folder: Path) -> Settings:
    def polygons(fields: dict[str, Any]) -> Any:
        if "rings" not in fields:
            return fields
        return Polygons([[np.array(ring) for ring in each] for each in fields["rings"]], fields["wkt"], fields["name"])

    try:
        return dict(json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"), object_hook=polygons))
    except (ValueError, KeyError, TypeError) as error:
        raise SplineDeformError(
            f"{folder / SETTINGS_FILE} is damaged. Delete it, and give the options again."
        ) from error
