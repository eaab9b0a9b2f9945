"""Installed from its wheel into a new environment, far from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.installation import eventually
from tests.site import fan

pytestmark = [pytest.mark.process, pytest.mark.slow]


def test_the_wheel_crawls_and_serves(new_installation, serve_site, tmp_path, monkeypatch):
    installation = new_installation
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    monkeypatch.chdir(tmp_path)
    subprocess.run([*pip, "wheel", "--no-deps", Path(__file__).parents[2]], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "new"], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*pip, "--python=new/bin/python", "install", "--no-compile", wheel], check=True)
    installation.program = [tmp_path / "new/bin/crawladmin"]

    crawled = installation.run("crawl", serve_site(fan(3)).origin, "--delay=0", "--json")
    assert json.loads(crawled.stdout)["added"] == 4
    installation.serve("--workers=1")
    console = installation.console()
    assert "--accent" in console.get("/static/app.css")
    console.post("/sample/")
    eventually(lambda: "Zürich" in console.get("/search/?q=zurich"))
    assert not list(tmp_path.glob("new/**/celerybeat-schedule*"))
