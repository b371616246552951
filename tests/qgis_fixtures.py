"""Real QGIS, started once, with the plugin loaded."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from qgis.analysis import QgsPdalAlgorithms
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
)

import splinedeform

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
ROOT = Path(splinedeform.__file__).parent
_RUNNING = []  # QGIS crashes if Python collects it while layers are alive


@pytest.fixture(scope="session")
def qgis_plugin(tmp_path_factory):
    application = QgsApplication([], False, str(tmp_path_factory.mktemp("profile")))
    application.initQgis()
    sys.path.append(str(Path(application.pkgDataPath()) / "python" / "plugins"))
    from processing.core.Processing import Processing

    Processing.initialize()
    if not application.processingRegistry().providerById("pdal"):  # older versions add it on the desktop only
        application.processingRegistry().addProvider(QgsPdalAlgorithms())
    plugin = splinedeform.classFactory(None)
    plugin.initProcessing()
    _RUNNING.extend([application, plugin])
    return plugin


@pytest.fixture
def project(qgis_plugin):
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture
def run(project):
    """Run an algorithm as the Python console does. With `load`, its layers are added to the project."""
    import processing

    def run(algorithm, *, load=False, feedback=None, **parameters):
        context = QgsProcessingContext()
        context.setProject(project)
        values = {name: str(each) if isinstance(each, Path) else each for name, each in parameters.items()}
        if isinstance(algorithm, str) and ":" not in algorithm:
            algorithm = f"splinedeform:{algorithm}"
        if load and "CLOUD" in values:  # the dialog does this for clouds; the console only for other layers
            values["CLOUD"] = QgsProcessingOutputLayerDefinition(values["CLOUD"], project)
        runner = processing.runAndLoadResults if load else processing.run
        return runner(algorithm, values, feedback=feedback or QgsProcessingFeedback(), context=context)

    return run


@pytest.fixture(scope="session")
def qgis_process(tmp_path_factory):
    """Call the qgis_process program on a clean profile that has the plugin enabled."""
    folder = tmp_path_factory.mktemp("qgis_process")
    (folder / "plugins").mkdir()
    (folder / "plugins" / "splinedeform-main").symlink_to(ROOT)
    environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(folder), "QGIS_PLUGINPATH": str(folder / "plugins")}

    def call(*arguments):
        command = ["qgis_process", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    assert call("plugins", "enable", "splinedeform-main").returncode == 0
    return call
