"""The verb `preview`."""

from __future__ import annotations

import math
import os
import subprocess  # nosec B404
import sys
import tempfile
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..base.errors import SplineDeformError
from ..base.interpreter import python_executable
from ..base.progress import Progress
from ..epochs.surface import Surface
from ..io.las import read_attributes
from ..io.staging import deliver, require_writable
from ..monitoring.record import Record
from ..preview.scene import MOST_POINTS, Scene, cloud_scene, result_scene, surface_scene
from ..preview.window import started
from ..requests.calls import PreviewCall, verb
from ..requests.reading import CloudReader
from ..requests.settings import Settings
from ..requests.sources import limited, saved_item


@verb(PreviewCall)
def preview(call: PreviewCall) -> subprocess.Popen[bytes] | None:
    """Show a cloud, a fitted surface or a result in 3D, or write a picture of it to `png`.

    A surface always starts with its control net; `net` shows it on a result too. The window runs in a
    process of its own, which is returned as soon as it is open.
    """
    settings, png = Settings.of(call), call.png
    exaggeration, sheets = settings.exaggeration, settings.sheets
    if find_spec("open3d") is None:
        raise SplineDeformError(
            f'The 3D preview needs Open3D. Add it with: "{python_executable()}" -m pip install open3d'
        )
    if exaggeration is not None and not (math.isfinite(exaggeration) and exaggeration >= 0):
        raise SplineDeformError(f"The exaggeration must be a number from 0 up, not {exaggeration}.")
    if png is None and sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise SplineDeformError("There is no display to open a window on. Write a picture instead (--png FILE).")
    require_writable([Path(png)] if png else [], [call.source])
    reading, showing = Progress(call.progress).split(2, 1)
    item = saved_item(call.source)
    item = limited(item, sheets) if isinstance(item, (Record, Surface)) else item
    scene = _scene(call.source, item, sheets, reading)
    reading(1, "Starting Open3D")
    view: dict[str, Any] = {
        "exaggeration": scene.exaggeration if exaggeration is None else exaggeration,
        "show_net": settings.net or isinstance(item, Surface),
    }
    with tempfile.TemporaryDirectory(prefix="splinedeform-") as folder:
        saved = Path(folder) / "scene.npz"
        np.savez(saved, **asdict(scene), **view)
        if png is None:
            return started([saved], showing)
        deliver({Path(png): lambda path: started([saved, path], showing)}, Progress())
    showing(1)
    return None


def _scene(source: object, item: object, sheets: list[str] | None, progress: Progress) -> Scene:
    if isinstance(item, Record):
        return result_scene(item)
    if isinstance(item, Surface):
        return surface_scene(item)
    if item is not None or not isinstance(source, (str, os.PathLike)):
        raise SplineDeformError("A frame has no surface to show. Give a cloud, a fitted surface or a result.")
    if sheets:
        raise SplineDeformError("A cloud has no sheets until it is fitted. Give a fitted surface or a result.")
    cloud = CloudReader.of(Settings(classes="all"))(source, progress).whole
    xyz, attributes = read_attributes(Path(source), ("deformation", "rate", "offset", "significant"), MOST_POINTS)
    return cloud_scene(
        cloud.source.name, xyz * cloud.reference.units if attributes else cloud.sample(MOST_POINTS), attributes
    )
