"""Which Python packages QGIS lacks, and the one step that adds them."""

from __future__ import annotations

import shlex
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from ..core.base.interpreter import python_executable

#: For each module, its package on conda-forge. On PyPI the names are the modules' own.
REQUIRED = {
    "laspy": "laspy",
    "lazrs": "lazrs-python",
    "numpy": "numpy",
    "scipy": "scipy",
    "matplotlib": "matplotlib-base",
    "pyproj": "pyproj",
    "jinja2": "jinja2",
}


def missing_packages() -> list[str]:
    return [name for name in REQUIRED if find_spec(name) is None]


def remedy(packages: list[str], platform: str = sys.platform, prefix: str = sys.prefix) -> str:
    """What to do about missing packages, in this installation of QGIS."""
    names = " ".join(packages)
    if (Path(prefix) / "conda-meta").is_dir():
        conda_names = " ".join(REQUIRED.get(each, each) for each in packages)
        place, command = "a terminal", f'conda install -c conda-forge -p "{prefix}" {conda_names}'
    elif platform == "win32":
        place, command = "the OSGeo4W Shell (it is in the Start menu, beside QGIS)", f"python -m pip install {names}"
    else:
        managed = (Path(sysconfig.get_path("stdlib")) / "EXTERNALLY-MANAGED").exists()
        options = "--user --break-system-packages" if managed else "--user"
        place, command = "a terminal", f"{shlex.quote(python_executable())} -m pip install {options} {names}"
    return f"SplineDeform needs {' and '.join(packages)}. Run this in {place}, then restart QGIS: {command}"
