import errno
import shutil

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
