"""The reference site: pages of about 13 KB with 1,200 words and 50 links each."""

import contextlib
import random
import shutil
import subprocess
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from tests.installation import eventually, free_port, listens

START = "/p/0/0.html"
MENU_LINKS, TREE_LINKS, RANDOM_LINKS = 30, 10, 10
SECTIONS, WORDS_A_SECTION, VOCABULARY = 30, 40, 30_000

_NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log;
events {{ worker_connections 4096; }}
http {{
    types {{ text/html html; text/css css; text/javascript js; application/json json; }}
    log_format fields '{fields}'; access_log {log}; keepalive_requests 1000000;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ {listen} root {folder}/site; location /assets/ {{ expires 1h; }} }}
}}
"""


def targets(number: int, pages: int) -> list[int]:
    """What a page links to: the menu that all share, its children in a tree, and random pages."""
    first_child = number * TREE_LINKS + 1
    children = range(first_child, min(first_child + TREE_LINKS, pages))
    others = random.Random(number).choices(range(pages), k=RANDOM_LINKS)
    return [*range(min(MENU_LINKS, pages)), *children, *others]


def texts(pages: int) -> Iterator[list[str]]:
    """Each page's paragraphs. Word frequencies follow Zipf's law, as those of real text do."""
    dice = random.Random(0)
    vocabulary = [
        "".join(dice.choice("bdfgjklmnprstvwz") + dice.choice("aeiou") for _ in range(syllables))
        for syllables in dice.choices(range(1, 5), k=VOCABULARY)
    ]
    frequencies = list(accumulate(1 / (rank + 1) for rank in range(VOCABULARY)))
    for _ in range(pages):
        yield [
            " ".join(dice.choices(vocabulary, cum_weights=frequencies, k=WORDS_A_SECTION)) + "."
            for _ in range(SECTIONS)
        ]


def body(number: int, paragraphs: list[str], links: list[tuple[int, str]]) -> str:
    """`links`: the number and path of each target, with those of the menu first."""
    items = [f'<li><a class="item" href="{path}">Page {target}</a></li>' for target, path in links]
    sections = [
        f'<section class="panel"><div class="inner"><h2>Topic {section}</h2>'
        f'<p class="copy">{paragraph}</p></div></section>'
        for section, paragraph in enumerate(paragraphs)
    ]
    lines = [
        f"<nav><ul>{''.join(items[:MENU_LINKS])}</ul></nav>",
        f"<main><h1>Page {number}</h1>",
        *sections,
        f"<ul>{''.join(items[MENU_LINKS:])}</ul></main><footer>Reference site</footer>",
    ]
    return "\n".join(lines)


def put(root: Path, path: str, content: str) -> None:
    file = root / path[1:]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)


def write(root: Path, pages: int) -> None:
    for number, paragraphs in enumerate(texts(pages)):
        links = [(target, _path(target)) for target in targets(number, pages)]
        head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Page {number}</title>'
        put(root, _path(number), f"{head}\n{body(number, paragraphs, links)}</html>")


def _path(number: int) -> str:
    return f"/p/{number // 1000}/{number}.html"


@contextlib.contextmanager
def served(
    folder: Path, pages: int, hosts: int = 1, log: Path | None = None
) -> Iterator[list[str]]:
    """Gives a start address for each host."""
    write(folder / "site", pages)
    with behind_nginx(folder, hosts, log) as origins:
        yield [origin + START for origin in origins]


@contextlib.contextmanager
def behind_nginx(
    folder: Path, hosts: int = 1, log: Path | None = None, fields: str = "$server_port $msec"
) -> Iterator[list[str]]:
    """Serves the folder's `site` on loopback. `log` gets a line of `fields` for each request."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if nginx is None:
        raise SystemExit("This benchmark needs nginx. On Debian: apt install nginx-light")
    ports: list[int] = []
    while len(ports) < hosts:
        ports = list({*ports, free_port()})
    listen = " ".join(f"listen 127.0.0.1:{port};" for port in ports)
    config = folder / "nginx.conf"
    config.write_text(
        _NGINX.format(
            folder=folder, listen=listen, fields=fields, log=f"{log} fields" if log else "off"
        )
    )
    with subprocess.Popen([nginx, "-c", config, "-e", folder / "nginx.log"]) as server:
        try:
            eventually(lambda: listens(ports[-1]))
            yield [f"http://127.0.0.1:{port}" for port in ports]
        finally:
            server.terminate()
