"""Fixtures for all tests, and the rule that QGIS tests are skipped only outside CI."""

import gc
import os
from importlib.util import find_spec

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # test processes already fill the cores
os.environ["PROJ_NETWORK"] = "OFF"  # conda turns it on, and PROJ would then fetch grids

import pytest
import scanned
import simulated

import splinedeform
from splinedeform.core.base.allocator import reuse_freed_memory

HAS_QGIS = find_spec("qgis") is not None
collect_ignore = [] if HAS_QGIS else ["algorithms", "plugin"]
pytest_plugins = ["qgis_fixtures"] if HAS_QGIS else []


def pytest_configure(config):
    """Test processes that fill the machine are a tenth faster if each keeps to one core, and to its freed memory."""
    reuse_freed_memory()
    worker = getattr(config, "workerinput", None)
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if worker and worker["workercount"] == len(cores):
        os.sched_setaffinity(0, {cores[int(worker["workerid"].removeprefix("gw")) % len(cores)]})


def pytest_collection_finish():
    """The libraries are loaded by now, and no later collection of garbage need go through them."""
    gc.collect()
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    if not HAS_QGIS:
        terminalreporter.write_line("The QGIS tests did not run: install micromamba, mamba or conda, then `make test`.")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if os.environ.get("CI") and (skipped or not HAS_QGIS):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def slab_files(tmp_path_factory):
    """Two small scans of a level slab that sinks by 8 mm in a bowl."""
    return simulated.SLAB.write_pair(tmp_path_factory.mktemp("slab"), 20_000)


@pytest.fixture(scope="session")
def wall_files(tmp_path_factory):
    return simulated.WALL.write_pair(tmp_path_factory.mktemp("wall"), 20_000)


@pytest.fixture(scope="session")
def slab_result(slab_files):
    return splinedeform.compare(*slab_files)


@pytest.fixture(scope="session")
def yard_files(tmp_path_factory):
    """Three yearly scans of the ground and two walls, of which one bulges by 8 mm a year. The second has a van."""
    return scanned.write_yard(tmp_path_factory.mktemp("yard"))


@pytest.fixture(scope="session")
def collapse_files(tmp_path_factory):
    return scanned.write_collapse(tmp_path_factory.mktemp("collapse"))
