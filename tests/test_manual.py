"""The manual's examples work, and its links and lists are whole."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from jobs.outputs.base import Target
from jobs.policy.limits import Limits, variable
from tests.commands.test_crawl import run
from tests.site import Answer, fan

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


def test_the_example_of_an_output_connects(serve_site):
    exec(blocks("python", "docs/outputs.md")[0], module := {})
    settings = {"url": serve_site({"/health": Answer()}).origin}
    sender = module["Shelf"](Target(settings, {}, {}, "", b""))
    assert (sender.check(), sender.send([])) == ([], {})
    sender.close()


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
