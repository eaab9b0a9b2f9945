"""The code of release 0.1.0, to compare with."""

import io
import subprocess
import tarfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
_COMMIT = "cc799f2"


def unpacked(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=PROJECT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as release:
        release.extractall(folder / "release")
    return folder / "release"
