"""Starting the viewer in a process of its own."""

from __future__ import annotations

import subprocess  # nosec B404
import tempfile
import time
from pathlib import Path

from ..base.errors import SplineDeformError
from ..base.interpreter import python_executable
from ..base.progress import Progress

VIEWER = Path(__file__).with_name("viewer.py")


READY = "splinedeform viewer ready"


def started(files: list[Path], progress: Progress) -> subprocess.Popen[bytes]:
    """Run the viewer until its window is open or its picture is written."""
    with tempfile.TemporaryFile() as log:
        command, hidden = (
            [python_executable(), str(VIEWER), *map(str, files)],
            getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        # The command is this Python with our own viewer and files, and no shell is involved.
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, stdin=quiet, stdout=log, stderr=log, creationflags=hidden)  # nosec B603
        try:
            while True:
                ended = process.poll() is not None
                log.seek(0)
                said = log.read().decode(errors="replace")
                if ended or READY in said:
                    break
                progress()
                time.sleep(0.05)
        except BaseException:
            process.kill()
            process.wait()
            raise
    if process.returncode:
        cause = (said.strip().splitlines() or [f"it ended with status {process.returncode}"])[-1]
        raise SplineDeformError(f"Open3D could not draw the preview: {cause}")
    return process
