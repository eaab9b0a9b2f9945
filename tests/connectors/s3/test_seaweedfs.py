"""Against a real store. All tests share one server, which is slow to start."""

import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path

import pytest

from jobs.connectors.s3.addresses import key_of
from jobs.connectors.s3.calls import BucketCall
from tests.connectors.contract import ConnectorContract, Place
from tests.connectors.s3.scripted import BucketSource
from tests.connectors.servers import SeaweedFs
from tests.crawler import counts
from tests.installation import Installation, eventually, free_port
from tests.site import Answer, prose

pytestmark = [pytest.mark.engines, pytest.mark.slow]

_numbers = count()


@pytest.fixture(scope="module")
def seaweed():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        with SeaweedFs(folder / "seaweed", folder / "log") as server:
            yield server


class BucketPlace(Place):
    prefix, is_down = "our docs/", False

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
        """Requests go to a closed port, since a server that restarts takes no writes for 15 s."""
        self.is_down = True

    def come_back(self):
        self.is_down = False


@pytest.fixture
def place(seaweed, db, monkeypatch):
    url, closed = BucketCall.url, f"http://127.0.0.1:{free_port()}"

    def noting(call, endpoint, region):
        if call.method == "GET" and not call.query:
            place.downloads.append(key_of(call.address).removeprefix(place.prefix))
        return url(call, closed if place.is_down else endpoint, region)

    monkeypatch.setattr(BucketCall, "url", noting)
    with closing(seaweed.client()) as s3:
        yield (place := BucketPlace(seaweed, s3))


class TestBucket(ConnectorContract):
    pass


def test_odd_keys_markers_and_metadata(place):
    keys = ["a+b c%20d.txt", "e\u0301.txt", "\u00e9.txt", "tab\t\x01.txt", "q?shard-3a/x.txt"]
    keys += ["both/x.txt", "/".join(["n" * 200] * 5) + "/" + "n" * 6 + ".txt"]
    assert len(place.prefix + keys[-1]) == 1024
    documents = {key: prose(number) for number, key in enumerate(keys)}
    place.put("empty/", "")
    place.put("old_$folder$", "")
    place.put("team/.DS_Store", "x")
    place.put("report", "<p>Quay", ContentType="text/html", Metadata={"Title": "The harbour"})
    (source := BucketSource(place, documents)).crawl()
    assert source.by_key() == documents | {"report": "Quay"}
    assert source.document("report").content.title == "The harbour"
    assert counts(source.crawl()).keys() == {"unchanged"} and not place.downloads


def test_a_listing_of_several_pages(place):
    """The files are of a type that is never fetched, which keeps the crawl short."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: place.put(f"m {n}+.mp3", ""), range(1001)))
    source = BucketSource(place, {"a.txt": prose(1), "z.txt": prose(2)}, file_types=["txt"])
    source.crawl()
    assert "1,003 entries" in source.reason("")
    place.put("z.txt", prose(3))
    source.crawl()
    assert source.by_key() == {"a.txt": prose(1), "z.txt": prose(3)}
    assert place.downloads == ["z.txt"]


@pytest.mark.parametrize(
    ("wrong", "told", "is_refused"),
    [
        ({"secret_key": "another-secret-key"}, "secret key is wrong", True),
        ({"access_key": "another"}, "does not know the access key", True),
        ({"access_key": "", "secret_key": ""}, "needs keys", False),
        ({"starts": ["s3://no-such-bucket/"]}, "no bucket of this name", False),
    ],
)
def test_wrong_settings_are_named(place, wrong, told, is_refused):
    (source := BucketSource(place, {})).edit(**wrong)
    place.start = wrong.get("starts", [place.start])[0]
    failure = source.read()
    assert told in failure.reason and failure.refused == is_refused


class Tripwire:
    """A proxy that passes requests on, and calls a function at given counts of downloads."""

    def __init__(self, server):
        self.server, self.at, self._downloads = server, {}, count(1)

    def __call__(self, request):
        if "?" not in request.path:
            self.at.pop(next(self._downloads), lambda: None)()
        try:
            with closing(HTTPConnection("127.0.0.1", self.server.port, timeout=30)) as connection:
                path = request.path.removeprefix(self.server.endpoint)
                connection.request("GET", path, headers=dict(request.headers))
                reply = connection.getresponse()
                names = [name for name in ("Content-Type", "ETag") if name in reply.headers]
                return Answer(reply.read(), reply.status, {n: reply.headers[n] for n in names})
        except (OSError, HTTPException):
            return Answer(status=0)


@pytest.mark.process
def test_a_killed_crawl_and_a_restarted_server_end_as_a_fresh_crawl(place, serve_site, tmp_path):
    """It comes last, so that no other test waits for the restarted server to take writes."""
    for number in range(60):
        place.put(f"{number % 3}/{number}.txt", prose(number))
    proxy = serve_site({"*": (tripwire := Tripwire(place.server))})
    source = {"name": "Bucket", "start_addresses": [place.start], **place.settings}

    def exported(installation):
        found = installation.export()
        return sorted((one["url"], one["text"], one["properties"]) for one in found)

    with Installation(tmp_path / "fresh") as fresh, Installation(tmp_path / "troubled") as troubled:
        options = [f"--set={name}={value}" for name, value in place.settings.items()]
        assert fresh.skip_migrating().run("crawl", place.start, *options).returncode == 0
        troubled.skip_migrating().apply({"sources": [source | {"proxy": proxy.origin}]})
        process = troubled.spawn("crawl", "Bucket")
        tripwire.at = {20: process.kill, 40: place.server.restart}
        assert process.wait(60) == -signal.SIGKILL
        assert troubled.run("crawl", "Bucket").returncode == 0
        assert not tripwire.at
        eventually(place.server.is_up)
        assert troubled.run("crawl", "Bucket").returncode == 0  # for what failed meanwhile
        assert len(expected := exported(fresh)) == 60 and exported(troubled) == expected
