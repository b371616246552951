"""Rigid motions, with or without a scale, as 4 x 4 matrices."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Array


def pose_of(shift: Array, turn: Array, centre: Array, growth: float = 0.0) -> Array:
    """The 4 x 4 matrix of a rotation about `centre`, given as a vector in radians, followed by a shift.

    Lengths grow by the factor exp(`growth`).
    """
    pose = np.eye(4)
    pose[:3, :3] = math.exp(growth) * Rotation.from_rotvec(turn).as_matrix()
    pose[:3, 3] = centre + shift - pose[:3, :3] @ centre
    return pose


def motion_of(pose: Array, centre: Array) -> Array:
    """The reverse of `pose_of`: the shift and the rotation as two rows."""
    return np.array([posed(centre, pose) - centre, rotation_of(pose).as_rotvec()])


def rotation_of(pose: Array) -> Rotation:
    return Rotation.from_matrix(pose[:3, :3] / math.exp(growth_of(pose)))


def growth_of(pose: Array) -> float:
    """The logarithm of a pose's scale."""
    return math.log(np.linalg.det(pose[:3, :3])) / 3


def posed(points: Array, pose: Array) -> Array:
    """Points of shape (..., 3) after a pose."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def carried(covariance: Array, arm: Array) -> Array:
    """The covariance of three shifts and three small rotations, about a centre that lies an `arm` further on."""
    change = np.eye(6)
    change[:3, 3:] = np.cross(np.eye(3), arm).T
    return change @ covariance @ change.T
