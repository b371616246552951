"""Choosing the kind of base surface, and fitting it."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array, first_of_each
from ..base.errors import SplineDeformError
from ..clutter.one_layer import NotOneSheet, is_boxlike
from .base_fit import smooth_base
from .plane import UP, PlaneBase, dot, tilt
from .sides import ENCLOSING
from .survey import ENOUGH, FEWEST_POINTS, MOSTLY, Survey, View
from .tube import tube_coordinates
from .unroll import Unrolled

#: Degrees: the most tilt for `horizontal`, and the most bend for `plane`.
LEVEL_TILT, PLANE_BEND = 5.0, 10.0
#: Up to this bend in degrees, the plane's own coordinates are near enough to metres on the surface.
GENTLE = 25.0
#: The steepest surface, in degrees, that is mapped in plan.
GROUND = 60.0
#: A base follows landforms only if levelling them would use up less than this share of its radius of curvature.
FOLDING = 0.4


def choose_base(survey: Survey) -> tuple[str, View, str]:
    """The simplest kind of frame that fits, and why."""
    plane = survey.plane
    if plane.explained >= MOSTLY and plane.bend <= PLANE_BEND:
        return _flat(survey, f"the surface is flat to within {plane.bend:.0f}°")
    view = _curved(survey, None)
    if plane.explained >= MOSTLY and is_ground(view.spread[1]) and _folds(view):
        return _flat(survey, "the ground has heaps, banks or gullies")
    if view.domain.periodic:
        return "tube", view, f"the surface closes round an axis, with a perimeter of {view.domain.extent[1]:.1f} m"
    normals = view.spread[1][::8]
    turn = np.degrees(np.arccos(np.clip(np.quantile((normals @ normals.T).min(axis=1), 0.05), -1, 1)))
    return "freeform", view, f"the surface is open and turns through {'180° or more' if turn > 172 else f'{turn:.0f}°'}"


def is_ground(normals: Array) -> bool:
    upward = normals @ UP
    return bool(np.quantile(upward * np.sign(upward.mean()), 0.03) > np.cos(np.radians(GROUND)))


def _flat(survey: Survey, form: str) -> tuple[str, View, str]:
    angle = tilt(survey.plane.spread[1][0])
    kind, view = ("horizontal", View(survey, PlaneBase(np.eye(3)))) if angle < LEVEL_TILT else ("plane", survey.plane)
    return kind, view.checked(), f"{form} and tilts by {angle:.0f}°"


def _folds(view: View) -> bool:
    """Whether a base's normals would cross if the ground were levelled. It then cannot measure cut and fill."""
    places, (points, normals) = view.domain.about(4000), view.spread
    up = view.survey.plane.spread[1][0]
    level = points @ up * np.sign(np.mean(normals @ up))
    cells = places.cell(*view.base.project(points.T)[:2])
    return bool(np.quantile(view.base.spreading(places).take(cells) * (level - np.median(level)), 0.99) > FOLDING)


def requested_base(survey: Survey, kind: str) -> View:
    """A base of the kind that the user asked for, if it can hold the cloud."""
    if kind in ("freeform", "tube"):
        return _curved(survey, kind)
    view = survey.plane if kind == "plane" else View(survey, PlaneBase(np.eye(3)))
    if view.explained < ENOUGH or (kind == "horizontal" and tilt(survey.plane.spread[1][0]) > 80):
        raise SplineDeformError(
            f"{survey.name} is too steep or too curved for the {kind} frame: seen from there, much of it is edge-on or "
            "hidden. Use the frame 'auto' and the direction 'normal', or crop the cloud to one surface."
        )
    return view.checked()


def _curved(survey: Survey, kind: str | None) -> View:
    """A freeform or tube base, as asked for or as the form suggests."""
    plane, patches = survey.plane, survey.patches
    if is_boxlike(patches.normals):
        raise NotOneSheet(survey.name, "it has flat faces in all three directions, like a building")
    over_plane = kind != "tube" and plane.explained >= ENOUGH
    if not (over_plane and plane.explained >= MOSTLY and plane.bend <= GENTLE) and len(patches.index) >= FEWEST_POINTS:
        try:
            return _unrolled(survey, kind)
        except NotOneSheet:
            if not over_plane:
                raise
    if not over_plane:
        raise SplineDeformError(f"{survey.name} has too few points on flat patches to show the form of a tube.")
    kept = plane.checked().on_sheet
    u, v, offset = kept[:, first_of_each(plane.domain.about(8000).cell(*kept[:2]))]
    foot, _, _, normal = plane.base.geometry(u, v)
    return View(survey, smooth_base(foot + offset[:, None] * normal, np.column_stack([u, v])))


def _unrolled(survey: Survey, kind: str | None) -> View:
    sheet = Unrolled.of(survey.patches)
    survey.progress(0.4)
    if kind == "freeform" and sheet.closed:
        raise SplineDeformError(f"{survey.name} closes round an axis, so it needs the frame 'tube' or 'auto'.")
    if kind == "tube" and np.linalg.norm(sheet.normals.mean(axis=0)) > ENCLOSING:
        raise SplineDeformError(f"{survey.name} does not reach round an axis, so it is no tube. Use the frame 'auto'.")
    uv, perimeter = tube_coordinates(sheet) if kind == "tube" or sheet.closed else (_upright(sheet), None)
    if sheet.facing_share(perimeter / 16 if perimeter else np.ptp(uv, axis=0).min() / 8) > 0.4:
        raise NotOneSheet(survey.name, "it has two faces close behind each other")
    if not perimeter and np.sqrt(np.trace(sheet.misfit) / 2) > 0.22:
        raise NotOneSheet(survey.name, "it has faces on too many sides to be laid flat")
    base = smooth_base(sheet.centres, uv, perimeter)
    _, along_u, along_v, _ = base.geometry(*base.seeds.T)
    area = dot(np.cross(along_u, along_v), sheet.normals)
    if np.mean(area * np.sign(np.median(area)) < 0.1) > 0.05:
        raise NotOneSheet(survey.name, "no smooth surface follows it without folding")
    return View(survey, base).checked(MOSTLY)


def _upright(sheet: Unrolled) -> Array:
    """Flat coordinates turned so that v runs uphill if that is one direction, or else u runs lengthwise."""
    height = sheet.centres[:, 2] - sheet.centres[:, 2].mean()
    uphill = np.linalg.lstsq(sheet.uv, height, rcond=None)[0]
    if np.linalg.norm(uphill) > 0.3 and np.std(height - sheet.uv @ uphill) < 0.5 * np.std(height):
        angle = np.arctan2(uphill[1], uphill[0]) - np.pi / 2
    elif np.linalg.norm(sheet.normals.mean(axis=0)) < ENCLOSING:  # a vault or a lining, however short
        angle = np.arctan2(sheet.straightest[1], sheet.straightest[0])
    else:
        angles = np.radians(np.arange(0, 180, 0.25))
        lengths = np.ptp(sheet.uv[::4] @ np.array([np.cos(angles), np.sin(angles)]), axis=0)
        widths = np.roll(lengths, len(angles) // 2)
        angle = angles[np.argmin(np.where(lengths >= widths, lengths * widths, np.inf))]
    return sheet.uv @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
