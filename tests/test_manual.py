"""The manual's examples work, and its links and lists are whole."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from jobs.engine.manage import outputs
from jobs.outputs import kinds
from jobs.policy.common.limits import Limits, variable
from tests.commands.test_crawl import run
from tests.outputs import imitations, places
from tests.outputs.conftest import stored
from tests.site import error, fan

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
REFERENCE = PAGES[ROOT / "docs/reference.md"]


def blocks(language, *names):
    texts = [PAGES[ROOT / name] for name in names] or PAGES.values()
    return [code for text in texts for code in re.findall(rf"(?s)```{language}\n(.*?)```", text)]


@pytest.mark.parametrize("text", blocks("yaml"), ids=lambda text: text[:30])
def test_each_yaml_example_applies(db, text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "json://secret.test/")
    (tmp_path / "file").write_text(text)
    assert ": added" in run("apply", str(tmp_path / "file"))


@pytest.mark.process
@pytest.mark.slow
def test_each_command_runs(installation, serve_site, tmp_path):
    site = serve_site(fan(2))

    def on_loopback(text):
        text = text.replace("127.0.0.1:8000", f"127.0.0.1:{installation.port}")
        return re.sub(r"(https://)?(intranet\.)?example\.com", site.origin, text)

    installation.shell("User.objects.create_superuser('admin')")
    installation.web()
    (tmp_path / "crawladmin.yaml").write_text(on_loopback(blocks("yaml", "docs/first-crawl.md")[0]))
    (tmp_path / ".venv").symlink_to(sys.prefix)
    path = {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    scripts = dict.fromkeys(blocks("sh", "docs/first-crawl.md") + blocks("sh"))
    # Rotating the key comes last, as it needs the web server to be started again.
    for script in sorted(scripts, key=lambda script: "rotate-key" in script):
        if not script.startswith("bin/start"):
            command, environment = ["sh", "-ec", on_loopback(script)], installation.environment
            subprocess.run(command, cwd=tmp_path, env=environment | path, check=True)
    assert len((tmp_path / "documents.jsonl").read_text().splitlines()) == 3


def test_commands_within_sentences_are_ours():
    lines = [line for text in PAGES.values() for line in re.findall(r"`crawladmin (.+?)`", text)]
    assert len(lines) > 4
    for name, *options in (shlex.split(line) for line in lines if line != "X"):
        parser = load_command_class(get_commands()[name], name).create_parser("crawladmin", name)
        assert parser.parse_args(options)


class ShelfServer(imitations.Server):
    """What the manual says that its example talks to."""

    def answer(self, call):
        if call.headers["Authorization"] != "Bearer let-me-in":
            return 401, {}
        match call.method, call.path:
            case "GET", "/health":
                pass
            case "POST", "/add" if call.headers["Content-Type"] == "application/x-ndjson":
                self.documents |= {d["id"]: d for d in map(json.loads, call.body.splitlines())}
            case "POST", "/remove":
                self.documents = {k: d for k, d in self.documents.items() if k not in call.json}
            case _:
                return 404, {}
        return 200, {}


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """The manual's package, installed, and a server for it."""
    (points,) = tomllib.loads(blocks("toml", "docs/outputs.md")[0]).values()
    lines = [
        f"[{group}]\n{name} = {target}\n"
        for group, named in points["entry-points"].items()
        for name, target in named.items()
    ]
    (info := tmp_path / "my_package-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (info / "entry_points.txt").write_text("".join(lines))
    (tmp_path / "my_package.py").write_text(blocks("python", "docs/outputs.md")[-1])
    monkeypatch.syspath_prepend(tmp_path)
    kinds.cache_clear()
    with ShelfServer() as server:
        yield places.InImitation("shelf", server, token="let-me-in")
    kinds.cache_clear()


def test_the_example_of_an_output_sends_and_removes_documents(shelf, crawled):
    crawler = crawled(fan(2))
    assert outputs.try_connection(shelf.add()).works
    crawler.settle()
    assert (shelf.held(), len(stored())) == (stored(), 3)
    crawler.crawl({"/2": error(404)})
    assert shelf.held().keys() == {crawler.address("/"), crawler.address("/1")}


def test_the_reference_lacks_no_command_option_or_variable():
    code = "".join(path.read_text() for path in ROOT.glob("crawladmin/**/*.py"))
    wanted = {*re.findall(r'"(CRAWLADMIN_\w+)"', code), *(variable(f.name) for f in fields(Limits))}
    for name in (name for name, app in get_commands().items() if app == "jobs"):
        source = (ROOT / f"jobs/management/commands/{name}.py").read_text()
        wanted |= {f"`{name.replace('_', '-')}", *re.findall(r'"(--[\w-]+)"', source)}
    assert [word for word in wanted if word not in REFERENCE] == []


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?(.*?)\)", text):
            target = path.parent / name if name else path
            assert target.exists(), (path, name)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            anchors = [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings
            ]
            assert anchor in ("", *anchors), (path, anchor)


def test_the_files_that_the_architecture_names_exist():
    files = [
        f"/{path.relative_to(ROOT)}"
        for top in ("jobs", "crawladmin")
        for path in (ROOT / top).rglob("*.py")
    ]
    named = re.findall(r"`([\w/]+\.py)`", PAGES[ROOT / "docs/architecture.md"])
    assert len(named) > 30
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
