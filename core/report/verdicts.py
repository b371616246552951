"""A result in a few lines of plain text, for the terminal and the Processing log."""

from __future__ import annotations

from .summaries import Summary


def verdict(summary: Summary) -> list[str]:
    """The lines for the summary of any result."""
    lines = [f"Frame: {summary['frame']} ({summary['frame_reason']}). {summary['sign']}"]
    if "control_points" in summary:
        (n, m), (along, across) = summary["control_points"], summary["knot_spacing_m"]
        lines.append(
            f"{n} x {m} control points, with knots {along:.3g} m and {across:.3g} m apart. Residual RMS "
            f"{1e3 * summary['residual_rms_m']:.2f} mm; {summary['rejected_share']:.1%} of the points rejected."
        )
        lines.append(f"Used: {summary['selection']}.")
    if "net_volume_m3" in summary:
        zones = len(summary["zones"])
        found = (
            f" in {zones} zone{'s' * (zones != 1)}, by up to {1e3 * summary['peak_deformation_m']:+.2f} mm"
            if zones
            else ""
        )
        lines.append(f"The surface has moved{found}." if summary["moved"] else "No movement was detected.")
        lines.append(
            f"Median {1e3 * summary['median_deformation_m']:+.2f} mm, median lod95 {1e3 * summary['median_lod95_m']:.2f} mm; "
            f"{summary['significant_share']:.1%} of {summary['measured_area_m2']:,.1f} m2 is significant; "
            f"net volume {summary['net_volume_m3']:+,.3f} m3."
        )
        lines.append(
            f"Used: {summary['earlier']['selection']}.{'' if summary['datum']['checked'] else ' The datum was not checked.'}"
        )
    if "behaviour" in summary:
        lines.append(
            f"Movement: {summary['behaviour']}. Largest mean rate {1e3 * summary['peak_rate_m_per_year']:+.2f} mm a year; "
            f"median lod95 {1e3 * summary['median_lod95_m_per_year']:.2f} mm a year."
        )
    lines.extend(
        f"The {name} limit is {'REACHED' if each['reached'] else 'not reached'}."
        for name, each in summary.get("limits", {}).items()
    )
    if "measured_points" in summary:
        lines.append(
            f"{summary['measured_points']} of {len(summary['points'])} points are measured; the largest change is {1e3 * summary['largest_change_m']:+.2f} mm."
        )
    if agreement := summary.get("agreement"):
        lines.append(
            f"{agreement['agreeing']} of {agreement['compared']} readings agree; RMS difference {1e3 * agreement['rms_difference_m']:.2f} mm."
        )
    if "cad_error_m" in summary:
        lines.append(f"The B-spline in space is within {1e3 * summary['cad_error_m']:.3f} mm of the fit.")
    return [*lines, *(f"Note: {note}" for note in summary.get("notes", ()))]
