"""Shows a saved scene with Open3D: `python viewer.py SCENE.npz [PICTURE.png]`.

It runs as a program of its own and imports nothing of the package, so that a graphics driver's crash takes
nothing else down, and so that it starts whatever the plugin's folder is called.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import open3d as o3d
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import imsave

WIDTH, HEIGHT, LEGEND_HEIGHT = 1280, 800, 110
READY = "splinedeform viewer ready"
KEYS = "arrow up, down: exaggeration; C: control net; drag: turn; wheel: zoom"
_UP_KEY, _DOWN_KEY = 265, 264


class Viewer:
    def __init__(self, scene: dict[str, Any], interactive: bool) -> None:
        self.scene, self.interactive = scene, interactive
        self.exaggeration, self.net_shown = float(scene["exaggeration"]), bool(scene["show_net"])
        eye = scene["eye"]
        right = np.cross([0, 0, 1] if abs(eye[2]) < 0.99 else [0, 1, 0], eye)
        right /= np.linalg.norm(right)
        self.axes = np.array([right, np.cross(eye, right), eye])
        self.body: Any = o3d.geometry.TriangleMesh() if len(scene["faces"]) else o3d.geometry.PointCloud()
        self.legend, self.net = o3d.geometry.TriangleMesh(), o3d.geometry.LineSet()
        self.window = o3d.visualization.VisualizerWithKeyCallback()
        if not self.window.create_window(f"SplineDeform: {scene['title']}", WIDTH, HEIGHT, visible=interactive):
            sys.exit("Open3D could not open a window or an OpenGL context.")
        settings = self.window.get_render_option()
        settings.light_on, settings.mesh_show_back_face, settings.point_size = False, not scene["see_through"], 2.5
        self.shape()
        for each in (self.body, self.net, self.legend):
            if not each.is_empty():
                self.window.add_geometry(each)
        self.aim()

    def shape(self) -> None:
        """Set all geometry for the current exaggeration."""
        scene, vectors = self.scene, o3d.utility.Vector3dVector
        vertices = scene["vertices"] + self.exaggeration * scene["shifts"]
        if len(scene["faces"]):
            self.body.vertices, self.body.triangles = vectors(vertices), o3d.utility.Vector3iVector(scene["faces"])
            # Open3D's own lamps would tint the colours that the legend promises, so shade only gently.
            light = np.abs(
                np.asarray(self.body.compute_vertex_normals().vertex_normals) @ ([-0.4, 0.6, 0.69] @ self.axes)
            )
            self.body.vertex_colors = vectors(scene["colours"] * (0.68 + 0.32 * light[:, None]))
        else:
            self.body.points, self.body.colors = vectors(vertices), vectors(scene["colours"])
        ends = scene["net"].reshape(-1, 3) + 0.002 * np.ptp(scene["vertices"], axis=0).max() * self.axes[2]
        self.net.points = vectors(ends if self.net_shown else 0 * ends)
        self.net.lines = o3d.utility.Vector2iVector(np.arange(len(ends)).reshape(-1, 2))
        self.net.paint_uniform_color([0.15, 0.15, 0.15])
        if self.interactive:
            self.hang_legend()

    def legend_image(self) -> Any:
        scene = self.scene
        figure = Figure((WIDTH / 100, LEGEND_HEIGHT / 100), 100)
        scale = ScalarMappable(Normalize(*scene["limits"]), ListedColormap(scene["ramp"]))
        bar = figure.colorbar(scale, figure.add_axes((0.25, 0.5, 0.5, 0.18)), orientation="horizontal", extend="both")
        bar.set_label(
            f"{scene['label']}{f'; exaggerated {self.exaggeration:g} times' if scene['shifts'].any() else ''}", size=13
        )
        figure.text(
            0.5, 0.8, KEYS if self.interactive else str(scene["title"]).replace("$", r"\$"), ha="center", size=13
        )
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., :3] / 255

    def hang_legend(self) -> None:
        """As a board below the object, with one vertex for each pixel, since this window has no text of its own."""
        image, seen = self.legend_image(), self.scene["vertices"] @ self.axes.T
        (low, high), (row, column) = (seen.min(axis=0), seen.max(axis=0)), np.indices(image.shape[:2])
        pixel = max(high[0] - low[0], 1.6 * (high[1] - low[1])) / WIDTH
        x, y = (low[0] + high[0]) / 2 + (column - WIDTH / 2) * pixel, low[1] - (row + 40) * pixel
        index = row * WIDTH + column
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        self.legend.vertices = o3d.utility.Vector3dVector(np.stack([x, y, 0 * x], axis=2).reshape(-1, 3) @ self.axes)
        self.legend.triangles = o3d.utility.Vector3iVector(np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3))
        self.legend.vertex_colors = o3d.utility.Vector3dVector(image.reshape(-1, 3))

    def aim(self) -> None:
        """Fill the window, through a long lens."""
        body = self.scene["vertices"] + self.exaggeration * self.scene["shifts"]
        everything = np.vstack([body, np.asarray(self.legend.vertices)])
        seen, view = everything @ self.axes.T, self.window.get_view_control()
        width, height, _ = np.ptp(seen, axis=0)
        view.change_field_of_view(-9)
        view.set_front(self.axes[2])
        view.set_up(self.axes[1])
        view.set_lookat((seen.min(axis=0) + seen.max(axis=0)) / 2 @ self.axes)
        view.set_zoom(0.62 * max(height, width * HEIGHT / WIDTH) / np.ptp(everything, axis=0).max())

    def change(self, factor: float = 1, toggle: bool = False) -> bool:
        self.exaggeration, self.net_shown = self.exaggeration * factor, self.net_shown != toggle
        self.shape()
        return True

    def show(self) -> None:
        self.window.register_key_callback(_UP_KEY, lambda _: self.change(2))
        self.window.register_key_callback(_DOWN_KEY, lambda _: self.change(0.5))
        self.window.register_key_callback(ord("C"), lambda _: self.change(toggle=True))
        print(READY, flush=True)
        self.window.run()

    def photograph(self, path: str) -> None:
        picture = np.asarray(self.window.capture_screen_float_buffer(do_render=True))
        legend = self.legend_image()
        margin = (picture.shape[1] - WIDTH) // 2  # a high-resolution screen gives more pixels than were asked for
        legend = np.pad(
            legend, ((0, 0), (max(margin, 0), max(picture.shape[1] - WIDTH - margin, 0)), (0, 0)), constant_values=1
        )
        imsave(path, np.clip(np.vstack([picture, legend[:, : picture.shape[1]]]), 0, 1), format="png")


if __name__ == "__main__":
    with np.load(sys.argv[1]) as file:
        viewer = Viewer(dict(file), interactive=len(sys.argv) < 3)
    if viewer.interactive:
        viewer.show()
    else:
        viewer.photograph(sys.argv[2])
