"""The benchmarks can be imported, their scorers are right, and the docs name commands that exist."""

import re
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "benchmarks"
SCRIPTS = {each.name for each in FOLDER.glob("*.py") if '__name__ == "__main__"' in each.read_text("utf-8")}


@pytest.fixture(scope="module")
def load():
    """Imports a module as the scripts do. Their plain names are forgotten afterwards."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        yield import_module
    ours = {each.stem for each in FOLDER.iterdir()}
    for name in [each for each in sys.modules if each.partition(".")[0] in ours]:
        del sys.modules[name]


def test_every_script_can_be_imported(load):
    assert all(callable(load(name.removesuffix(".py")).main) for name in SCRIPTS)


def test_make_figures_runs_every_script_and_the_docs_name_no_other(load):
    parts = load("figures").PARTS
    pages = "\n".join(each.read_text("utf-8") for each in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    named, run = re.findall(r"python benchmarks/([^`\n]+)", pages), [each for part in parts.values() for each in part]
    assert {each.split()[0] for each in run} == SCRIPTS - {"figures.py"}
    assert {each.split()[0] for each in named} | {"figures.py", "peers.py"} == SCRIPTS
    for script, *words in map(str.split, named + run):
        source = (FOLDER / script).read_text("utf-8")
        assert [each for each in words if each.startswith("--") and f'"{each}"' not in source] == [], script
    assert set(" ".join(re.findall(r'PARTS="?([a-z_ ]+)', pages)).split()) <= set(parts)
    assert [each for each in re.findall(r"\bbenchmarks/[\w/]+\.\w+", pages) if not (ROOT / each).exists()] == []


def test_the_peers_have_figures_for_every_case(load):
    stored = load("scorers.peers").stored()
    assert set(stored["scenes"]) == set(load("simulators.scenes").SCENES)
    assert set(stored["sites"]) == set(load("simulators.surveys").SITES)
    assert set(stored["lifted"]) == set(load("simulators.pairs").LIFTED)


def test_a_scene_moves_by_its_truth_and_the_scorer_measures_a_known_error(load, tmp_path):
    pairs, score = load("simulators.pairs"), load("scorers.maps").score_pair
    pair = pairs.scanned(load("simulators.scenes").floor(), tmp_path, 50_000, 1)
    deepest = pair.probes[pair.change.argmin()]
    before, after = (xyz[np.linalg.norm(xyz - deepest, axis=1) < 0.5, 2] for xyz in map(pairs.ground, pair.files))
    assert after.mean() - before.mean() == pytest.approx(-0.004, abs=0.0007)  # about 150 points with 2 mm of noise

    def scored(value, lod95):
        attributes = {"deformation": value, "lod95": np.full(len(value), lod95)}
        return score(pair, SimpleNamespace(points=SimpleNamespace(xyz=pair.probes, attributes=attributes)))

    wide, narrow, blind = scored(pair.change - 2e-4, 3e-4), scored(pair.change - 2e-4, 1e-4), scored(0 * pair.change, 1)
    assert wide["rmse_mm"] == pytest.approx(0.2, abs=0.001)
    assert (wide["answered"], wide["coverage"], wide["false_alarms"], wide["detected"]) == (1, 1, 0, 1)
    assert (narrow["coverage"], narrow["false_alarms"], blind["detected"]) == (0, 1, 0)


def test_the_parts_carry_on_past_a_failure(load, tmp_path, monkeypatch, capsys):
    figures = load("figures")
    (tmp_path / "end.py").write_text("import sys; print('| table |'); sys.exit(int(sys.argv[1]))")
    parts = {"broken": ["end.py 1"], "short": [f"end.py {figures.MISSED}"], "real_one": ["end.py DATA"]}
    monkeypatch.setattr(figures, "HERE", tmp_path)
    monkeypatch.setattr(figures, "PARTS", parts)
    assert figures.main(["--out", str(tmp_path)]) == 1
    assert "| table |" in (tmp_path / "short.md").read_text()
    assert "| real_one | skipped" in capsys.readouterr().out
    assert figures.main(["short", "real_one", "--out", str(tmp_path)]) == 0
