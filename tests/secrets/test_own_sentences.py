"""A secret is masked in quoted text. A gap in a sentence of our own would betray it."""

from types import SimpleNamespace

import pytest
from smbprotocol.exceptions import SMBAuthenticationError, SMBException

from jobs.connectors.smb import failures
from jobs.connectors.smb.connection import ServerConnection
from jobs.engine.delivery import output_secrets
from jobs.models import Document, Output
from jobs.outputs.base import CREDENTIALS_REFUSED, Down
from jobs.policy.common.masking import MASK
from jobs.sealing import sealed
from tests.crawler import Crawler


def crawl_share(monkeypatch, log_in, password):
    monkeypatch.setattr(ServerConnection, "connect", lambda self: None)
    monkeypatch.setattr(ServerConnection, "log_in", log_in)
    site = SimpleNamespace(origin="smb://127.0.0.1/team", pages={}, requests=[])
    (crawler := Crawler(site, user="robot", password=password)).crawl()
    return crawler.job.paused_because or Document.objects.get().error


@pytest.mark.parametrize("password", ["guest", "login", "robot"])
def test_a_shares_own_sentence_stays_whole(db, monkeypatch, password):
    told = crawl_share(monkeypatch, lambda *_: False, password)
    assert told.startswith(failures.refused_login("127.0.0.1", "robot", "").reason[:-1])
    assert MASK not in told


@pytest.mark.parametrize("kind", [SMBAuthenticationError, SMBException])
def test_what_a_share_quotes_is_masked(db, monkeypatch, kind):
    def log_in(self, account):
        raise kind(f"bad {account.password}") from ValueError(f"bad {account.password}")

    told = crawl_share(monkeypatch, log_in, "hunter2")
    assert f"bad {MASK}" in told and "hunter2" not in told


def test_an_outputs_refusal_is_masked_only_where_it_quotes():
    output = Output(kind="opensearch", settings={}, sealed_secrets=sealed({"password": "wrong"}))
    told = output_secrets.reason_of(Down(f"{CREDENTIALS_REFUSED} Got wrong."), output)
    assert told == f"{CREDENTIALS_REFUSED} Got {MASK}."
