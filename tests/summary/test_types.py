"""Real summaries have exactly the keys and the types that `core/schema` declares."""

import ast
import importlib
import typing
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from declared import mismatches
from scanned import BREACHED, GROUND, LONG_WALL, sampled
from simulated import SITE, SLAB, Structure, dome, flat, surfaces

import splinedeform
from splinedeform import Places, Polygons
from splinedeform.core.schema.annexes import ProfilesSummary, SamplesSummary
from splinedeform.core.schema.comparison import ComparisonSummary, PairSummary
from splinedeform.core.schema.series import SeriesSummary
from splinedeform.core.schema.site import ExportSummary, RecordSummary, SiteSummary, SurfaceSummary
from splinedeform.core.schema.tracking import TrackingSummary
from splinedeform.core.summary.news import Digest
from splinedeform.core.summary.verdicts import verdict

CORE = Path(splinedeform.__file__).parent / "core"
YEARS = [datetime(2020 + k, 1, 1) for k in range(9)]


def terms(x, y):
    """Limits, sections, and an area with a monitoring point at this place."""
    ring = SITE[:2] + [x, y] + 1.5 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    points = Places(["on", "off"], [SITE[None, :2] + [x, y], SITE[None, :2] + 500])
    return {"warning": "3mm", "alarm": "6mm", "areas": Polygons([[ring]]), "points": points, "density": 2}


def assert_declared(result, kind):
    summary = splinedeform.summarize(result)
    assert mismatches(summary, kind) == []
    return summary


def ground(change, lifts):
    scans = (
        Structure((8, 6), flat(0, 0), lambda a, b, k=k: change(k, a, b)).scan(1, 2500, k) for k in range(len(lifts))
    )
    return surfaces([each + np.array([0, 0, lift]) for each, lift in zip(scans, lifts)], "horizontal")


@pytest.fixture(scope="module")
def slab():
    return SLAB.surfaces(6000)


def test_a_site_that_lacks_a_part():
    pair = surfaces([sampled([GROUND, *each], 8000, k) for k, each in enumerate(([LONG_WALL], BREACHED))])
    result = splinedeform.difference(*pair, **terms(2, -1), every=4)
    summary = assert_declared(result, ComparisonSummary)
    assert all([summary["missing"], summary["named_areas"][0]["surfaces"], summary["sections"], summary["points"]])
    assert_declared(result.site, SiteSummary)
    assert_declared(result.earlier, SurfaceSummary)
    assert_declared(result.record, RecordSummary)
    assert_declared(result.samples, SamplesSummary)
    assert_declared(result.profiles, ProfilesSummary)


def test_one_aligned_sheet_and_its_export(slab):
    summary = assert_declared(splinedeform.difference(*slab, **terms(6, 4), align=True), ComparisonSummary)
    assert summary["zones"]
    assert summary["datum"]["alignment"]
    assert_declared(splinedeform.export(slab[0]), ExportSummary)


def test_a_form(slab):
    assert assert_declared(splinedeform.compare("plane", slab[1]), ComparisonSummary)["reference"]["straightedge"]


def test_a_tracking(slab):
    assert assert_declared(splinedeform.track(*slab, **terms(6, 4)), TrackingSummary)["peak"]


def test_a_series():
    epochs = ground(lambda k, a, b: -0.005 * k * dome(a, b, (4, 3), 1.5), [0, 0, 0])
    series = splinedeform.series(epochs, dates=YEARS[:3], **terms(4, 3), rate_alarm="2mm/year")
    assert assert_declared(series, SeriesSummary)["areas"]
    assert mismatches(series.previous[-1].summary, PairSummary) == []


def test_a_site_that_rises_and_sinks_again_as_a_whole_is_said_to_move_irregularly():
    lifts = 0.004 * np.sin(np.linspace(0, np.pi, 9))
    series = splinedeform.series(ground(lambda k, a, b: 0 * a, lifts), dates=YEARS)
    summary = assert_declared(series, SeriesSummary)
    assert summary["series_datum"]["offsets"]["behaviour"] == "irregular"
    assert "the stable part as a whole is moving irregularly" in " ".join(verdict(summary))


def test_the_check_finds_what_is_missing_undeclared_or_of_another_type(slab):
    summary = splinedeform.summarize(slab[0].site)
    summary["units"] = {"plan": None, "height": "m"}
    found = ["level is missing", "height is not declared", "plan is NoneType"]
    assert mismatches(summary, SiteSummary) == [f"summary.units.{each}" for each in found]


def test_every_key_that_is_only_asked_for_is_declared():
    """mypy does not check the key in `row.get("key")` or in `"key" in row`."""
    modules = (
        importlib.import_module(f"splinedeform.core.schema.{x.stem}") for x in (CORE / "schema").glob("[!_]*.py")
    )
    kinds = [Digest, *(each for module in modules for each in vars(module).values() if typing.is_typeddict(each))]
    asked = set()
    for path in (path for folder in ("summary", "report", "delivery") for path in (CORE / folder).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get":
                asked.add(getattr(node.args[0], "value", None))
            elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
                asked.add(getattr(node.left, "value", None))
    keys = {each for each in asked if isinstance(each, str) and each.isidentifier()}
    no_keys = {"withheld", "side", "rate", "time"}  # these are looked for in texts and in other tables
    assert keys - no_keys <= {key for kind in kinds for key in kind.__annotations__}
