"""The stable part of a site: the largest part that one plausible motion explains. It may be a minority, or none."""

from __future__ import annotations

import math

import numpy as np

from ..base.arrays import Array
from .ceilings import Ceilings
from .parts import LEAST_SHARE, SLOPE, Part, largest_part, scatter
from .squares import Squares

#: A motion that is not plausible must explain this share of the site, or leave less than the second share of itself.
LARGE_SHARE, LEFT_OVER = 0.3, 0.1


def stable_part(squares: Squares, ceilings: Ceilings) -> Part | None:
    """The part that holds as registered, unless the scans show that they were not registered."""
    held = held_part(squares, ceilings)
    if held and held.share > 0.5 and not squares.unfixed(held.motion).any():
        return held
    free = free_part(squares, ceilings, np.zeros(6))
    return free if free and overrules(free, free.motion.amounts, held, ceilings) else held


def overrules(free: Part, amounts: Array, held: Part | None, ceilings: Ceilings) -> bool:
    """Whether the motion of the `free` part is an error of registration, although it may be too large for one.

    It is if nothing holds as registered. What holds must otherwise not contradict it, and two sheets must show it.
    """
    if held is None:
        return True
    contradicted = held.size(amounts - held.motion.amounts) > SLOPE * ceilings.misfit
    return not contradicted and free.has_two_witnesses(amounts, ceilings.plausible)


def held_part(squares: Squares, ceilings: Ceilings) -> Part | None:
    """The largest part whose own motion is plausible."""
    return largest_part(squares, ceilings, ceilings.plausible, LEAST_SHARE)


def free_part(squares: Squares, ceilings: Ceilings, removed: Array) -> Part | None:
    """The largest part that any motion explains, if it is a majority or has two witnesses.

    It also counts if its motion and the one already `removed` dwarf what they leave, and so may the whole site.
    """
    everything = np.ones(len(squares), dtype=bool)

    def dwarfs(part: Part) -> bool:
        left = scatter(squares, everything, squares.residuals(part.motion.amounts), 0.68)
        return left < LEFT_OVER * part.size(part.motion.amounts + removed)

    if part := largest_part(squares, ceilings, math.inf, LARGE_SHARE):
        witnessed = part.has_two_witnesses(part.motion.amounts + removed, ceilings.plausible)
        if dwarfs(part) or ((witnessed or part.share > 0.5) and not part.is_tangent):
            return part
    whole = Part.of(squares, everything, ceilings.misfit, ceilings.offset)
    return whole if dwarfs(whole) else None
