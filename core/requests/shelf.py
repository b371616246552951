"""Where the surfaces and the steps of a series lie while it is made."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..base.errors import SplineDeformError
from ..base.version import VERSION
from ..epochs.surface import Surface
from ..history.pairs import Step
from ..io.saved import glance, save
from ..io.saved_steps import STEP_FORMAT, load_step, save_step
from .campaign import OF_PAIRS
from .settings import Settings
from .sources import SurfaceLike, as_path, is_surface

STEPS_FOLDER = "pairs"


class Shelf:
    """The file of each epoch among the `surfaces`, and that of each later epoch among the `steps`.

    What an earlier run has not saved lies in a temporary folder, which goes when the shelf does.
    """

    def __init__(self, epochs: Sequence[SurfaceLike], settings: Settings) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="splinedeform-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.surfaces = [
            Path(as_path(each)) if is_surface(each) and not isinstance(each, Surface) else self._folder / f"{k}.npz"
            for k, each in enumerate(epochs)
        ]
        self.steps = [self._folder / f"step-{k}.npz" for k in range(1, len(epochs))]
        self._keys = [json.dumps([STEP_FORMAT, VERSION, settings.stored(OF_PAIRS)])]

    def saved_steps(self) -> list[Step]:
        """The first steps, as far as they are saved beside their surfaces. The last is never among them."""
        steps: list[Step] = []
        for at, file in enumerate(self.surfaces[1:-1], 1):
            place, fitted = file.parent / STEPS_FOLDER / file.name, self.surfaces[0].exists() and file.exists()
            if not (fitted and (step := load_step(place, self._key(at)))):
                break
            self.steps[at - 1] = place
            steps.append(step)
        return steps

    def put(self, at: int, surface: Surface) -> None:
        """Unless it was read from a file."""
        if self.surfaces[at].parent == self._folder:
            with _keeping():
                save(surface, self.surfaces[at])

    def put_step(self, at: int, step: Step) -> None:
        with _keeping():
            save_step(step, self._key(at), self.steps[at - 1])

    def step(self, at: int) -> Step:
        """One that was put here."""
        if not (step := load_step(self.steps[at - 1], self._key(at))):
            raise SplineDeformError(f"Something has removed a file from {self._folder} while the series was made.")
        return step

    def _key(self, at: int) -> str:
        """A checksum of all that a step is made from: the settings, and the surfaces up to its own."""
        for file in self.surfaces[len(self._keys) - 1 : at + 1]:
            self._keys.append(hashlib.sha256(f"{self._keys[-1]} {glance(file)[0]}".encode()).hexdigest())
        return self._keys[at + 1]


@contextmanager
def _keeping() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SplineDeformError(
            f"Cannot keep the epochs in {tempfile.gettempdir()}: {error.strerror}. "
            "Free some space there, or point TMPDIR at a larger disk."
        ) from error
