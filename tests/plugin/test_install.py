import json
import os
import subprocess
import sys
import zipfile
from configparser import ConfigParser
from pathlib import Path

import pytest

import splinedeform
from splinedeform.plugin.dependencies import REQUIRED, missing_packages, remedy

ROOT = Path(splinedeform.__file__).parent
WITHOUT_LASPY = """
import os, sys
sys.modules["laspy"] = None
from qgis.core import QgsApplication
application = QgsApplication([], False)
application.initQgis()
import splinedeform
plugin = splinedeform.classFactory(None)
plugin.initProcessing()
print(QgsApplication.processingRegistry().algorithmById("splinedeform:compare").canExecute(), flush=True)
os._exit(0)
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "tools" / "make_zip.py", folder], check=True, capture_output=True)
    with zipfile.ZipFile(folder / f"splinedeform-{splinedeform.__version__}.zip") as file:
        yield file


def test_the_zip_is_one_clean_folder(archive):
    names = archive.namelist()
    assert {each.partition("/")[0] for each in names} == {"splinedeform"}
    assert {Path(each).suffix for each in names} == {"", ".py", ".txt", ".md", ".svg", ".html", ".model3", ".qml"}
    metadata = ConfigParser(interpolation=None)
    metadata.read_string(archive.read("splinedeform/metadata.txt").decode())
    assert {"splinedeform/LICENSE", f"splinedeform/{metadata['general']['icon']}"} <= set(names)
    assert "laspy" in metadata["general"]["about"]


def test_the_unpacked_zip_runs_in_a_clean_profile(archive, slab_files, tmp_path):
    archive.extractall(tmp_path / "plugins")
    (tmp_path / "plugins" / "splinedeform").rename(
        tmp_path / "plugins" / "from_zip"
    )  # so that no installed copy is found
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path), "QGIS_PLUGINPATH": str(tmp_path / "plugins")}
    subprocess.run(["qgis_process", "plugins", "enable", "from_zip"], env=environment, check=True, capture_output=True)
    values = [
        f"EARLIER={slab_files[0]}",
        f"LATER={slab_files[1]}",
        f"OUTPUT={tmp_path / 'map.tif'}",
        f"REPORT={tmp_path / 'r.html'}",
    ]
    done = subprocess.run(
        ["qgis_process", "run", "splinedeform:compare", "--json", "--", *values],
        env=environment,
        check=True,
        capture_output=True,
    )
    assert json.loads(done.stdout)["results"]["MOVED"]
    assert "The surface has moved" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_without_laspy_the_plugin_loads_and_names_the_step():
    said = subprocess.run([sys.executable, "-c", WITHOUT_LASPY], capture_output=True, text=True, check=True).stdout
    assert said.startswith("(False, 'SplineDeform needs laspy. Run this in")


def test_the_step_suits_the_platform(tmp_path):
    assert remedy(["laspy", "lazrs"], "win32", str(tmp_path)).endswith(
        "restart QGIS: python -m pip install laspy lazrs"
    )
    assert "OSGeo4W Shell" in remedy(["laspy"], "win32", str(tmp_path))
    assert f"{sys.executable} -m pip install --user" in remedy(["laspy"], "darwin", str(tmp_path))
    (tmp_path / "conda-meta").mkdir()
    assert remedy(["laspy", "lazrs"], "linux", str(tmp_path)).endswith(" laspy lazrs-python")


def test_a_package_that_is_too_old_is_named_with_the_version_that_the_wheel_declares(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "3.4.1" if name == "pyproj" else "99.0")
    assert missing_packages() == ["pyproj>=3.6"]
    assert remedy(missing_packages(), "win32", "nowhere").endswith('pip install "pyproj>=3.6"')
    assert all(f'"{name}>={least}"' in (ROOT / "pyproject.toml").read_text() for name, least in REQUIRED.items())
