"""How well the search finds the page that a manual's own index names for a term.

The index pages are left out of the crawl.
"""

import random
import re
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import mean

from selectolax.lexbor import LexborHTMLParser

from benchmarks import reference_site
from benchmarks.measure import call_in, print_table, require
from tests.installation import Installation

_TERMS = 300
# By name: the folder, its index page, an entry in that, and the pages that repeat the index.
_MANUALS = {
    "PostgreSQL": ("postgresql-doc-15/html", "bookindex.html", "dt", "bookindex*"),
    "Python": ("python3/html", "genindex-all.html", "td > ul > li", "genindex*"),
    "SQLite": ("sqlite3", "keyword_index.html", ".lessindent > li", "*_crossref*"),
}


def run(folder: Path, pages: int, repeat: int) -> None:
    rows = []
    for name, (path, index, entry, repeats) in _MANUALS.items():
        manual, place = Path("/usr/share/doc", path), folder / name
        require(manual.is_dir(), f"{manual} is missing")
        left_out = shutil.ignore_patterns(index, repeats, "_*", "*.js", "*.gz")
        shutil.copytree(manual, place / "site", ignore=left_out)
        terms = _terms((manual / index).read_text(), entry)
        mistyped = {typo: pages for term, pages in terms.items() if (typo := _with_a_typo(term))}
        with reference_site.behind_nginx(place) as (origin,), Installation(place) as installation:
            installation.run("crawl", f"{origin}/index.html", "--delay=0")
            found = call_in(installation, "big_search", f"addresses({[*terms, *mistyped]})")
        ranks = [
            mean(_reciprocal_rank(found[q], {f"{origin}/{p}" for p in judged[q]}) for q in judged)
            for judged in (terms, mistyped)
        ]
        rows.append([name, *(f"{rank:.2f}" for rank in ranks)])
    print_table(
        "Mean reciprocal rank in the first ten", ["Manual", "As written", "With a typo"], rows
    )


def _terms(markup: str, entry: str) -> dict[str, set[str]]:
    """A sample of the index's terms, less their remarks in brackets, each with its pages."""
    pages: dict[str, set[str]] = defaultdict(set)
    for node in LexborHTMLParser(markup).css(entry):
        links = [child for child in node.iter() if child.tag == "a"]
        name = node.text(deep=False).partition(",")[0].strip() or (links and links[0].text()) or ""
        name = re.sub(r"\s+\(.*\)$", "", name)
        if links and re.search(r"[a-zA-Z]{3}", name) and not re.search(r'["*]|(^| )-', name):
            targets = ((link.attrs.get("href") or "").partition("#")[0] for link in links)
            pages[name].update(target for target in targets if "index.html" not in target)
    usable = sorted(name for name, found in pages.items() if found)
    return {name: pages[name] for name in random.Random(1).sample(usable, _TERMS)}


def _with_a_typo(term: str) -> str:
    """With two letters swapped in the middle of its longest word, if that has seven or more."""
    word = max(re.findall(r"[a-zA-Z]+", term), key=len)
    at = len(word) // 2
    swapped = word[: at - 1] + word[at] + word[at - 1] + word[at + 1 :] if len(word) > 6 else word
    return term.replace(word, swapped, 1) if swapped != word else ""


def _reciprocal_rank(found: list[str], right: set[str]) -> float:
    return next((1 / rank for rank, address in enumerate(found, 1) if address in right), 0.0)
