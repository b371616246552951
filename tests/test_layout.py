"""The rules that keep the package in one piece."""

import ast
import importlib.metadata
import inspect
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import splinedeform
from splinedeform.core.requests.calls import OPTIONS

ROOT = Path(splinedeform.__file__).parent
LAYERS = ["base", "schema", "splines", "selection", "parametric", "clutter", "frames", "sites", "epochs", "references"]
LAYERS += ["cells", "accounting", "registration", "deformation", "tracking", "monitoring", "history", "products", "io"]
LAYERS += ["summary", "report", "preview", "requests", "delivery", "verbs"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


def test_core_never_imports_qgis():
    found = {name.partition(".")[0] for path in (ROOT / "core").rglob("*.py") for name in imports(path)}
    assert "numpy" in found
    assert not found & {"qgis", "osgeo", "processing"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    used = {
        name.split(".")[2]
        for path in (ROOT / "core" / layer).glob("*.py")
        for name in imports(path)
        if name[:2] == ".."
    }
    assert not used & set(LAYERS[LAYERS.index(layer) + 1 :])


@pytest.mark.parametrize("verb", OPTIONS)
def test_python_has_the_options_of_the_other_front_ends(verb):
    parameters = inspect.signature(getattr(splinedeform, verb)).parameters
    assert {each.name: parameters[each.name].default for each in OPTIONS[verb]} == {
        each.name: each.default for each in OPTIONS[verb]
    }


def test_every_public_name_exists():
    assert all(getattr(splinedeform, name).__doc__ for name in splinedeform.__all__)


def test_the_wheel_lists_every_package():
    project = (ROOT / "pyproject.toml").read_text()
    folders = [
        path.parent.relative_to(ROOT)
        for top in ("core", "plugin", "algorithms")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    assert {".".join(each.parts) for each in folders} <= set(re.findall(r'"splinedeform\.([\w.]+)"', project))


def test_the_installed_package_and_the_changelog_have_the_plugins_version():
    assert importlib.metadata.version("splinedeform") == splinedeform.__version__
    assert (
        re.search(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)[1] == splinedeform.__version__
    )


def test_core_has_no_loose_modules_and_the_pipeline_never_enters_the_parametric_wing():
    assert sorted(each.stem for each in (ROOT / "core").glob("[!_]*")) == sorted(LAYERS)
    users = {
        path.parent.name
        for path in (ROOT / "core").rglob("*.py")
        if any("parametric" in each for each in imports(path))
    }
    assert users == set()


def test_the_algorithms_do_not_use_the_plugin():
    assert not [name for path in (ROOT / "algorithms").rglob("*.py") for name in imports(path) if ".plugin" in name]


@pytest.mark.parametrize("layer", LAYERS)
def test_the_modules_of_a_layer_form_no_cycle(layer):
    modules = (ROOT / "core" / layer).glob("*.py")
    graph = {path.stem: {name[1:] for name in imports(path) if re.fullmatch(r"\.\w+", name)} for path in modules}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_no_two_classes_of_core_share_a_name():
    names = [
        node.name
        for path in (ROOT / "core").rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert len(names) > 100
    assert sorted(names) == sorted(set(names))
