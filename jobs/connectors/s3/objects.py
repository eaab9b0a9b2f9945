"""Turning the address of an object into a result."""

import posixpath
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from jobs.connectors.base import (
    Context,
    Failed,
    Fetched,
    Gate,
    NotModified,
    Validators,
    denied,
    gone,
)
from jobs.connectors.s3 import contents, stamps
from jobs.connectors.s3.addresses import key_of, start_above
from jobs.connectors.s3.calls import BucketCall, listing_call
from jobs.connectors.s3.client import StoreClient
from jobs.connectors.s3.failures import ACCESS_DENIED, WRONG_SIGNATURE, StoreError
from jobs.http.messages import Response
from jobs.policy.content.results import Absent, Answer, Download
from jobs.policy.scope.file_types import media_type

_FOLDER_TYPES = ("application/x-directory", "httpd/unix-directory")
_NOT_NAMED = Absent(Answer.DISALLOWED, "It is in no folder that a start address names.")
_MISTAKEN = Failed(
    "The store did not give the object that it lists. It may have taken the key for a file’s "
    "path, in which //, . and .. mean something else."
)
_WHY_UNREAD = "It is archived and has not been restored"


async def read_object(
    address: str, known: Validators, client: StoreClient, context: Context, gate: Gate
) -> Fetched:
    # Neither an include rule nor “Fetch now” can use the keys on another part of the store.
    start = start_above(address, context.profile.start_addresses)
    if not start or (_may_lead_out(address, start) and not known.listed):
        return _NOT_NAMED
    if stamps.is_archived(known.listed) and stamps.archived(known.earlier) == known.listed:
        return NotModified(stamp=known.listed, is_out_of_reach=True)
    return await _ObjectFetch(address, start, known, client, context, gate).result()


class _ObjectFetch:
    def __init__(
        self,
        address: str,
        start: str,
        known: Validators,
        client: StoreClient,
        context: Context,
        gate: Gate,
    ) -> None:
        self._address, self._start, self._known, self._context = address, start, known, context
        self._send = partial(client.send, gate=gate)
        self._may_be_mistaken = bool(known.listed) and _is_unusual(key_of(address))

    async def result(self) -> Fetched:
        needs_bytes = partial(contents.needs_bytes, self._address, self._context)
        conditions = stamps.conditions(self._known.etag)
        call = BucketCall(self._address, headers=conditions, wants_body=needs_bytes)
        is_wanted = contents.name_may_be_wanted(self._address, self._context)
        answer = await self._send(call if is_wanted else call._replace(method="HEAD"))
        if not is_wanted and isinstance(answer, StoreError) and not answer.failure.of_host:
            answer = await self._send(call)  # an answer to HEAD has no body to name its error in
        if isinstance(answer, StoreError):
            return await self._after(answer)
        if isinstance(answer, Failed):
            return answer
        if answer.status == HTTPStatus.NOT_MODIFIED and conditions:
            return NotModified()
        return self._download(answer, is_read=needs_bytes(answer))

    def _download(self, response: Response, is_read: bool) -> Download | Absent | Failed:
        stamp, listed = stamps.of_etag(response.headers.get("ETag", "")), self._known.listed
        if response.status != HTTPStatus.OK or not (stamp and stamp.isprintable()):
            return Failed("The answer is not the object: it has no ETag, or no content.")
        if stamp == stamps.etag_in(listed):
            stamp = listed  # some stores serve an object that they list as archived
        elif self._may_be_mistaken:
            return _MISTAKEN
        content = contents.content_of(self._address, response, is_read)
        if (declared := media_type(content.content_type)) in _FOLDER_TYPES and not content.size:
            return Absent(Answer.OTHER_TYPE, "It only marks a folder.", Validators(stamp), declared)
        return Download(content, Validators(stamp), response.milliseconds)

    async def _after(self, error: StoreError) -> Fetched:
        if error.status == HTTPStatus.NOT_FOUND and error.code == "NoSuchKey":
            return _MISTAKEN if self._may_be_mistaken else gone("The bucket has no such key.")
        if error.code == "InvalidObjectState":
            return await self._archived()
        if error.code not in (ACCESS_DENIED, WRONG_SIGNATURE):
            return error.failure
        # Whether the store refuses this object alone decides between withholding and pausing.
        answer = await self._send(listing_call(self._start, {"max-keys": "1"}))
        if not isinstance(answer, Response):
            return answer.failure if isinstance(answer, StoreError) else answer
        if error.code == ACCESS_DENIED:
            return denied(f"The store refuses to give this object ({ACCESS_DENIED}).")
        told = "The keys work, but not for this object. A proxy may have changed its address."
        return Failed(told, final=True)

    async def _archived(self) -> Fetched:
        """HEAD still gives an archived object's ETag, size and metadata."""
        answer = await self._send(BucketCall(self._address, "HEAD"))
        if not isinstance(answer, Response):
            return answer.failure if isinstance(answer, StoreError) else answer
        if not isinstance(found := self._download(answer, is_read=False), Download):
            return found
        stamp = found.validators.etag
        if stamps.etag_in(stamp) == stamps.etag_in(self._known.earlier):
            return NotModified(is_out_of_reach=True)
        content = replace(found.content, why_unread=_WHY_UNREAD)
        return replace(found, content=content, validators=Validators(stamps.archived(stamp)))


def _is_unusual(key: str) -> bool:
    """Whether a server that takes keys for file paths would change this one."""
    return not {"", ".", ".."}.isdisjoint(key.split("/"))


def _may_lead_out(address: str, start: str) -> bool:
    """Whether such a server would look for the key outside the start address."""
    path = key_of(address).removeprefix(key_of(start)).lstrip("/")
    return posixpath.normpath(path).partition("/")[0] == ".."
