"""The open side of every sheet of a site: the side that the scanner saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..base.arrays import Array, in_box
from ..frames.plane import UP, dot, unit
from ..frames.sides import CLOSED, ENCLOSING, is_guess, open_side, points_inwards
from .facets import Facets

#: So many facets of each sheet look for the viewpoints, each along a ray of at most so many steps.
WITNESSES, RAY_STEPS = 16, 300
#: Fewer agreeing pairs of facets than this are no crease.
FEWEST_PAIRS = 4.0
#: A scanner stands about this many metres from the surface that it saw most densely.
STANDOFF = 1.0
#: No scanner stood between two faces that are less than so many metres apart.
PLATE = 0.5


@dataclass(frozen=True, eq=False)
class Faces:
    """The facets of all sheets, each with its sheet and the normal of that sheet's base."""

    facets: Facets
    owner: Array
    normals: Array

    def of(self, sheet: int) -> Array:
        return np.flatnonzero(self.owner == sheet)


def open_sides(faces: Faces, viewpoints: Array, settled: Sequence[bool] = ()) -> tuple[Array, Array]:
    """For each sheet, 1 if its normals point to the open side and -1 if not; and whether that is only a guess.

    A sheet faces the viewpoints that can see it, and the two faces of a plate face apart. Two sheets that meet at a
    crease share their open space. Where none of that tells, the lowest ground faces up, the two faces of a wall face
    apart, and other sheets face the places where the points are densest. The surest sheet is settled first, and then
    counts as evidence for the rest. The first sheets may be `settled` already, each as a guess or not.
    """
    count = int(faces.owner.max()) + 1
    signs, guessed = np.ones(count), np.array([*settled, *[False] * (count - len(settled))])
    for sheet in range(len(settled), count):
        signs[sheet] = _towards_viewpoints(faces, sheet, viewpoints) or _away_from_back(faces, sheet, PLATE)
    creases, areas, grounds = (
        _creases(faces, count),
        np.bincount(faces.owner, faces.facets.areas),
        _grounds(faces, count),
    )
    while not signs.all():
        evidence = (creases @ signs) * (signs == 0)
        sheet = int(np.abs(evidence).argmax())
        if abs(evidence[sheet]) >= FEWEST_PAIRS:
            guessed[sheet] = guessed[np.abs(creases[sheet] * signs).argmax()]
            signs[sheet] = np.sign(evidence[sheet])
        elif grounds[signs == 0].any():
            sheet = int((areas * np.abs(grounds) * (signs == 0)).argmax())
            signs[sheet], guessed[sheet] = grounds[sheet], _may_be_soffit(faces, grounds != 0)
        else:
            sheet = int((areas * (signs == 0)).argmax())
            own, back = faces.of(sheet), _away_from_back(faces, sheet, 2 * STANDOFF)
            guessed[sheet] = not back and (signs.any() or is_guess(faces.facets.centres[own], faces.normals[own]))
            signs[sheet] = back or (_towards_open_space(faces, sheet, signs) if signs.any() else _by_form(faces, sheet))
    return signs, guessed


def _towards_viewpoints(faces: Faces, sheet: int, viewpoints: Array) -> float:
    """The side on which a sheet is seen from the viewpoints, or 0 if it is hidden or the views disagree."""
    if not len(viewpoints):
        return 0.0
    facets, own = faces.facets, faces.of(sheet)
    chosen, ends = facets[own].sight_lines(viewpoints, WITNESSES)
    start, normals = (each[own[chosen.ravel()]] for each in (facets.centres, faces.normals))
    rays = ends.reshape(-1, 3) - start
    along = start[:, None] + np.linspace(0, 1, RAY_STEPS)[:, None] * rays[:, None]
    reach = np.maximum(facets.spacing, np.linalg.norm(rays, axis=1) / RAY_STEPS)
    distance, other = facets.tree.query(along, distance_upper_bound=reach.max())
    blocked = (distance <= reach[:, None]) & (np.append(faces.owner, sheet)[other] != sheet)
    sines = dot(unit(rays), normals) * ~blocked.any(axis=1)
    agreed = np.count_nonzero(np.abs(sines) > 0.05) >= WITNESSES / 4 and abs(sines.sum()) > 0.5 * np.abs(sines).sum()
    return float(np.sign(sines.sum())) * agreed


def _creases(faces: Faces, count: int) -> Array:
    """For each two sheets, the number of neighbouring facets whose normals agree, less those that disagree.

    Mirroring a normal in the plane midway between two facets gives the other's normal, across any crease.
    """
    facets = faces.facets
    distance, other = facets.tree.query(facets.centres, min(32, len(facets)), workers=-1)
    first, second = np.nonzero((faces.owner[other] != faces.owner[:, None]) & (distance < 2 * facets.radius[:, None]))
    second = other[first, second]
    a, b, step = faces.normals[first], faces.normals[second], unit(facets.centres[second] - facets.centres[first])
    # Of two parallel sheets, one may be the other's back or a shelf in front of it.
    agreement = (dot(a, b) - 2 * dot(a, step) * dot(b, step)) * (np.abs(dot(a, step) * dot(b, step)) < 0.55)
    pair = faces.owner[first] * count + faces.owner[second]
    votes, cast = (np.bincount(pair, each, count**2).reshape(count, count) for each in (agreement, np.abs(agreement)))
    # A wall with ground on both sides gets as many votes for the one as for the other.
    return (votes + votes.T) / 8 * (np.abs(votes + votes.T) > (cast + cast.T) / 3)


def _grounds(faces: Faces, count: int) -> Array:
    """For the gently sloping sheets that have no other beneath them, the sign that turns them up; otherwise 0.

    A ledge half way up a cliff has none beneath it either, but far more of the site lies below it than on it.
    """
    facets, upward = faces.facets, faces.normals @ UP
    level = np.flatnonzero(np.abs(upward) > 0.5)
    signs = np.zeros(count)
    if len(level) < 2:
        return signs
    plan = facets.centres[level, :2]
    distance, other = cKDTree(plan).query(plan, min(8, len(level)), workers=-1)
    lower = facets.centres[level[other], 2] < facets.centres[level, 2, None] - 2 * distance - facets.spacing
    covering = np.bincount(faces.owner[level], lower.any(axis=1), count)
    size, rise = np.bincount(faces.owner), np.bincount(faces.owner, upward)
    lowest = ndimage.minimum(facets.centres[:, 2], faces.owner, np.arange(count))
    steep = np.sort(np.delete(facets.centres[:, 2], level))
    ledge = np.searchsorted(steep, lowest - 2 * facets.spacing) > 5 * size
    return np.where((np.abs(rise) > 0.4 * size) & (covering < 0.2 * size) & ~ledge, np.sign(rise), signs)


def _may_be_soffit(faces: Faces, grounds: Array) -> bool:
    """Whether the rest of the site hangs below all that was taken for ground. A roof and a soffit look alike then."""
    levels, own = faces.facets.centres[:, 2], grounds[faces.owner]
    return bool((~own).any() and np.quantile(levels[own], 0.02) > np.median(levels[~own]))


def _away_from_back(faces: Faces, sheet: int, thickest: float) -> float:
    """The side away from another sheet that lies at most so many metres behind most of this one, or 0 if none does."""
    own, centres = faces.of(sheet), faces.facets.centres
    low, high = centres[own].min(axis=0) - thickest, centres[own].max(axis=0) + thickest
    others = np.flatnonzero((faces.owner != sheet) & in_box(centres, low, high))
    own = own[:: len(own) // 200 + 1]
    if not len(others):
        return 0.0
    distance, nearest = cKDTree(centres[others], balanced_tree=False).query(centres[own])
    step, parallel = centres[others[nearest]] - centres[own], dot(faces.normals[others[nearest]], faces.normals[own])
    across = dot(step, faces.normals[own])
    facing = (np.abs(parallel) > 0.8) & (
        distance**2 - across**2 < np.maximum(across / 2, faces.facets.radius[own] / 2) ** 2
    )
    behind = np.mean(np.sign(across) * facing * (distance < thickest))
    return -float(np.sign(behind)) * (abs(behind) > 0.6)


def _towards_open_space(faces: Faces, sheet: int, signs: Array) -> float:
    """The side that faces the likely stations: the places in front of the densest facets of the settled sheets."""
    settled, own, centres = np.flatnonzero(signs[faces.owner]), faces.of(sheet), faces.facets.centres
    if np.linalg.norm(faces.normals[own].mean(axis=0)) < CLOSED:  # the rest of the site lies outside it
        return -1.0 if points_inwards(centres[own], faces.normals[own]) else 1.0
    densest = settled[np.argsort(-faces.facets.count[settled], kind="stable")[: len(settled) // 20 + 1]]
    densest, own = (each[:: len(each) // 200 + 1] for each in (densest, own))
    stations = centres[densest] + STANDOFF * signs[faces.owner[densest], None] * faces.normals[densest]
    rays = stations - centres[own, None]
    return 1.0 if np.sum(dot(unit(rays), faces.normals[own, None]) / (dot(rays, rays) + STANDOFF**2)) > 0 else -1.0


def _by_form(faces: Faces, sheet: int) -> float:
    """With no ground, a sheet faces into the site, or out of a site that is taller than wide, such as a pier."""
    centres, own = faces.facets.centres, faces.of(sheet)
    inwards = float(np.mean(dot(unit(centres.mean(axis=0) - centres[own]), faces.normals[own])))
    if abs(inwards) < 0.05 or np.linalg.norm(faces.normals[own].mean(axis=0)) < ENCLOSING:
        return 1.0 if open_side(centres[own], faces.normals[own], np.zeros((0, 3)))[0] else -1.0
    extent = np.ptp(centres, axis=0)
    return float(np.sign(inwards) * (-1 if extent[2] > extent[:2].max() else 1))
