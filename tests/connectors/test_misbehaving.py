"""A connector from another package cannot harm the index, the secrets or the other sources."""

import asyncio
from types import SimpleNamespace

import pytest

from jobs import connectors
from jobs.connectors.base import AddressError, Connector, Failed, Traits, download, listing
from jobs.engine.fetch import pipeline, request_gate
from jobs.fields import Secret
from jobs.policy.common.job_states import JobState
from tests.crawler import Crawler, set_quotas

TOKEN = "a-token-that-must-not-show"


class Toy(Connector):
    label, schemes, example = "Toy", ("toy",), "toy://box/"
    traits = Traits(lists_completely=True, is_paced=True)
    settings = {"token": Secret("Token")}
    files = {"a.txt": "", "b.txt": ""}

    async def fetch(self, address, known, gate):
        try:
            async with gate.request(address):
                if address.endswith("/"):
                    return listing(address, self.files)
                return await self.read(address)
        except ConnectionError:
            return Failed(f"The token {self.values['token']}\0 was\nlost.")

    async def read(self, address):
        return download(address, b"Some text.")


@pytest.fixture
def install(monkeypatch):
    def install(**kinds):
        entries = [SimpleNamespace(name=n, load=lambda k=k: k) for n, k in kinds.items()]
        monkeypatch.setattr(connectors, "entry_points", lambda group: entries)
        connectors.kinds.cache_clear()

    yield install
    connectors.kinds.cache_clear()


@pytest.fixture
def toy(db, install):
    install(toy=Toy)
    site = SimpleNamespace(origin="toy://box", pages={}, requests=[])
    (crawler := Crawler(site, token=TOKEN)).crawl()
    assert crawler.index() == {"/a.txt", "/b.txt"}
    return crawler


async def raises(self, address):
    raise RuntimeError(f"https://box/?token={self.values['token']}")


async def tells_the_secret(self, address):
    raise ConnectionError


async def returns_nothing(self, address):
    pass


async def hangs(self, address):
    await asyncio.Event().wait()


async def returns_too_much(self, address):
    return download(address, b"x " * 1000)


@pytest.mark.parametrize(
    "read", [raises, tells_the_secret, returns_nothing, hangs, returns_too_much]
)
def test_a_fault_fails_the_document_and_shows_no_secret(toy, read, monkeypatch, limit, caplog):
    limit(body_mb=0.001)
    monkeypatch.setattr(Toy, "read", read)
    monkeypatch.setattr(request_gate, "last_resort_seconds", lambda: 0.01)
    monkeypatch.setattr(pipeline.logger, "propagate", True)
    assert toy.crawl().counts["failed"] == 2
    assert toy.text("/a.txt") == "Some text." and toy.index() == {"/a.txt", "/b.txt"}
    assert ("RuntimeError" in caplog.text) == (read is raises)
    assert TOKEN not in toy.document("/a.txt").error + caplog.text


def test_one_that_cannot_be_opened_fails_its_documents(toy, monkeypatch):
    monkeypatch.setattr(Toy, "open", lambda self, context: 1 / 0)
    assert toy.crawl().counts["failed"] and toy.index() == {"/a.txt", "/b.txt"}


def test_catching_every_exception_does_not_turn_a_wait_into_a_failure(toy, monkeypatch):
    fetch = Toy.fetch

    async def catching(*arguments):
        try:
            return await fetch(*arguments)
        except Exception as error:
            return Failed(repr(error))

    monkeypatch.setattr(Toy, "fetch", catching)
    set_quotas("box#1")
    toy.start()
    toy.work()
    assert toy.job.state == JobState.RUNNING and toy.job.crawl.counts["failed"] == 0


def test_without_the_trait_a_listing_removes_nothing(toy, monkeypatch):
    monkeypatch.setattr(Toy, "traits", Traits(is_paced=True))
    monkeypatch.setattr(Toy, "files", {"a.txt": ""})
    toy.edit(connections=2)
    toy.crawl()
    assert toy.index() == {"/a.txt", "/b.txt"}


def test_a_changed_setting_makes_a_full_crawl_due(toy):
    toy.edit(token="another")
    assert toy.job.full_crawl_cause and "another" not in toy.job.full_crawl_cause


def test_once_uninstalled_its_job_pauses_and_keeps_its_documents(toy, install, visit):
    install()
    toy.edit(connections=2)
    toy.crawl()
    assert toy.job.state == JobState.PAUSED and toy.index() == {"/a.txt", "/b.txt"}
    assert toy.job.paused_because in visit(toy.source.get_absolute_url()).text()


@pytest.mark.parametrize(
    "broken",
    [
        object,
        type("Bare", (Connector,), {}),
        type("Thief", (Toy,), {"schemes": ("https",)}),
        type("Twin", (Toy,), {}),
        type("NoTuple", (Toy,), {"schemes": "other"}),
        type("Capitals", (Toy,), {"schemes": ("Other://",)}),
    ],
    ids=lambda kind: kind.__name__,
)
def test_a_broken_one_is_left_out(install, broken):
    install(toy=Toy, broken=broken)
    assert list(connectors.kinds()) == ["web", "folder", "toy"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" TOY://Box ", "toy://box/"),
        ("toy://box:81/Team (ä)", "toy://box:81/Team%20%28%C3%A4%29/"),
        ("toy://box/a%2Fb/#part", "toy://box/a%2Fb/"),
        ("toy://ada:secret@box/", None),
        ("toy://box/a/../../b", None),
        ("toy://b x/", None),
    ],
)
def test_a_typed_start_address(typed, stored):
    if stored:
        assert Toy.start_address(typed) == stored
    else:
        with pytest.raises(AddressError) as refusal:
            Toy.start_address(typed)
        assert "secret" not in str(refusal.value)
