"""The parts of a site that moved as rigid bodies.

Each block of each sheet has a displacement v with a 3 x 3 information matrix L, which is singular where the relief
cannot show a direction. A body's shift t and small rotation r minimise the sum of e' L e, with e = t + r x (p - c) - v.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..sites.regions import groups, joined

#: A body has at least so many blocks. A smaller part may as well be a scar.
FEWEST_BLOCKS = 20
MOST_BODIES, SEEDS = 50, 8
#: A block disagrees with a motion beyond this chi-square, which has up to three degrees of freedom.
DISAGREES = 14.0
#: A body may be distorted by this share of its movement.
DISTORTION = 0.02
#: Just outside a body, at least this share of its movement must have ended. A bulge fades out instead.
BREAK = 0.5
#: The uncertainty of a motion also comes from how far so many parts of the body disagree.
PARTS = 12


@dataclass(frozen=True, eq=False)
class RigidMotion:
    """A `shift` of the world point `centre`, and a small `turn` about it; with the covariance of those six."""

    centre: Array
    shift: Array
    turn: Array
    covariance: Array

    def at(self, points: Array) -> Array:
        """The displacement of points of shape (..., 3)."""
        return self.shift + np.cross(self.turn, points - self.centre)

    def variance_at(self, points: Array) -> Array:
        design = _design(points - self.centre)
        return np.maximum(np.einsum("...ik,...ik->...i", design @ self.covariance, design), 0)


def _design(arms: Array) -> Array:
    """What three shifts and three turns do to points at the end of these arms, shape (..., 3, 6)."""
    turns = np.stack([np.cross(axis, arms) for axis in np.eye(3)], axis=-1)
    return np.concatenate([np.broadcast_to(np.eye(3), turns.shape), turns], axis=-1)


@dataclass(frozen=True, eq=False)
class BlockVectors:
    """The blocks of all sheets: their world places, `vectors` and `information`, their sides, and their sheets."""

    places: Array
    vectors: Array
    information: Array
    sides: Array
    sheets: Array

    def fit(self, chosen: Array, likely: float, possible: float) -> RigidMotion:
        """The motion of some blocks.

        A direction that they cannot show is drawn to 0 as if it were of a `likely` size, in metres, and has the
        variance of a `possible` one.
        """
        places, centre = self.places[chosen], np.average(self.places[chosen], axis=0, weights=self.sides[chosen] ** 2)
        design, lever = _design(places - centre), float(np.linalg.norm(places.std(axis=0))) + self.sides[chosen].mean()
        weighted, scales = design.swapaxes(1, 2) @ self.information[chosen], np.diag(np.repeat([1, lever**2], 3))
        normals, rights, trust = (
            weighted @ design,
            (weighted @ self.vectors[chosen, :, None])[..., 0],
            np.ones(len(places)),
        )
        for _ in range(4):
            normal = np.tensordot(trust, normals, 1)
            amounts = np.linalg.solve(normal + scales / likely**2, trust @ rights)
            misfit = self.misfit(design @ amounts, chosen)
            trust = 1 / (1 + misfit / max(DISAGREES, 4 * float(np.median(misfit))))
        inverse = np.linalg.inv(normal + scales / possible**2)
        seeds = places[np.linspace(0, len(places) - 1, PARTS).astype(int)]
        parts = sparse.csr_matrix((trust, (cKDTree(seeds).query(places)[1], np.arange(len(places)))))
        scores = parts @ (rights - normals @ amounts) @ inverse
        return RigidMotion(centre, amounts[:3], amounts[3:], inverse + scores.T @ scores)

    def misfit(self, vectors: Array | float, chosen: Array | slice = slice(None)) -> Array:
        """The chi-square of each block if it had moved by these vectors."""
        error = vectors - self.vectors[chosen]
        return np.einsum("ni,nij,nj->n", error, self._lenient[chosen], error)

    @cached_property
    def _lenient(self) -> Array:
        """The information with the allowance for distortion, on the size of the movement that each block is sure of."""
        sure = np.einsum("ni,nij,nj->n", self.vectors, self.information, self.vectors)
        squares = sure / np.trace(self.information, axis1=1, axis2=2)
        return np.linalg.solve(np.eye(3) + DISTORTION**2 * squares[:, None, None] * self.information, self.information)

    @cached_property
    def links(self) -> sparse.csr_matrix:
        """Which blocks are neighbours, also across a crease. Each is its own."""
        distance, other = cKDTree(self.places).query(self.places, [*range(1, min(13, len(self.places)) + 1)])
        reach = np.where(self.sheets[other] == self.sheets[:, None], 1.7, 2.5) * np.maximum(
            self.sides[other], self.sides[:, None]
        )
        first, rank = np.nonzero(distance <= reach)
        links = sparse.csr_matrix((np.ones(len(first)), (first, other[first, rank])), (len(self.places),) * 2)
        return links.maximum(links.T)

    def around(self, values: Array) -> Array:
        """The mean over each block's neighbours."""
        return self.links @ values / (self.links @ np.ones(len(values)))

    def pieces(self, chosen: Array) -> list[Array]:
        """The connected groups among some blocks that are large enough for a body."""
        index = np.flatnonzero(chosen)
        within = self.links[index][:, index].tocoo()
        return (
            [index[each] for each in groups(joined(within.row, within.col, len(index)), FEWEST_BLOCKS)]
            if len(index)
            else []
        )


def rigid_bodies(blocks: BlockVectors) -> list[Array]:
    """The blocks of each body, largest first."""
    bodies: list[Array] = []
    still, free = blocks.misfit(0.0), np.ones(len(blocks.places), dtype=bool)
    moving = blocks.around(np.minimum(still, 3 * DISAGREES)) > DISAGREES
    waiting = blocks.pieces(moving & (still > DISAGREES / 2))
    for _ in range(4 * MOST_BODIES):
        if not waiting or len(bodies) == MOST_BODIES:
            break
        piece = waiting.pop()
        core, motion = _consensus(blocks, piece)
        members = _grown(blocks, core, motion, still, free)
        if (
            len(members) >= FEWEST_BLOCKS
            and _is_rigid(blocks, members, motion)
            and _breaks_off(blocks, members, motion)
        ):
            bodies.append(members)
            free[members] = False
            left = np.zeros(len(free), dtype=bool)
            left[piece] = free[piece] & (blocks.around(1.0 * ~free)[piece] == 0)
            waiting = [each[free[each]] for each in waiting if free[each].sum() >= FEWEST_BLOCKS] + blocks.pieces(left)
    return sorted(bodies, key=lambda each: -np.sum(blocks.sides[each] ** 2))


def likely_size(blocks: BlockVectors, chosen: Array) -> float:
    """A size in metres that no part of the motion of these blocks is likely to exceed."""
    sure = np.einsum("ni,nij,nj->", blocks.vectors[chosen], blocks.information[chosen], blocks.vectors[chosen])
    return 5 * float(np.sqrt(sure / np.trace(blocks.information[chosen], axis1=1, axis2=2).sum())) + 1e-6


def _consensus(blocks: BlockVectors, piece: Array) -> tuple[Array, RigidMotion]:
    """The largest part of a moving piece that one motion explains, grown from a few seeds."""
    tree, size, trials = cKDTree(blocks.places[piece]), likely_size(blocks, piece), []
    seeds = (
        piece[tree.query(blocks.places[each], FEWEST_BLOCKS)[1]]
        for each in piece[len(piece) // (2 * SEEDS) :: len(piece) // SEEDS]
    )
    for core in (piece, *seeds):
        for _ in range(4):
            motion = blocks.fit(core, size, size)
            agreeing = piece[blocks.misfit(motion.at(blocks.places[piece]), piece) < DISAGREES]
            core = agreeing if len(agreeing) >= 6 else core
        trials.append((len(agreeing), core, motion))
        if len(agreeing) > 0.8 * len(piece):
            break
    return max(trials, key=lambda each: each[0])[1:]


def _grown(blocks: BlockVectors, core: Array, motion: RigidMotion, still: Array, free: Array) -> Array:
    """The connected blocks that follow a motion.

    Blocks that show neither it nor a standstill, as at the foot of a leaning pier, go with most of their sheet.
    """
    misfit, count = blocks.misfit(motion.at(blocks.places)), np.bincount(blocks.sheets)
    gain = blocks.around(np.clip(still - misfit, -3 * DISAGREES, 3 * DISAGREES))
    fits = free & (misfit < 2 * DISAGREES) & (blocks.around(np.minimum(misfit, 2 * DISAGREES)) < DISAGREES)
    for_it, against = (np.bincount(blocks.sheets, each, len(count)) for each in (fits & (gain > 3), gain < -3))
    taken = (for_it > np.maximum(3 * against, count / 5))[blocks.sheets]
    pieces = blocks.pieces(fits & ((gain > 3) | (taken & (gain > -3))))
    return np.concatenate([np.zeros(0, dtype=int), *(each for each in pieces if np.isin(each, core).any())])


def _is_rigid(blocks: BlockVectors, members: Array, motion: RigidMotion) -> bool:
    """Whether the misfit that neighbouring blocks share, which is no noise, is small beside the movement."""
    values, axes = np.linalg.eigh(blocks.information[members])
    roots = (axes * np.sqrt(np.maximum(values, 0))[:, None]) @ axes.swapaxes(1, 2)
    moved = motion.at(blocks.places[members])
    size, error = ((roots @ each[..., None])[..., 0] for each in (moved, moved - blocks.vectors[members]))
    links = blocks.links[members][:, members] - sparse.identity(len(members))
    shared = np.sum(error * (links @ error)) / links.sum()
    return bool(shared < (5 * DISTORTION) ** 2 * np.sum(size**2) / len(members))


def _breaks_off(blocks: BlockVectors, members: Array, motion: RigidMotion) -> bool:
    """Whether the movement ends at the body's rim, or the body takes in its sheets nearly whole."""
    inside = np.zeros(len(blocks.places))
    inside[members] = 1
    near = blocks.around(inside)
    beyond = np.flatnonzero((near == 0) & (blocks.around(near) > 0) & np.isin(blocks.sheets, blocks.sheets[members]))
    if len(members) > 0.85 * np.isin(blocks.sheets, blocks.sheets[members]).sum() or not len(beyond):
        return True
    carried_on = motion.at(blocks.places[beyond])
    whole = blocks.misfit(carried_on + blocks.vectors[beyond], beyond)
    return bool(np.minimum(blocks.misfit(carried_on, beyond), whole).sum() > BREAK**2 * 2 * whole.sum())
