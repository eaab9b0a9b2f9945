"""A share's path is found as the console shows it. No server is needed for that."""

from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from django.utils import timezone

from jobs.connectors.base import download, listing
from jobs.connectors.smb.connector import SmbConnector
from jobs.engine.core.address_lookup import find, read_address
from jobs.engine.diagnostics.explain import explain
from jobs.models import Document
from jobs.policy.addresses.readable import readable
from jobs.store.address_filter import holding
from tests.crawler import Crawler

FOLDER = "HR & Löhne"
FILES = ["50% #1.txt", "two  spaces.txt", "Twin.txt", "twin.txt"]


@pytest.fixture(params=["127.0.0.1", "127.0.0.1:4455"])
def server(db, monkeypatch, request):
    async def fetch(self, address, known, gate):
        if unquote(address).endswith(f"{FOLDER}/"):
            return listing(address, dict.fromkeys(FILES, "1"))
        if address.endswith("/"):
            return listing(address, {}, [FOLDER])
        return download(address, f"The text of {address}.".encode(), "1")

    monkeypatch.setattr(SmbConnector, "fetch", fetch)
    site = SimpleNamespace(origin=f"smb://{request.param}/Team", pages={}, requests=[])
    assert Crawler(site, user="robot", password="secret").crawl().added == len(FILES)
    return request.param


def explained(typed):
    return [one.document for one in explain(read_address(typed), None, timezone.now())]


def test_a_shown_path_can_be_pasted(server):
    for document in Document.objects.filter(indexed=True):
        shown = readable(document.address)
        assert FOLDER in shown
        assert explained(shown) == [document]
        assert document in Document.objects.filter(holding(shown, "address"))


def test_a_path_is_found_in_other_capitals(server):
    start = f"\\\\{server}\\TEAM\\hr & LÖHNE"
    assert explained(start) == [Document.objects.get(address__endswith="hne/")]
    file = Document.objects.get(address__endswith="1.txt")
    assert explained(f"{start}\\50% #1.TXT") == [file]
    assert explained(f"{start}\\other.txt") == [None]


def test_other_capitals_do_not_find_a_hidden_file(server):
    typed = read_address(f"\\\\{server}\\Team\\hr & löhne\\TWIN.txt")
    blind = SimpleNamespace(sees=lambda _: False, rows=lambda found: found.none())
    ((_, address, document),) = find(typed, visible=blind)
    assert (address, document) == (typed, None)
