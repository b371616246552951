"""Write dist/splinedeform-VERSION.zip, the plugin as QGIS installs it."""

import sys
import zipfile
from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILES = ("__init__.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md")
FOLDERS = ("algorithms", "core", "plugin", "resources")
#: The official repository asks for these. Only a publisher can supply them.
PUBLISHERS_FIELDS = ("email", "homepage", "repository", "tracker")


def make_zip(folder: Path) -> Path:
    metadata = ConfigParser(interpolation=None)
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    folder.mkdir(exist_ok=True)
    path = folder / f"splinedeform-{metadata['general']['version']}.zip"
    files = [*(ROOT / each for each in FILES), *(each for name in FOLDERS for each in sorted((ROOT / name).rglob("*")))]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in files:
            if each.is_file() and each.suffix != ".pyc" and not each.name.startswith("."):
                archive.write(each, f"splinedeform/{each.relative_to(ROOT).as_posix()}")
    if empty := [each for each in PUBLISHERS_FIELDS if not metadata["general"][each]]:
        print(f"Before uploading it to the plugin repository, fill in metadata.txt: {', '.join(empty)}.")
    return path


if __name__ == "__main__":
    print(make_zip(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
