"""The stable part of a site: the largest part that one plausible motion explains. It may be a minority, or none."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from .ceilings import Ceilings
from .parts import LEAST_SHARE, SLOPE, Part, scatter
from .search import MAJORITY, StableSearch, Trials
from .squares import LEAST_RESPONSE

#: A motion that is not plausible must explain this share of the site, or leave less than the second share of itself.
LARGE_SHARE, LEFT_OVER = 0.3, 0.1


def stable_part(trials: Trials) -> Part | None:
    """The part that holds as registered, unless the scans show that they were not registered."""
    held = held_part(trials)
    if held and held.share > 0.5 and not trials.squares.unfixed(held.motion).any():
        return held
    free = free_part(trials)
    return free if free and overrules(free, free.motion.amounts, held, trials.ceilings) else held


def posed_part(trials: Trials, removed: Array) -> Part | None:
    """The stable part of a cloud that was brought to its site, so that the registration as given has been given up.

    That pose takes the registration's place. But a deformation has pulled it along, by up to as much as it has left.
    And since the pose is no evidence, a part near it counts only if it fixes every direction by itself.
    """
    squares, ceilings = trials.squares, trials.ceilings
    left = scatter(squares, squares.everything, squares.residuals(np.zeros(squares.terms)), 0.95)

    def convinces(part: Part | None) -> bool:
        return part is not None and not part.motion.loose.size

    held = held_part(trials)
    if not convinces(held) and left > ceilings.offset:
        pulled = held_part(replace(trials, ceilings=replace(ceilings, offset=left)))
        held = pulled if convinces(pulled) else held
    return held if convinces(held) else free_part(trials, removed) or held


def overrules(free: Part, amounts: Array, held: Part | None, ceilings: Ceilings) -> bool:
    """Whether the motion of the `free` part is an error of registration, although it may be too large for one.

    It is if nothing holds as registered. What holds must otherwise not contradict it, and two sheets must show it.
    """
    if held is None:
        return True
    contradicted = held.size(amounts - held.motion.amounts) > SLOPE * ceilings.misfit
    return not contradicted and free.has_two_witnesses(amounts, ceilings.plausible)


def held_part(trials: Trials) -> Part | None:
    """The largest part whose own motion is plausible. A minority that may be a tangent has to follow it closely."""
    search = StableSearch(trials, trials.ceilings.plausible)
    part = search.largest(LEAST_SHARE)
    if part and part.is_doubtful(trials.ceilings):
        part = search.or_whole(part)
        if part.share < MAJORITY and part.is_tangent:
            return None
    return part and search.completed(part)


def free_part(trials: Trials, removed: Array | float = 0.0) -> Part | None:
    """The largest part that any motion explains, if it is no tangent and is a majority or has two witnesses.

    It also counts if its motion and the one already `removed` dwarf what they leave, and so may the whole site. A
    long slide that hardly shows counts only in that way, since it can mimic the bending of an arch. What was removed
    is the same for every part, so it cannot speak for a doubtful one against the whole.
    """
    squares, ceilings, search = trials.squares, trials.ceilings, StableSearch(trials, math.inf)

    def dwarfs(part: Part, amounts: Array) -> bool:
        left = scatter(squares, squares.everything, squares.residuals(part.motion.amounts), 0.68)
        return left < LEFT_OVER * part.size(amounts)

    if part := search.largest(LARGE_SHARE):
        part = search.completed(search.or_whole(part) if part.is_tangent else part)
        amounts = part.motion.amounts + removed
        witnessed, length = part.has_two_witnesses(amounts, ceilings.plausible), float(np.linalg.norm(amounts))
        slides = ceilings.rule_out(length) and part.size(amounts) < min(LEAST_RESPONSE * length, ceilings.plausible)
        if dwarfs(part, part.motion.amounts if part.is_doubtful(ceilings) else amounts):
            return part
        if (witnessed or part.share > 0.5) and not (slides or part.is_tangent):
            return part
    whole = Part.of(squares, squares.everything, ceilings.misfit, ceilings.offset)
    return whole if dwarfs(whole, whole.motion.amounts + removed) else None
