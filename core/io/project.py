"""The project file: a few lines of `key = value` that head every report."""

from __future__ import annotations

import base64
import configparser
import math
import re
from dataclasses import fields
from pathlib import Path

from ..base.errors import SplineDeformError
from ..monitoring.brief import Project
from .tiles import require_file

KEYS = tuple(each.name for each in fields(Project))
_OTHER_NAMES = {"number": "report_number", "report": "report_number", "report_no": "report_number"}
_OTHER_NAMES |= {"comment": "comments", "project": "title", "survey_control": "control"}
_OTHER_NAMES |= {"rev": "revision", "issued": "issue_date", "date_of_issue": "issue_date", "conclusion": "conclusions"}
_OTHER_NAMES |= {"checked": "checked_by", "approved": "approved_by", "vertical_datum": "height_datum"}
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".svg": "svg+xml"}
LARGEST_LOGO = 2_000_000


def read_project(path: Path) -> dict[str, str]:
    """The entries of an INI file, in any sections or none. The logo is read from its place beside the file."""
    require_file(path)
    parser = configparser.ConfigParser(interpolation=None, default_section="\0", comment_prefixes=("\0",))
    try:
        parser.read_string("[\1]\n" + _without_remarks(path.read_text(encoding="utf-8-sig")), path.name)
    except UnicodeDecodeError as error:
        raise SplineDeformError(f"{path.name} is not UTF-8 text. Save it again with that encoding.") from error
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
        raise SplineDeformError(
            f"{path.name}, line {line - 1}, is not of the form 'key = value', or repeats a key. Indent the further "
            "lines of a long value."
        ) from error
    entries = {key: value for section in parser.values() for key, value in section.items()}
    return project_entries(entries, path.name, path.parent)


def _without_remarks(text: str) -> str:
    """A line that begins with # or ; is a remark, unless it is indented as a further line of a value.

    So is the rest of a key's line after two spaces, one of those signs and a space. "Pier #3" is a title.
    """
    lines, depth = text.replace("\xa0", " ").splitlines(), math.inf
    for at, line in enumerate(lines):
        if line.strip() and (indent := len(line) - len(line.lstrip())) <= depth:
            if line[indent] in "#;":
                lines[at] = "\0"
            else:
                depth = math.inf if line[indent] == "[" else indent
                lines[at] = re.sub(r"(?<=[^=:\s])\s\s+[#;] .*", "", line)
    return "\n".join(lines)


def project_entries(entries: dict[str, str], name: str, folder: Path) -> dict[str, str]:
    """The entries under their proper keys, without quotes, and with the logo as a data URL."""
    keys = ["_".join(re.findall(r"[^\W_]+", each.lower())) for each in entries]
    values = [re.sub(r'^"([^"]*)"$', r"\1", str(each).strip()) for each in entries.values()]
    project = {_OTHER_NAMES.get(key, key): value for key, value in zip(keys, values) if value}
    if unknown := [each for each in project if each not in KEYS]:
        raise SplineDeformError(f"{name} has the unknown key {unknown[0]!r}. The keys are: {', '.join(KEYS)}.")
    if "logo" in project and not project["logo"].startswith("data:image/"):
        project["logo"] = _data_url(folder / project["logo"].replace("\\", "/"))
    return project


def _data_url(path: Path) -> str:
    require_file(path)
    if path.suffix.lower() not in _PICTURES or path.stat().st_size > LARGEST_LOGO:
        raise SplineDeformError(f"The logo {path.name} must be a PNG, JPEG, GIF or SVG file of at most 2 MB.")
    return f"data:image/{_PICTURES[path.suffix.lower()]};base64,{base64.b64encode(path.read_bytes()).decode()}"
