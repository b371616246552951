import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import laspy
import numpy as np
import pytest
from simulated import SLAB, write_las
from threadpoolctl import threadpool_info, threadpool_limits

import splinedeform
from splinedeform.cli import main
from splinedeform.core.verbs.demo_scans import SITE, embankment_change


def test_demo_finds_its_own_movement_and_prints_the_report(tmp_path):
    command = [sys.executable, "-m", "splinedeform", "demo", "--out", "here"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert Path(done.stdout.splitlines()[-1].removeprefix("Wrote ")).samefile(tmp_path / "here" / "report.html")
    cloud = laspy.read(tmp_path / "here" / "deformation.laz")
    x, y, z = (cloud.xyz - SITE).T
    assert np.mean(np.abs(cloud["deformation"] - embankment_change(x, np.hypot(y, z)))) < 0.0001


def test_the_three_steps_chain(slab_files, tmp_path, monkeypatch, slab_result):
    monkeypatch.chdir(tmp_path)
    assert main(["fit", str(slab_files[0]), "--out", "a"]) == 0
    assert main(["fit", str(slab_files[1]), "--out", "b", "--frame", "a/surface.npz"]) == 0
    assert main(["difference", "a/surface.npz", "b/surface.npz", "--out", "c"]) == 0
    assert json.loads(Path("c/summary.json").read_text())["median_deformation_m"] == np.nanmedian(
        slab_result.deformation
    )


def _cut(path, share):
    data = write_las(path, SLAB.scan(1, 5000)).read_bytes()
    path.write_bytes(data[: int(share * len(data))])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.laz", lambda path: None, "does not exist"),
        ("empty.laz", Path.touch, "is empty"),
        ("cut.laz", lambda path: _cut(path, 0.6), "truncated"),
        ("cut.las", lambda path: _cut(path, 0.6), "truncated"),
        ("header.las", lambda path: _cut(path, 0.001), "truncated"),
        ("words.las", lambda path: path.write_text("not a scan\n" * 99), "cannot be read as LAS"),
        ("none.las", lambda path: write_las(path, np.zeros((0, 3))), "no points"),
        ("photo.jpg", lambda path: path.write_bytes(b"x"), "known type"),
    ],
)
def test_a_bad_file_gets_one_message_and_no_result(slab_files, tmp_path, capfd, name, make, cause):
    make(tmp_path / name)
    assert main(["compare", str(slab_files[0]), str(tmp_path / name), "--out", str(tmp_path / "out")]) == 1
    (message,) = capfd.readouterr().err.splitlines()
    assert name in message
    assert cause in message
    assert not (tmp_path / "out").exists()


def test_a_wrong_flag_exits_with_status_2():
    with pytest.raises(SystemExit, match="2"):
        main(["compare", "a.laz", "b.laz", "--out", "x", "--criterion", "best"])


def test_ctrl_c_during_start_up_is_a_plain_cancel(monkeypatch, capsys):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr("splinedeform.cli.main", interrupted)
    assert import_module("splinedeform.__main__").main() == 130
    assert "cancelled" in capsys.readouterr().err


def test_blas_has_one_thread_during_a_run_and_its_own_again_after(slab_files):
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    seen = set()
    with threadpool_limits(2, "blas"):
        splinedeform.parameterize(slab_files[0], progress=lambda *_: seen.update(threads()))
        assert (seen, threads()) == ({1}, {2})
