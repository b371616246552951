"""The settings that a series keeps beside its surfaces, so that a later epoch is treated like the earlier ones."""

from __future__ import annotations

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ..base.errors import SplineDeformError
from ..monitoring.record import epoch_stem
from . import options
from .settings import Settings, from_plain, to_plain

SETTINGS_FILE = "settings.json"
#: These decide the maps, so they cannot change while epochs are added.
_FIXED = (
    options.CLASSES,
    options.CROP,
    options.EXCLUDE,
    options.SHEETS,
    options.CRITERION,
    options.CELL_SIZE,
    *options.REGISTERING,
)
_KEPT = (
    *_FIXED,
    *options.BRIEF,
    options.RATE_WARNING,
    options.RATE_ALARM,
    options.POINTS,
    *options.CUTTING,
    options.LOADS,
)
#: These decide the maps and the figures of a pair.
OF_PAIRS = (*_FIXED, *options.LIMITS, options.AREAS, *options.CHAINAGE, options.DISMISS, options.DENSITY)


def kept_beside(epochs: Sequence[object]) -> Settings:
    """The settings of the series that wrote the first saved surface, if one did."""
    return next((_read(folder) for folder in _folders(epochs) if (folder / SETTINGS_FILE).is_file()), {})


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
        kept, now = to_plain({"distortion": "none"} | _read(surfaces), _FIXED), to_plain(settings, _FIXED)
        if changed := [name for name in now if kept[name] != now[name]]:
            raise SplineDeformError(
                f"The maps in {folder} were made with another '{changed[0]}'. Leave that option out to go on as "
                "before, or choose another folder to make them all anew."
            )


def write_settings(settings: Settings, path: Path) -> None:
    path.write_text(json.dumps(to_plain(settings, _KEPT)), encoding="utf-8")


def _folders(epochs: Sequence[object]) -> list[Path]:
    return [Path(each).parent for each in epochs if isinstance(each, (str, Path)) and Path(each).suffix == ".npz"]


def _read(folder: Path) -> Settings:
    try:
        return from_plain(json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8")))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SplineDeformError(
            f"{folder / SETTINGS_FILE} is damaged. Delete it, and give the options again."
        ) from error
