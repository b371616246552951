"""The package's place on disk and its version."""

from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RESOURCES = ROOT / "resources"

_metadata = ConfigParser(interpolation=None)
_metadata.read(ROOT / "metadata.txt", encoding="utf-8")
VERSION = _metadata["general"]["version"]
