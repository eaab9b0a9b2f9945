"""A small S3 server on loopback, for what a real one cannot be made to do."""

from dataclasses import dataclass, field
from hashlib import md5
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus, unquote

from jobs.connectors.results import escaped_path
from jobs.connectors.trace import Trace
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.interactive_fetch import visiting
from jobs.models import Document
from tests.connectors.contract import Place, Source
from tests.site import Answer, Site, _Handler

SECRET = "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"


@dataclass
class StoredObject:
    """`restoring` is None unless a restore was asked for."""

    body: bytes
    headers: dict = field(default_factory=dict)
    storage_class: str = "STANDARD"
    restoring: bool | None = None
    is_offline: bool = False

    @property
    def etag(self):
        return f'"{md5(self.body).hexdigest()}"'

    def archive(self, storage_class="GLACIER", restoring=None):
        self.storage_class, self.restoring, self.is_offline = storage_class, restoring, True

    def restore(self):
        self.restoring, self.is_offline = False, False


class Asked(NamedTuple):
    """`key` is None for a listing."""

    method: str
    key: str | None
    query: dict
    headers: dict

    @property
    def token(self):
        return self.query.get("continuation-token", "")


def s3_error(status, code, message="No.", **headers):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Answer(body, status, {name.replace("_", "-"): value for name, value in headers.items()})


def bucket_listing(inner):
    namespace = "http://s3.amazonaws.com/doc/2006-03-01/"
    return f'<ListBucketResult xmlns="{namespace}">{inner}</ListBucketResult>'


class BucketSource(Source):
    def address(self, path):
        return path if "://" in path else self.place.start + (path and escaped_path(path))

    def by_key(self):
        """The text of each indexed object, whatever its name."""
        indexed = Document.objects.filter(job_id=self.job_id, indexed=True)
        return {unquote(d.address.removeprefix(self.place.start)): d.content.text for d in indexed}

    def read(self, path=""):
        """The result of one fetch, which stores nothing. By default it lists the start folder."""
        profile, address = profile_of(self.job), self.address(path)
        with visiting(address, profile) as visit:
            return visit.read(visit.pipeline(profile, Trace()), address).result


class _WithHead(_Handler):
    def do_HEAD(self):
        self.do_GET()


class ScriptedStore(Place):
    """`script` is asked about each request first. If it gives an Answer, that is sent."""

    start, prefix = "s3://bucket/docs/", "docs/"

    def __init__(self, tls=None):
        self.objects, self.asked, self.downloads = {}, [], []
        self.page_size, self.script = 1000, lambda asked: None
        self.site = Site({"*": self._answer}, tls)
        self.site.RequestHandlerClass = _WithHead
        self.settings = {"endpoint": self.site.origin, "access_key": "AKIA1", "secret_key": SECRET}

    def put(self, path, text, **headers):
        body = text.encode() if isinstance(text, str) else text
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.objects[path] = stored = StoredObject(body, headers)
        return stored

    def delete(self, path):
        del self.objects[path]

    def take_requests(self):
        """Those for objects since the last call, as "GET a.txt"."""
        asked, self.asked = self.asked, []
        return sorted(f"{one.method} {one.key}" for one in asked if one.key is not None)

    def _answer(self, request):
        path, _, query = request.path.removeprefix(self.site.origin).partition("?")
        key = None if query else unquote(path).removeprefix(f"/bucket/{self.prefix}")
        self.asked.append(
            asked := Asked(request.command, key, dict(parse_qsl(query)), request.headers)
        )
        answer = self.script(asked) or (self.listing(asked) if query else self._object(asked))
        if asked.method == "HEAD":
            headers = {"Content-Length": str(len(answer.body)), **answer.headers}
            return Answer("", answer.status, headers)
        return answer

    def listing(self, asked):
        paths = sorted(self.objects)
        if "delimiter" in asked.query:
            paths = [path for path in paths if "/" not in path]
        first = int(asked.token.removeprefix("a+/=") or 0)
        end = first + self.page_size
        inner = "<EncodingType>url</EncodingType>"
        inner += f"<IsTruncated>{'true' if paths[end:] else 'false'}</IsTruncated>"
        inner += f"<NextContinuationToken>a+/={end}</NextContinuationToken>" if paths[end:] else ""
        inner += "".join(self._entry(path, asked) for path in paths[first:end])
        return Answer(bucket_listing(inner))

    def _entry(self, path, asked):
        stored, status = self.objects[path], ""
        is_asked_for = asked.headers["x-amz-optional-object-attributes"] == "RestoreStatus"
        if is_asked_for and stored.restoring is not None:
            status = f"<IsRestoreInProgress>{str(stored.restoring).lower()}</IsRestoreInProgress>"
            status = f"<RestoreStatus>{status}</RestoreStatus>"
        return (
            f"<Contents><Key>{quote_plus(self.prefix + path, '/')}</Key><ETag>{stored.etag}</ETag>"
            f"<StorageClass>{stored.storage_class}</StorageClass>{status}</Contents>"
        )

    def _object(self, asked):
        if not (stored := self.objects.get(asked.key)):
            return s3_error(404, "NoSuchKey")
        if asked.method == "GET" and stored.is_offline:
            return s3_error(403, "InvalidObjectState")
        if asked.method == "GET":
            self.downloads.append(asked.key)
        headers = {"ETag": stored.etag, "Content-Type": "binary/octet-stream"}
        return Answer(stored.body, headers=headers | {"x-amz-request-id": "1"} | stored.headers)
