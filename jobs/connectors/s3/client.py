"""One source's requests to its store. Each passes the gate, is signed, and meets the guard."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from django.conf import settings

from jobs.connectors.base import Context, Failed, Gate
from jobs.connectors.s3.addresses import bucket_of
from jobs.connectors.s3.calls import BucketCall
from jobs.connectors.s3.failures import THROTTLED, StoreError, error_in
from jobs.connectors.s3.keys import AccessKeys, KeySupply
from jobs.connectors.s3.settings import REGION
from jobs.connectors.trace import Exchange
from jobs.http.client import Client
from jobs.http.messages import Request, Response
from jobs.http.statuses import status_of
from jobs.policy.addresses.urls import origin_of
from jobs.policy.content.results import Breakdown
from jobs.policy.logins.credentials import Access, Credentials
from jobs.policy.politeness.http_times import retry_after

_USUAL_REGION = "us-east-1"
# The limit for documents may be set lower than a page of 1,000 long keys needs.
_LONGEST_PAGE = 2**24
# A store that compresses an answer on the way also changes its ETag.
_AS_STORED = {"Accept": "*/*", "Accept-Encoding": "identity"}

# What stores have told, by endpoint, bucket and the source's own region. It outlives a connector,
# or every turn would begin with requests to the wrong region.
_regions: dict[tuple[str, str, str], str] = {}

StoreAnswer = Response | StoreError | Failed


class StoreClient:
    def __init__(self, values: Mapping[str, Any], context: Context) -> None:
        self._values, self._context = values, context
        self._keys = KeySupply(values)
        self._clients: dict[str, Client] = {}

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()

    async def send(self, call: BucketCall, gate: Gate) -> StoreAnswer:
        """A `Response` has the status 200 or 304.

        The call is repeated once for each of these: the bucket is in another region, the machine's
        keys are out of date, or the store has closed a connection that was kept open.
        """
        place = self._values["endpoint"], bucket_of(call.address), self._values["region"]
        may_move = may_renew = may_reconnect = True
        while not isinstance(keys := await self._keys.current(), Failed):
            region = _regions.get(place) or self._values["region"] or _USUAL_REGION
            answer = await self._send_once(call, keys, region, gate)
            if isinstance(answer, Failed):
                hung_up = answer.breakdown == Breakdown.HANG_UP
                if not (hung_up and may_reconnect and gate.can_repeat_soon):
                    return answer
                may_reconnect = False
            elif answer.status in (HTTPStatus.OK, HTTPStatus.NOT_MODIFIED):
                return answer
            elif may_move and (named := _region_in(answer)) not in ("", region):
                _regions[place], may_move = named, False
            else:
                error = error_in(answer, keys)
                if not (may_renew and keys.are_the_machines and error.blames_the_keys):
                    return error
                self._keys.forget(keys)
                may_renew = False
        return keys

    async def _send_once(
        self, call: BucketCall, keys: AccessKeys, region: str, gate: Gate
    ) -> Response | Failed:
        def wants_body(response: Response) -> bool:
            return response.status != HTTPStatus.OK or call.wants_body(response)

        url = call.url(self._values["endpoint"], region)
        cut_at = _LONGEST_PAGE if call.query else None
        async with gate.request(call.address) as ticket:
            # Signed only now, since a signature could expire during the wait.
            headers = {**keys.signed(call.method, url, call.headers, region), **_AS_STORED}
            request = Request(
                url, headers, wants_body, cut_at, is_anonymous=True, method=call.method
            )
            started = time.monotonic()
            answer = await self._client_for(origin_of(url)).send(request, ticket)
            if isinstance(answer, Failed):
                answer = replace(answer, reason=keys.masked(answer.reason))
                ticket.failed(answer)
            else:
                is_busy = answer.status in THROTTLED
                retry_at = retry_after(answer.headers, self._context.now()) if is_busy else None
                answer = replace(answer, milliseconds=ticket.answered(answer.status, retry_at))
        if trace := self._context.trace:
            summary = answer.reason if isinstance(answer, Failed) else status_of(answer)
            took = round(1000 * (time.monotonic() - started))
            trace.steps.append(Exchange(f"{call.method} {url}", "", summary, took))
        return answer

    def _client_for(self, origin: str) -> Client:
        """The store counts as a server that an administrator has named, so it may be private."""
        if origin not in self._clients:
            access = Access(
                Credentials(origins=frozenset([origin])),
                authority=self._values["ca_certificate"],
                proxy=self._values["proxy"],
            )
            profile, limits = replace(self._context.profile, access=access), self._context.limits
            allowed = settings.ALLOWED_NETWORKS
            self._clients[origin] = Client(profile, "crawladmin", limits, allowed, {})
        return self._clients[origin]


def _region_in(response: Response) -> str:
    named = response.headers.get("x-amz-bucket-region", "")
    return named if re.fullmatch(REGION, named) else ""
