"""Real applications, built from npm's packages. Each fixture gives a site's pages by path."""

import mimetypes
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.site import Answer

HERE = Path(__file__).parent


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr


def answer(file):
    return Answer(file.read_bytes(), headers={"Content-Type": media_type(file)})


def media_type(file):
    known = "text/markdown" if file.suffix == ".md" else mimetypes.guess_type(file)[0]
    return known or "application/octet-stream"


def pages_of(*folders):
    """As a server of files gives them. A later folder's files replace those of an earlier one."""
    pages = {
        f"/{file.relative_to(folder).as_posix()}": answer(file)
        for folder in folders
        for file in folder.rglob("*")
        if file.is_file()
    }
    return {"/": pages["/index.html"], **pages}


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder in which the packages are installed."""
    if not shutil.which("npm"):
        pytest.skip("npm is not installed.")
    folder = tmp_path_factory.mktemp("applications")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(HERE / name, folder)
    run(folder, "npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    return folder


@pytest.fixture
def docsify(project):
    """Docsify looks for a sidebar in each folder above a page, and gets 404 in all but the top."""
    built = project / "node_modules/docsify/dist"
    files = ("docsify.min.js", "plugins/search.min.js", "themes/core.min.css")
    vendor = {f"/vendor/{Path(name).name}": answer(built / name) for name in files}
    return pages_of(HERE / "docsify") | vendor


@pytest.fixture
def react(project):
    """The server answers every path that is no file with the shell."""
    shutil.copytree(HERE / "react/src", project / "src", dirs_exist_ok=True)
    options = ("--bundle", "--splitting", "--format=esm", "--jsx=automatic", "--minify")
    esbuild = project / "node_modules/.bin/esbuild"
    run(project, esbuild, "src/main.jsx", *options, "--outdir=built/assets")
    pages = pages_of(HERE / "react/public", project / "built")
    assert any(path.startswith("/assets/history-") for path in pages), "there is no lazy chunk"
    return pages | {"*": pages["/"], "/robots.txt": pages["/"]}


@pytest.fixture
def swagger_ui(project):
    return pages_of(project / "node_modules/swagger-ui-dist", HERE / "swagger")
