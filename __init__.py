"""SplineDeform: deformation maps from repeat laser scans, as a QGIS plugin and a Python package."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # so that a type checker follows a user's calls
    from .core.summary.summaries import summarize as summarize
    from .core.verbs.compare import compare as compare
    from .core.verbs.demo import demo as demo
    from .core.verbs.difference import difference as difference
    from .core.verbs.export import export as export
    from .core.verbs.fit import fit as fit
    from .core.verbs.parameterize import parameterize as parameterize
    from .core.verbs.preview import preview as preview
    from .core.verbs.profile import profile as profile
    from .core.verbs.run import run as run
    from .core.verbs.sample import sample as sample
    from .core.verbs.series import series as series
    from .core.verbs.track import track as track

# Imported on first use, so that QGIS can load the plugin and name what is missing if a package is.
_VERBS = (
    "parameterize",
    "fit",
    "difference",
    "compare",
    "track",
    "series",
    "sample",
    "profile",
    "export",
    "preview",
    "demo",
    "run",
)
_PUBLIC = {
    **{f"core.verbs.{verb}": (verb,) for verb in _VERBS},
    "core.products.series": ("Series",),
    "core.products.tracking": ("Tracking",),
    "core.io.saved": ("load", "save"),
    "core.io.clouds": ("CloudFile",),
    "core.summary.summaries": ("summarize",),
    "core.sites.site": ("Site", "Frame"),
    "core.epochs.surface": ("Surface",),
    "core.products.comparison": ("Comparison",),
    "core.base.geodata": ("Polygons", "Places"),
    "core.parametric.curves": ("fit_curve", "SplineCurve", "FittedCurve"),
    "core.parametric.surfaces": ("fit_parametric_surface", "FittedSurface"),
    "core.parametric.whitening": ("whiten",),
    "core.parametric.candidates": ("select_curve", "select_parametric_surface", "Ranking"),
    "core.selection.criteria": ("structural_risk",),
    "core.selection.bhattacharyya": ("b_score",),
    "core.parametric.gating": ("gate_eigenvectors", "gate_ordered", "gate_spline"),
    "core.parametric.vc_dimension": ("estimate_vc_dimension",),
    "core.base.errors": ("SplineDeformError", "Cancelled"),
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module(".core.base.version", __name__).VERSION
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def classFactory(iface: Any) -> Any:
    """The entry point that QGIS calls."""
    from .plugin.lifecycle import Plugin

    return Plugin(iface)
