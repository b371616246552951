"""With the real Open3D."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread
from simulated import SLAB, TUNNEL, write_las

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.cli import main
from splinedeform.core.preview.scene import result_scene, surface_scene


def picture(source, path, **options):
    splinedeform.preview(source, path, **options)
    return imread(path)[:-110, :, :3]


def share(image, test):
    return np.mean(test(*np.moveaxis(image, 2, 0)))


def test_a_result_shows_its_bowl_in_blue_on_grey_and_exaggeration_changes_it(slab_result, tmp_path):
    image = picture(slab_result, tmp_path / "a.png", exaggeration=1)
    assert 0.01 < share(image, lambda r, g, b: b > r + 0.2) < 0.2
    assert share(image, lambda r, g, b: r > b + 0.2) < 0.002
    assert share(image, lambda r, g, b: (r == b) & (r < 0.9)) > 0.1
    assert np.mean(image != picture(slab_result, tmp_path / "b.png", exaggeration=200)) > 0.02


def test_the_picture_is_the_same_at_map_coordinates_and_near_zero(tmp_path):
    xyz = SLAB.but(size=(0.5, 0.4)).scan(0, 5000).round(4)
    far, near = write_las(tmp_path / "far.las", xyz), write_las(tmp_path / "near.las", xyz - xyz[0], None)
    assert main(["preview", str(far), "--png", str(tmp_path / "far.png")]) == 0
    assert (
        np.mean(np.abs(imread(tmp_path / "far.png")[:-110, :, :3] - picture(near, tmp_path / "near.png")) > 0.05)
        < 0.001
    )


def test_a_deformation_cloud_is_coloured_by_its_deformation(slab_files, tmp_path):
    splinedeform.compare(*slab_files, tmp_path)
    image = picture(tmp_path / "deformation.laz", tmp_path / "a.png")
    assert share(image, lambda r, g, b: b > r + 0.2) > 0.002 > share(image, lambda r, g, b: g > np.maximum(r, b) + 0.1)


def test_the_scene_of_a_tunnel_is_closed_and_has_its_control_net():
    earlier, later = TUNNEL.surfaces(15_000)
    scene = surface_scene(earlier)
    n, m = earlier.spline.control_points.shape
    assert len(scene.net) == (n - 1) * m + n * m
    assert np.abs(scene.vertices.mean(axis=0)).max() < 1e-6
    assert np.linalg.norm(
        result_scene(splinedeform.difference(earlier, later).record).shifts, axis=1
    ).max() == pytest.approx(0.006, rel=0.2)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_the_window_opens_in_a_process_of_its_own(slab_files):
    script = f"import splinedeform, sys; p = splinedeform.preview({str(slab_files[0])!r}); "
    script += "print(p.poll(), 'open3d' in sys.modules); p.kill()"
    done = subprocess.run(["xvfb-run", "-a", sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["None", "False"]


def test_a_picture_may_not_replace_the_input(slab_files):
    with pytest.raises(SplineDeformError, match="overwrite"):
        splinedeform.preview(slab_files[0], slab_files[0])
