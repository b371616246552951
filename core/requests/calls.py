"""The arguments of each verb: its inputs, and the groups of options that it takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, TypeVar

from ..base.geodata import Places
from ..base.progress import Callback
from ..epochs.surface import Surface
from .groups import Call, Group
from .kinds import PathLike
from .options import (
    CellOptions,
    ChainageOptions,
    CriterionOptions,
    CuttingOptions,
    DateOptions,
    DemoOptions,
    FormOptions,
    FrameOptions,
    JudgingOptions,
    LatticeOptions,
    LimitOptions,
    MaskOptions,
    PdfOptions,
    PlacingOptions,
    ProjectOptions,
    ReadingOptions,
    SeriesOptions,
    SheetOptions,
    SliceOptions,
    ViewOptions,
)
from .sources import ResultLike, SurfaceLike

if TYPE_CHECKING:
    from typing_extensions import ParamSpec

    Arguments = ParamSpec("Arguments")

Called = TypeVar("Called", bound=Call)
Result = TypeVar("Result")


def verb(call: Callable[Arguments, Called]) -> Callable[[Callable[[Called], Result]], Callable[Arguments, Result]]:
    """Turn a function of one `call` into a function of that call's arguments, for `help` and type checkers too."""

    def decorated(work: Callable[[Called], Result]) -> Callable[Arguments, Result]:
        @wraps(work)
        def function(*inputs: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            try:
                arguments = call(*inputs, **keywords)
            except TypeError as error:
                raise TypeError(f"{work.__name__}() {error}") from None
            return work(arguments)

        shown = CALLS[work.__name__].signature().replace(return_annotation=signature(work).return_annotation)
        vars(function)["__signature__"] = shown
        return function

    return decorated


class _Watched(Call):
    progress: Callback | None = None


class _Shared(Group):
    executor: Executor | None = None


class _WritingCloud(Group):
    write_cloud: PathLike | bool = False


class _WritingScan(Group):
    write_aligned: PathLike | bool = False


class _WritingScans(Group):
    write_aligned: bool = False


class _Fitted(FrameOptions, SheetOptions, CriterionOptions):
    """The options of every verb that fits a cloud."""


class _Paired(DateOptions, _Fitted, LatticeOptions, JudgingOptions):
    """The options of both verbs that take two scans."""


class DemoCall(DemoOptions, _Watched, kw_only=False):
    out: PathLike


class ParameterizeCall(FrameOptions, _WritingCloud, _Watched, kw_only=False):
    cloud: PathLike
    out: PathLike | None = None


class FitCall(_Fitted, LatticeOptions, PlacingOptions, ProjectOptions, PdfOptions, _Shared, _Watched, kw_only=False):
    cloud: PathLike
    out: PathLike | None = None


class DifferenceCall(DateOptions, MaskOptions, SheetOptions, CriterionOptions, JudgingOptions, _Watched, kw_only=False):
    earlier: SurfaceLike
    later: SurfaceLike
    out: PathLike | None = None


class CompareCall(_Paired, FormOptions, _WritingScan, _Shared, _Watched, kw_only=False):
    earlier: SurfaceLike
    later: SurfaceLike
    out: PathLike | None = None


class TrackCall(_Paired, _WritingScan, _Shared, _Watched, kw_only=False):
    earlier: SurfaceLike
    later: SurfaceLike
    out: PathLike | None = None


class SeriesCall(DateOptions, _Fitted, JudgingOptions, SeriesOptions, _WritingScans, _Shared, _Watched, kw_only=False):
    epochs: Sequence[SurfaceLike]
    out: PathLike | None = None


class SampleCall(
    SheetOptions, ReadingOptions, LimitOptions, ProjectOptions, ChainageOptions, PdfOptions, _Watched, kw_only=False
):
    result: ResultLike
    points: PathLike | Places
    out: PathLike | None = None


class ProfileCall(
    CuttingOptions,
    ChainageOptions,
    LimitOptions,
    ProjectOptions,
    SliceOptions,
    _Fitted,
    PdfOptions,
    _Watched,
    kw_only=False,
):
    source: ResultLike | Surface
    out: PathLike | None = None


class ExportCall(SheetOptions, CellOptions, _Watched, kw_only=False):
    surface: SurfaceLike
    out: PathLike | None = None


class PreviewCall(SheetOptions, ViewOptions, _Watched, kw_only=False):
    source: ResultLike | Surface
    png: PathLike | None = None


CALLS = {each.command(): each for each in _Watched.__subclasses__()}
#: The options of each verb, besides its inputs and outputs.
OPTIONS = {name: each.options for name, each in CALLS.items()}
