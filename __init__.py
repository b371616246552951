"""SplineDeform: deformation maps from repeat laser scans, as a QGIS plugin and a Python package."""

from __future__ import annotations

from importlib import import_module
from typing import Any

# Imported on first use, so that QGIS can load the plugin and name what is missing if a package is.
_PUBLIC = {
    "core.verbs": ("parameterize", "fit", "difference", "compare"),
    "core.monitoring": ("series",),
    "core.extracts": ("sample", "profile", "export"),
    "core.deformation.series": ("Series",),
    "core.preview.launch": ("preview",),
    "core.demo": ("demo",),
    "core.io.saved": ("load", "save"),
    "core.io.clouds": ("CloudFile",),
    "core.report.summaries": ("summarize",),
    "core.frames.frame": ("Frame",),
    "core.deformation.epoch": ("Surface",),
    "core.deformation.comparison": ("Comparison",),
    "core.geodata": ("Polygons", "Places"),
    "core.splines.curve": ("fit_curve", "SplineCurve", "FittedCurve"),
    "core.splines.parametric": ("fit_parametric_surface", "FittedSurface"),
    "core.splines.whitening": ("whiten",),
    "core.selection.ranking": ("select_curve", "select_parametric_surface", "Ranking"),
    "core.selection.criteria": ("structural_risk",),
    "core.selection.bhattacharyya": ("b_score",),
    "core.selection.gating": ("gate_eigenvectors", "gate_ordered", "gate_spline"),
    "core.selection.vc_dimension": ("estimate_vc_dimension",),
    "core.errors": ("SplineDeformError", "Cancelled"),
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module(".core.version", __name__).VERSION
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def classFactory(iface: Any) -> Any:
    """The entry point that QGIS calls."""
    from .plugin.lifecycle import Plugin

    return Plugin(iface)
