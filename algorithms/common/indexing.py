"""COPC files, made by the indexer that comes with QGIS."""

from __future__ import annotations

import shutil
import subprocess  # nosec B404
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsApplication

from ...core.base.errors import SplineDeformError


def untwine() -> str | None:
    return shutil.which("untwine", path=QgsApplication.libexecPath())


def write_copc(write_las: Callable[[Path], object], path: Path, check: Callable[[], object]) -> None:
    """Index what `write_las` writes. `check` is called often, and may raise to cancel."""
    program = untwine()
    if program is None:
        raise SplineDeformError(
            f"This QGIS has no point-cloud indexer, so it cannot write {path.name}. Use a .laz name."
        )
    with tempfile.TemporaryDirectory(prefix="splinedeform-") as name:
        folder = Path(name)
        write_las(folder / "points.laz")
        # The program is QGIS's own, and the names are fixed.
        command = [program, "-i", "points.laz", "-o", "indexed.copc.laz"]
        hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        with (
            (folder / "log").open("wb") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, creationflags=hidden) as process,  # nosec B603
        ):
            try:
                while process.poll() is None:
                    check()
                    time.sleep(0.05)
            finally:
                process.kill()
        if process.returncode:
            raise SplineDeformError(
                f"QGIS could not index {path.name}: {(folder / 'log').read_text(errors='replace').strip()}"
            )
        shutil.copyfile(folder / "indexed.copc.laz", path)
