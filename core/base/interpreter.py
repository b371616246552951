"""The Python program that runs this code, also where Python is embedded in another program."""

import sys
from pathlib import Path


def python_executable() -> str:
    """Inside QGIS on Windows and macOS, `sys.executable` is QGIS itself."""
    running, prefix = Path(sys.executable), Path(sys.prefix)
    if running.name.lower().startswith("python"):
        return str(running)
    places = (
        folder / name
        for folder in (prefix, prefix / "bin", running.parent)
        for name in ("python.exe", "python3", "python")
    )
    return str(next((each for each in places if each.is_file()), "python3"))
