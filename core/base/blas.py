"""Keeping the linear algebra library to one thread while a verb runs.

The work is already shared among threads. Those of BLAS only compete with them, and on a busy machine they make a
small run several times slower.
"""

from __future__ import annotations

import threading
from contextlib import ContextDecorator, ExitStack
from importlib import import_module
from importlib.util import find_spec


class _OneBlasThread(ContextDecorator):
    """The limit holds for the whole process, so it is lifted when the last of several runs ends."""

    def __init__(self) -> None:
        self._runs, self._lock, self._limits = 0, threading.Lock(), ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs and find_spec("threadpoolctl"):  # QGIS does not ship it
                self._limits.enter_context(import_module("threadpoolctl").threadpool_limits(1, "blas"))
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limits.close()


one_blas_thread = _OneBlasThread()
