"""Which Python packages QGIS lacks, and the one step that adds them."""

from __future__ import annotations

import re
import shlex
import sys
import sysconfig
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ..core.base.interpreter import python_executable

#: The oldest version of each package that SplineDeform runs with.
REQUIRED = {
    "laspy": "2.5",
    "lazrs": "0.5",
    "numpy": "1.23",
    "scipy": "1.9",
    "matplotlib": "3.6",
    "pyproj": "3.6",
    "jinja2": "3.0.3",
}
#: It is added along with any other, since runs on a busy machine are slower without it.
RECOMMENDED = "threadpoolctl"
CONDA_NAMES = {"lazrs": "lazrs-python", "matplotlib": "matplotlib-base"}


def missing_packages() -> list[str]:
    """The packages that are absent, by name, and those that are too old, with the version that is needed."""
    absent = [name for name in REQUIRED if find_spec(name) is None]
    return absent + [
        f"{name}>={least}" for name, least in REQUIRED.items() if name not in absent and _older(name, least)
    ]


def _older(name: str, least: str) -> bool:
    try:
        installed = metadata.version(name)
    except metadata.PackageNotFoundError:  # some installers strip the metadata
        return False
    ours, needed = ([int(each) for each in re.findall(r"\d+", text)[:3]] for text in (installed, least))
    return ours < needed


def remedy(packages: list[str], platform: str = sys.platform, prefix: str = sys.prefix) -> str:
    """What to do about missing packages, in this installation of QGIS."""
    wanted = [*packages, *[RECOMMENDED] * (find_spec(RECOMMENDED) is None)]
    names = " ".join(f'"{each}"' if ">" in each else each for each in wanted)
    if (Path(prefix) / "conda-meta").is_dir():
        conda_names = re.sub("|".join(CONDA_NAMES), lambda name: CONDA_NAMES[name[0]], names)
        place, command = "a terminal", f'conda install -c conda-forge -p "{prefix}" {conda_names}'
    elif platform == "win32":
        place, command = "the OSGeo4W Shell (it is in the Start menu, beside QGIS)", f"python -m pip install {names}"
    else:
        managed = (Path(sysconfig.get_path("stdlib")) / "EXTERNALLY-MANAGED").exists()
        options = "--user --break-system-packages" if managed else "--user"
        place, command = "a terminal", f"{shlex.quote(python_executable())} -m pip install {options} {names}"
    return f"SplineDeform needs {' and '.join(packages)}. Run this in {place}, then restart QGIS: {command}"
