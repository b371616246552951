"""A small cloud, and what the tests of the readers do with it."""

import laspy
import numpy as np
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct
from simulated import SLAB

from splinedeform.core.base.progress import Progress
from splinedeform.core.io.clouds import choose_points
from splinedeform.core.requests.reading import CloudReader
from splinedeform.core.requests.settings import Settings

XYZ = SLAB.scan(0, 600).round(4)
FOOT, US_FOOT = 0.3048, 1200 / 3937


def read(path, classes=None, crop=None, exclude=None, crs=None):
    reading = CloudReader.of(Settings(classes=classes, crop=crop, exclude=exclude, crs=crs))
    return choose_points([reading(path, Progress())])[0]


def assert_points(cloud, expected=XYZ, tolerance=1e-6):
    points = np.concatenate([cloud.points[each] for each in cloud.points.chunks], axis=1).T
    np.testing.assert_allclose(np.sort(points, axis=0), np.sort(expected, axis=0), rtol=0, atol=tolerance)


def with_records(path, *records):
    cloud = laspy.read(path)
    cloud.header.vlrs.extend(records)
    cloud.write(path)
    return path


def geo_keys(**keys):
    record = GeoKeyDirectoryVlr()
    record.geo_keys = [GeoKeyEntryStruct(int(name[1:]), 0, 1, value) for name, value in keys.items()]
    record.geo_keys_header.number_of_keys = len(keys)
    return record


def lines(pattern, decimal="."):
    return "".join(
        pattern.format(k, *(f"{each:.4f}".replace(".", decimal) for each in row)) for k, row in enumerate(XYZ)
    )
