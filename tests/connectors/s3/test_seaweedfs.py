"""Against a real store. All tests share one server, which is slow to start."""

import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from jobs.connectors.s3.addresses import key_of
from jobs.connectors.s3.client import StoreClient
from tests.connectors.contract import ConnectorContract, Place
from tests.connectors.servers import SeaweedFs

pytestmark = [pytest.mark.engines, pytest.mark.slow]

_numbers = count()


@pytest.fixture(scope="module")
def seaweed():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with SeaweedFs(folder / "seaweed", folder / "log") as server:
            yield server


class BucketPlace(Place):
    prefix = "our docs/"

    def __init__(self, server, s3):
        self.server, self.s3, self.bucket = server, s3, f"bucket-{next(_numbers)}"
        s3.create_bucket(Bucket=self.bucket)
        self.start, self.downloads = f"s3://{self.bucket}/our%20docs/", []
        self.settings = {
            "endpoint": server.endpoint,
            "access_key": server.access_key,
            "secret_key": server.secret_key,
        }

    def put(self, path, text, **options):
        self.s3.put_object(Bucket=self.bucket, Key=self.prefix + path, Body=text, **options)

    def delete(self, path):
        self.s3.delete_object(Bucket=self.bucket, Key=self.prefix + path)

    def go_down(self):
        self.server.kill()

    def come_back(self):
        self.server.start()


@pytest.fixture
def place(seaweed, db, monkeypatch):
    send = StoreClient.send

    async def noting(client, call, gate):
        answer = await send(client, call, gate)
        if call.method == "GET" and not call.query:
            place.downloads.append(key_of(call.address).removeprefix(place.prefix))
        return answer

    monkeypatch.setattr(StoreClient, "send", noting)
    with closing(seaweed.client()) as s3:
        yield (place := BucketPlace(seaweed, s3))


class TestBucket(ConnectorContract):
    pass
