"""The reference site's pages with a script on each, and some of them as shells of an application.

A shell gets its title, text and links from a JSON file of its own. Only that file links to the
shell's children, so a crawler has to render it to find them.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmarks import reference_site
from benchmarks.reference_site import MENU_LINKS, TREE_LINKS, put

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="/assets/site.css">
<script defer src="/assets/site.js"></script>
{body}</html>"""
_SHELL = '<div id="app">Please wait...</div><script defer src="/assets/app.js"></script>'
_ASSETS = {
    "site.css": "body { font: 16px/1.5 sans-serif } .current { font-weight: bold }",
    "site.js": """
for (const link of document.querySelectorAll("nav a"))
  link.classList.toggle("current", link.pathname === location.pathname);
addEventListener("scroll", () => document.body.classList.toggle("scrolled", scrollY > 0));
""",
    "app.js": """
fetch(location.pathname.replace("/app/", "/data/").replace(".html", ".json"))
  .then(response => response.json())
  .then(page => {
    document.title = page.title;
    document.getElementById("app").innerHTML = page.body;
  });
""",
}


class LoggedRequest(NamedTuple):
    status: str
    path: str
    agent: str

    @property
    def downloads_data(self) -> bool:
        """Only a shell's script names its data, so a first crawl has rendered that shell."""
        return self.status == "200" and self.path.startswith("/data/")


@dataclass(frozen=True)
class ScriptedSite:
    start: str
    paragraphs: dict[str, list[str]]  # by address
    log: Path

    def requests(self) -> list[LoggedRequest]:
        whole_lines = self.log.read_text().split("\n")[:-1]
        return [LoggedRequest(*line.split(" ", 2)) for line in whole_lines]

    def forget_requests(self) -> None:
        self.log.write_text("")

    def misread(self, texts: dict[str, str]) -> list[str]:
        """The addresses that are missing, lack one of their paragraphs, or are not the site's."""
        return sorted(texts.keys() - self.paragraphs.keys()) + [
            address
            for address, paragraphs in self.paragraphs.items()
            if not all(paragraph in texts.get(address, "") for paragraph in paragraphs)
        ]


@contextlib.contextmanager
def served(folder: Path, pages: int, shell_every: int) -> Iterator[ScriptedSite]:
    root, log = folder / "site", folder / "requests.log"
    shells = range(shell_every - 1, pages, shell_every)
    paths = [f"/{'app' if number in shells else 'docs'}/{number}.html" for number in range(pages)]
    texts = list(reference_site.texts(pages))
    for name, content in _ASSETS.items():
        put(root, f"/assets/{name}", content)
    for number, paragraphs in enumerate(texts):
        links = [
            (target, paths[target])
            for target in reference_site.targets(number, pages)
            if target < MENU_LINKS or _parent(target) == number or _parent(target) not in shells
        ]
        page = {"title": f"Page {number}", "body": reference_site.body(number, paragraphs, links)}
        if number in shells:
            put(root, f"/data/{number}.json", json.dumps(page))
            page = {"title": "Application", "body": _SHELL}
        put(root, paths[number], _PAGE.format(**page))
    fields = "$status $uri $http_user_agent"
    with reference_site.behind_nginx(folder, log=log, fields=fields) as (origin,):
        addresses = [origin + path for path in paths]
        yield ScriptedSite(addresses[0], dict(zip(addresses, texts, strict=True)), log)


def _parent(number: int) -> int:
    return (number - 1) // TREE_LINKS
