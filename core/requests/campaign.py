"""The settings that a series keeps beside its surfaces, so that a later epoch is treated like the earlier ones."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from ..base.errors import SplineDeformError
from ..io.loads import Loads
from ..monitoring.record import epoch_stem
from .groups import Options
from .options import BriefOptions, ChainageOptions, CuttingOptions, LimitOptions, RegistrationOptions
from .settings import Settings, Stored, to_plain

SETTINGS_FILE = "settings.json"
#: These decide the maps, so they cannot change while epochs are added.
_FIXED: Options = (
    *(Settings.classes, Settings.crop, Settings.exclude, Settings.sheets, Settings.criterion, Settings.cell_size),
    *RegistrationOptions.options,
)
_KEPT: Options = (
    *_FIXED,
    *BriefOptions.options,
    Settings.rate_warning,
    Settings.rate_alarm,
    Settings.points,
    *CuttingOptions.options,
)
#: These decide the maps and the figures of a pair.
OF_PAIRS: Options = (
    *_FIXED,
    *LimitOptions.options,
    Settings.areas,
    *ChainageOptions.options,
    Settings.dismiss,
    Settings.density,
)


def with_kept(settings: Settings, epochs: Sequence[object]) -> tuple[Settings, Loads | None]:
    """The settings over those of the series that wrote the first saved surface, if one did; and that series' loads."""
    for folder in (each for each in _folders(epochs) if (each / SETTINGS_FILE).is_file()):
        with _reading(folder) as kept:
            loads = kept.pop("loads", None)
            return settings.over(kept), loads
    return settings, None


def to_keep(settings: Settings, loads: Loads | None = None) -> Stored:
    """What a series stores beside its surfaces. It keeps the values of its `loads` rather than their file."""
    return settings.stored(_KEPT) | to_plain({"loads": loads or None})


def require_same_campaign(folder: Path, dates: Sequence[datetime], epochs: Sequence[object], now: Stored) -> None:
    """Refuse to mix two series in one folder, or to change maps that it already holds by adding an epoch."""
    surfaces = folder / "surfaces"
    if others := sorted({each.stem for each in surfaces.glob("*.npz")} - set(map(epoch_stem, dates))):
        raise SplineDeformError(
            f"{folder} holds a series with an epoch of {others[0]}, which this one lacks. "
            f"Add {surfaces} to the epochs, or choose another folder."
        )
    if (surfaces / SETTINGS_FILE).is_file() and any(surfaces.samefile(each) for each in _folders(epochs)):
        with _reading(surfaces) as stored:
            kept = Settings().over(stored).stored(_FIXED)
        if changed := [name for name in kept if kept[name] != now[name]]:
            raise SplineDeformError(
                f"The maps in {folder} were made with another '{changed[0]}'. Leave that option out to go on as "
                "before, or choose another folder to make them all anew."
            )


def write_settings(kept: Stored, path: Path) -> None:
    path.write_text(json.dumps(kept), encoding="utf-8")


def _folders(epochs: Sequence[object]) -> list[Path]:
    return [Path(each).parent for each in epochs if isinstance(each, (str, Path)) and Path(each).suffix == ".npz"]


@contextmanager
def _reading(folder: Path) -> Iterator[Stored]:
    try:
        yield json.loads((folder / SETTINGS_FILE).read_text(encoding="utf-8"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SplineDeformError(
            f"{folder / SETTINGS_FILE} is damaged. Delete it, and give the options again."
        ) from error
