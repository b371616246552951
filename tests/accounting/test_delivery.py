"""A collapse reaches the reader of every verb."""

import json

import pyogrio
import pytest
from scanned import BREACHED, GROUND, LONG_WALL, STATIONS, face, sampled
from simulated import SITE, write_las

import splinedeform
from splinedeform.cli import main


@pytest.mark.parametrize("verb", ["compare", "track", "series"])
def test_a_collapse_is_in_the_terminal_on_page_one_in_the_summary_and_in_a_layer(
    verb, collapse_files, tmp_path, capsys
):
    files = collapse_files[:: 1 if verb == "series" else 2]
    assert main([verb, *map(str, files), "--alarm", "10mm", "--out", str(tmp_path)]) == 0
    page_one = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<table>")[0]
    for text in (capsys.readouterr().out, page_one):
        assert "is gone or was not scanned" in text
        assert "No movement" not in text
    (patch,) = json.loads((tmp_path / "summary.json").read_text())["missing"]
    assert (patch["sheet"], patch["area_m2"]) == ("wall", pytest.approx(16, rel=0.2))
    assert pyogrio.read_bounds(tmp_path / "missing.gpkg")[1][::2, 0] - SITE[0] == pytest.approx([4, 8], abs=0.4)


def test_no_movement_comes_with_its_share_and_the_layer_of_an_earlier_run_goes(collapse_files, tmp_path, capsys):
    (tmp_path / "missing.gpkg").write_bytes(b"old")
    main(["compare", *map(str, collapse_files[:2]), "--out", str(tmp_path)])
    share = json.loads((tmp_path / "summary.json").read_text())["measured_share"]
    assert f"No movement was detected. That speaks for the {share:.0%} of the scan" in capsys.readouterr().out
    assert not (tmp_path / "missing.gpkg").exists()


def test_a_sheet_that_was_not_asked_for_is_not_missing(collapse_files):
    assert splinedeform.compare(*collapse_files[::2], sheets="ground").account.missing == []


def test_saved_surfaces_keep_their_viewpoints_and_can_tell_that_a_wall_is_gone(tmp_path):
    behind, frame = face((-3, 3, 0), (18, 0, 0), (0, 0, 7)), "auto"
    for k, walls in enumerate(([LONG_WALL], BREACHED)):
        scan = write_las(tmp_path / f"{k}.las", sampled([GROUND, behind, *walls], 20_000, k))
        frame = splinedeform.fit(scan, frame=frame, viewpoint=SITE + STATIONS)
        splinedeform.save(frame, tmp_path / f"{k}.npz")
    result = splinedeform.difference(tmp_path / "0.npz", tmp_path / "1.npz", tmp_path / "out")
    assert (result.verdict, result.zones) == ("moved", [])
    assert "m² is gone." in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
