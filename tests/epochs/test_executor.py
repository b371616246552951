import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client
from scanned import yard_scan
from simulated import cloud_of, frame_of

import splinedeform
from splinedeform.core.base.errors import Cancelled
from splinedeform.core.base.executors import stream_jobs
from splinedeform.core.base.progress import Progress
from splinedeform.core.base.store import Store
from splinedeform.core.deformation.change import Terms
from splinedeform.core.deformation.differencing import change_between
from splinedeform.core.epochs import strips, surface
from splinedeform.core.registration.assumption import Assumption, Mode
from splinedeform.core.selection.criteria import CRITERIA


class Counting:
    """An executor that notes the function of each job."""

    def __init__(self, executor):
        self.executor, self.names = executor, []

    def submit(self, work, *arguments):
        self.names.append((work if hasattr(work, "func") else arguments[0]).func.__name__)
        return self.executor.submit(work, *arguments)


def spilled(xyz, name):
    """A cloud in several chunks, whose points lie in a temporary file."""
    store = Store(memory=1000)
    for chunk, part in enumerate(np.array_split(xyz, 3)):
        store.append(chunk, part.T)
    return replace(cloud_of(xyz, name), points=store)


def test_a_site_gives_the_same_numbers_on_a_dask_cluster(monkeypatch):
    monkeypatch.setattr(surface, "MOST_POINTS_A_JOB", 30_000)
    monkeypatch.setattr(strips, "POINTS_A_STRIP", 15_000)
    scans, bic = [yard_scan(k, k) for k in (0, 1)], CRITERIA["bic"]
    site, clouds = frame_of(scans[0]), [spilled(each, f"epoch {k}") for k, each in enumerate(scans)]

    def compared(executor):
        fits = [
            surface.fit_surface(each, site, list(site.sheets), bic, None, Progress(), executor=executor)
            for each in clouds
        ]
        return change_between(*fits, Terms(bic, Assumption(Mode.FOUND)), Progress(), executor=executor)[0]

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        found = compared(counting := Counting(client.get_executor()))
    expected = compared(None)
    assert set(counting.names) == {"_fitted", "_sorted_chunk", "_layered", "_sifted", "_summed", "_estimated"}
    assert counting.names.count("_sifted") > len(clouds)
    assert (found.verdict, list(found.sheets)) == ("moved", list(expected.sheets))
    for name, each in found.sheets.items():
        assert each.frame is site.sheets[name]
        assert each.later.used == expected.sheets[name].later.used
        np.testing.assert_allclose(each.deformation, expected.sheets[name].deformation, atol=1e-8)
        np.testing.assert_allclose(each.lod95, expected.sheets[name].lod95, atol=1e-8)


def test_cancelling_is_heard_while_an_executor_works_and_drops_its_waiting_jobs():
    started, release, ran = threading.Event(), threading.Event(), []

    def work(item):
        ran.append(item)
        started.set()
        release.wait(30)

    def cancel(*_):
        if started.is_set():
            raise Cancelled

    with ThreadPoolExecutor(1) as executor:
        with pytest.raises(Cancelled):
            list(stream_jobs(work, range(100), executor, Progress(cancel), ""))
        release.set()
    assert ran == [0]


def test_compare_passes_its_executor_on(slab_files, slab_result):
    with ThreadPoolExecutor(2) as pool:
        found = splinedeform.compare(*slab_files, executor=(counting := Counting(pool)))
    assert counting.names == ["_fitted", "_fitted", "_estimated"]
    np.testing.assert_allclose(found.deformation, slab_result.deformation, atol=1e-8)
