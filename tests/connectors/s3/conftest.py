import os

import pytest

from jobs.connectors.s3 import client, inventory, keys
from tests.connectors.contract import DOCUMENTS
from tests.connectors.s3.scripted import BucketSource, ScriptedStore


@pytest.fixture(autouse=True)
def no_machine_credentials(monkeypatch, tmp_path):
    """No test may find this machine's keys, or ask a metadata service for them."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    keys.machine_session.cache_clear()
    yield
    keys.machine_session.cache_clear()


@pytest.fixture(autouse=True)
def no_pauses_and_no_known_regions(monkeypatch):
    monkeypatch.setattr(inventory, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(client, "_regions", {})


@pytest.fixture
def store(db):
    store = ScriptedStore()
    yield store
    store.site.close()


@pytest.fixture
def bucket(store):
    """A source that has crawled three objects."""
    (source := BucketSource(store, DOCUMENTS)).crawl()
    store.asked.clear()
    return source
