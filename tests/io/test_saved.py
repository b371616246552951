import json

import numpy as np
import pytest
from simulated import TUNNEL

import splinedeform
from splinedeform import SplineDeformError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    pair, folder = TUNNEL.surfaces(15_000), tmp_path_factory.mktemp("saved")
    for k, each in enumerate(pair):
        splinedeform.save(each, folder / f"{k}.npz")
    return pair, folder


def test_saved_surfaces_give_the_same_comparison(saved):
    pair, folder = saved
    again = splinedeform.difference(folder / "0.npz", folder / "1.npz")
    assert splinedeform.summarize(again) == splinedeform.summarize(splinedeform.difference(*pair))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:5000], lambda data: data[:9000] + bytes(4000) + data[13_000:], lambda data: b"text"]
)
def test_a_damaged_file_is_named(saved, tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage((saved[1] / "0.npz").read_bytes()))
    with pytest.raises(SplineDeformError, match=r"bad\.npz is damaged"):
        splinedeform.load(tmp_path / "bad.npz")


def test_a_newer_format_asks_for_an_update(saved, tmp_path):
    with np.load(saved[1] / "0.npz") as file:
        header = json.loads(str(file["header"])) | {"version": 99}
    np.savez(tmp_path / "new.npz", header=json.dumps(header))
    with pytest.raises(SplineDeformError, match="newer SplineDeform"):
        splinedeform.load(tmp_path / "new.npz")


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "pickle.npz", header=np.array({"version": 1}, dtype=object))
    with pytest.raises(SplineDeformError, match="damaged"):
        splinedeform.load(tmp_path / "pickle.npz")
