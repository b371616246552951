import errno
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.progress import Progress
from splinedeform.core.base.store import Store
from splinedeform.core.io.staging import deliver


def test_a_full_disk_keeps_the_old_result_whole(tmp_path):
    def full(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a").write_text("old")
    with pytest.raises(SplineDeformError, match="No space left"):
        deliver({tmp_path / "a": lambda path: path.write_text("new"), tmp_path / "b": full}, Progress())
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a": "old"}


def test_an_input_is_never_overwritten(slab_files, tmp_path):
    later = shutil.copy(slab_files[1], tmp_path / "deformation.laz")
    with pytest.raises(SplineDeformError, match="overwrite an input"):
        splinedeform.compare(slab_files[0], later, tmp_path)
    assert later.read_bytes() == slab_files[1].read_bytes()


def test_a_file_in_place_of_the_folder_is_named(slab_files):
    with pytest.raises(SplineDeformError, match="in the way"):
        splinedeform.compare(*slab_files, slab_files[0])


def test_a_store_that_spills_to_disk_gives_back_its_points():
    store, points = Store(memory=1000), np.random.default_rng(0).normal(size=(3, 600))
    for start in range(0, 600, 100):
        store.append(start // 100 % 2, points[:, start : start + 100])
    for _ in range(2):
        np.testing.assert_array_equal(store[1], points.reshape(3, 3, 2, 100)[:, :, 1].reshape(3, -1))
    assert store.count == 600


def writing(text):
    return lambda path: path.write_text(text)


def test_what_other_programs_derived_from_the_old_file_goes_with_it(tmp_path):
    for name in ("a.tif", "a.tif.ovr", "a.tif.aux.xml", "a.tif.msk", "b.gpkg-wal", "a.tif.bak"):
        (tmp_path / name).write_text("old")
    deliver({tmp_path / "a.tif": writing("new"), tmp_path / "b.gpkg": writing("new")}, Progress())
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.tif", "a.tif.bak", "b.gpkg"]


def test_one_locked_target_keeps_the_old_result_whole(tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if tmp_path / "b" in (source, target):
            raise PermissionError(errno.EACCES, "Access is denied", str(tmp_path / "b"))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    for name in "ab":
        (tmp_path / name).write_text("old")
    with pytest.raises(SplineDeformError, match=r"b: Access is denied\. Close it"):
        deliver({tmp_path / name: writing("new") for name in "abc"}, Progress())
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a": "old", "b": "old"}


KILLED = """
import os, pathlib, sys
from splinedeform.core.base.progress import Progress
from splinedeform.core.io.staging import deliver
deliver({pathlib.Path(sys.argv[1]): lambda path: os._exit(9)}, Progress())
"""


def test_the_next_run_removes_what_a_killed_one_left_but_not_what_a_live_one_has(tmp_path):
    def slow(path):
        path.write_text("first")
        deliver({tmp_path / "second": writing("second")}, Progress())

    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "a"], check=False)
    assert len(list(tmp_path.iterdir())) == 1
    deliver({tmp_path / "first": slow}, Progress())
    assert sorted(each.name for each in tmp_path.iterdir()) == ["first", "second"]


def test_drafts_are_written_in_a_folder_with_the_usual_permissions(tmp_path):
    (tmp_path / "usual").mkdir()
    deliver({tmp_path / "a": lambda path: path.write_text(str(path.parents[1].stat().st_mode))}, Progress())
    assert int((tmp_path / "a").read_text()) == (tmp_path / "usual").stat().st_mode
