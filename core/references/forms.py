"""The ideal forms, fitted robustly to the cells of a scan.

A form has the signed distance d(x; p) from a point x. Its parameters p minimise the sum of Tukey's biweight of d / s
over the cells, where s is 1.48 times the median of |d|, so that dents, pipes and kerbs have no say. Their covariance is
the sandwich N^-1 (sum of g g') N^-1, with the normal matrix N and the gradient g of each block of cells. So it shows
how well the form describes the object, and not only the noise of the scan.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.form import Form, first_cylinder
from ..frames.plane import UP, dot, robust_normal, unit

#: What each form is fitted to, in the words of a message.
FORMS = {
    "plane": "flat surface",
    "level": "flat surface within 20 degrees of level",
    "plumb": "flat surface within 20 degrees of plumb",
    "cylinder": "surface that is round like a cylinder",
}
#: The word for the bases of piles, which are no ideal form but take its place.
TOE = "toe"
SLANT = np.sin(np.radians(20))
FITTED_CELLS, BLOCKS, STEPS, TUKEY = 40_000, 40, 25, 4.685
#: So many of the largest sheets are tried.
TRIED = 12
#: A sheet has a form if the median cosine between their normals is above this.
ALIKE = 0.97
#: A stretch may stand so many metres out of line, if it spans this share of the height or the width of the rest.
STEP, SPANNED = 1.0, 0.8


@dataclass(frozen=True, eq=False)
class FittedForm:
    """The form called `name` on these `sheets` of a scan.

    `free` is the best plane or cylinder, with the `covariance` of its parameters. The `ideal` is the same, but a plane
    is turned about its centre to be level or plumb if that was asked for. It lies at the `level`, if the user gave one.
    """

    name: str
    sheets: list[str]
    free: Form
    covariance: Array
    level: float | None = None

    @cached_property
    def ideal(self) -> Form:
        axis, centre = self.free.axis, self.free.centre
        centre = centre if self.level is None else np.array([*centre[:2], self.level])
        return replace(
            self.free, centre=centre, axis={"level": UP, "plumb": unit(axis * [1, 1, 0])}.get(self.name, axis)
        )

    def reach(self, starts: Array, directions: Array, slack: float) -> Array:
        """How far each line runs to the ideal form, by Newton's method. NaN where it runs along the form."""
        length = np.zeros(len(starts))
        for _ in range(4):
            distance, normal = self.ideal.distance(starts + length[:, None] * directions)
            cosine = dot(normal, directions)
            length -= distance / np.where(np.abs(cosine) > 0.5, cosine, np.nan)
        return np.where(np.abs(distance) <= slack, length, np.nan)


def fit_form(name: str, scan: Surface, level: float | None = None) -> FittedForm:
    """The form of the largest sheet that has it, fitted to all sheets that lie on that form. A floor comes first.

    Stretches that stand out of line are held against the form, but have no say in it. A given `level`, in metres, takes
    a horizontal frame whatever its shape.
    """
    cells = {key: _cells(each) for key, each in scan.sheets.items()}
    if level is not None and scan.site.frames[0].kind == "horizontal" and len(scan.site.frames) == 1:
        ((points, _),) = cells.values()
        return FittedForm(name, list(cells), *_fitted(Form(points.mean(axis=0), UP), points), level)
    order = sorted(
        cells, key=lambda key: (name == "level" and cells[key][1][:, 2].mean() < 0, -_area(scan.sheets[key]))
    )
    for key in order[:TRIED]:
        points, normals = cells[key]
        first = (
            first_cylinder(points, normals) if name == "cylinder" else Form(points.mean(axis=0), robust_normal(points))
        )
        if first is None or not _suits(name, form := _fitted(first, points)[0], points, normals):
            continue
        band = TUKEY * _scale(form.distance(points)[0]) + scan.sheets[key].frame.cell / 2
        sheets = [
            other
            for other, own in cells.items()
            if other == key or (_suits(name, form, *own) and np.median(np.abs(form.distance(own[0])[0])) < band)
        ]
        most = max(_area(scan.sheets[each]) for each in sheets)
        shares = {each: cells[each][0][:: round(most / _area(scan.sheets[each]))] for each in sheets}
        others = (other for other, own in cells.items() if other not in sheets and _suits(name, form, *own))
        sheets += [other for other in others if _continues(key, other, scan, cells, form)]
        return FittedForm(name, sheets, *_fitted(form, np.concatenate(list(shares.values()))), level)
    raise SplineDeformError(
        f"{scan.source.name} shows no {FORMS[name]}. Its sheets are: {', '.join(order[:TRIED])}. Choose another form, "
        "or crop the scan to the part that has this one."
    )


def _continues(name: str, other_name: str, scan: Surface, cells: dict[str, tuple[Array, Array]], form: Form) -> bool:
    """Whether the other sheet is a stretch of the main one that stands out of line.

    It lies beside the main sheet, and has nearly its full height or width. A cupboard or the back of a wall does not.
    """
    main, other = scan.sheets[name], scan.sheets[other_name]
    (own, facing), (points, normals) = cells[name], cells[other_name]
    sides = [np.median(dot(form.distance(xyz)[1], way)) for xyz, way in ((own, facing), (points, normals))]
    if np.median(np.abs(form.distance(points)[0])) > STEP or (sides[0] * sides[1] < 0 and not other.frame.guessed):
        return False
    ours, theirs = (np.nan_to_num(main.frame.project(each.T)[:2]).T for each in (own, points))
    apart = cKDTree(ours).query(theirs)[0]
    (low, high), (start, end) = (np.quantile(each, [0.01, 0.99], axis=0) for each in (ours, theirs))
    spanned = (np.minimum(high, end) - np.maximum(low, start)) / (high - low)
    return bool(apart.min() < STEP and np.median(apart) > 2 * main.frame.cell and spanned.max() > SPANNED)


def _area(sheet: SheetSurface) -> float:
    return np.count_nonzero(sheet.cells.covered) * sheet.frame.cell**2


def _cells(sheet: SheetSurface) -> tuple[Array, Array]:
    """The mean points of a random choice of cells, and the normals of the base there."""
    cells = np.random.default_rng(0).permutation(np.flatnonzero(sheet.cells.count))[:FITTED_CELLS]
    u, v, offset = sheet.mean_places(cells)
    point, along_u, along_v, normal = sheet.frame.base.geometry(u, v)
    slope_u, slope_v = sheet.spline.derivatives(u, v, [(1, 0), (0, 1)])
    facing = unit(normal - slope_u[:, None] * along_u - slope_v[:, None] * along_v)
    return sheet.frame.origin + point + offset[:, None] * normal, facing


def _suits(name: str, form: Form, points: Array, normals: Array) -> bool:
    rise = abs(form.axis[2])
    upright = {"level": 1 - rise**2 < SLANT**2, "plumb": rise < SLANT}.get(name, True)
    return bool(upright and np.median(np.abs(dot(form.distance(points)[1], normals))) > ALIKE)


def _scale(distance: Array) -> float:
    return max(1.48 * float(np.median(np.abs(distance))), 1e-6)


def _fitted(form: Form, points: Array) -> tuple[Form, Array]:
    for _ in range(STEPS):
        distance, design = form.distance(points)[0], form.design(points)
        squares = np.minimum((distance / (TUKEY * _scale(distance))) ** 2, 1)
        weighted = design * (1 - squares[:, None]) ** 2
        form = form.corrected(np.linalg.lstsq(weighted.T @ design, weighted.T @ distance, rcond=None)[0])
    blocks = cKDTree(points[:: len(points) // BLOCKS + 1]).query(points)[1]
    gradients = np.array([np.bincount(blocks, each * distance) for each in weighted.T])
    inverse = np.linalg.pinv(design.T @ (design * ((1 - squares) * (1 - 5 * squares))[:, None]))
    return form, inverse @ gradients @ gradients.T @ inverse * BLOCKS / (BLOCKS - 2 * design.shape[1])
