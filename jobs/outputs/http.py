"""Outputs that speak HTTP. Public, like `base`."""

import base64
import json
from collections.abc import Collection, Mapping
from functools import cached_property
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, ClassVar

from django.conf import settings

from jobs.outputs import fields
from jobs.outputs.base import (
    CREDENTIALS_REFUSED,
    PROXY_REFUSES,
    Busy,
    Down,
    Refused,
    Sender,
    TooLarge,
)
from jobs.policy.addresses.urls import resolve
from jobs.policy.common.limits import variable
from jobs.policy.content.results import Failed
from jobs.policy.politeness.http_times import retry_after
from jobs.store import db_clock

if TYPE_CHECKING:
    from jobs.http.calls import Caller, CallResponse

# A server that is silent for this long about a small question is not worth a batch.
_QUESTION_SECONDS = 10


class HttpSender(Sender):
    """It has the setting `url`, and may have those of `fields.credentials`.

    Every subclass is given the settings of a proxy.
    """

    uses_tls = True
    token_scheme: ClassVar[str] = "Bearer"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.settings = {**cls.settings, **fields.PROXY}

    @cached_property
    def _caller(self) -> "Caller":
        from jobs.http.calls import Caller  # only processes that send need the HTTP client

        given = self.target.settings
        proxy = {name: given[name] for name in fields.PROXY if given.get(name)}
        return Caller(self.target.authority, **proxy)

    def close(self) -> None:
        if "_caller" in vars(self):
            self._caller.close()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        expected: Collection[int] = (),
        refusing: Collection[int] = (),
        is_quick: bool = False,
    ) -> "CallResponse":
        """`body` is bytes, or is sent as JSON. A status that is neither 2xx nor `expected` raises.

        With `refusing`, it carries documents, and those statuses mean that one of them is bad.
        """
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        seconds = settings.LIMITS.output_seconds
        limit = f"{seconds:g} s ({variable('output_seconds')})"
        if is_quick and seconds > _QUESTION_SECONDS:
            seconds, limit = _QUESTION_SECONDS, f"{_QUESTION_SECONDS} s"
        address = self.target.settings["url"] + path
        try:
            answer = self._caller.call(method, address, data, self._headers(headers), seconds)
        except TimeoutError:
            raise Down(f"{self.label} gave no answer in {limit}.") from None
        if isinstance(answer, Failed):
            raise Down(answer.reason)
        if 200 <= answer.status < 300 or answer.status in expected:
            return answer
        raise self.failure(answer, refusing)

    def ask(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        """`call`, for an answer that is a JSON object."""
        answer = self.call(method, path, body, **options)
        if not isinstance(found := answer.json, dict):
            raise Down(f"The answer is not JSON. Is {self.target.settings['url']} {self.label}?")
        return found

    def failure(self, answer: "CallResponse", refusing: Collection[int]) -> Exception:
        status = answer.status
        told = f"{self.label} answered {status}: {self.reason(answer.json) or answer.summary}"
        asked = retry_after(answer.headers, db_clock.now())
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            return Down(PROXY_REFUSES)
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return Busy(told, asked)
        if refusing and status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return TooLarge(told)
        if status in refusing:
            return Refused(told)
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return Down(f"{CREDENTIALS_REFUSED} {told}")
        if 300 <= status < 400:
            return Down(f"It redirects to {self._shown_location(answer)}. Give that address.")
        return Down(told, asked)

    def _shown_location(self, answer: "CallResponse") -> str:
        """Where a secret address leads is as secret as it is."""
        location, field = answer.headers.get("Location", ""), self.settings.get("url")
        if isinstance(field, fields.SecretAddress):
            address = self.target.settings["url"]
            return f"another address at {field.shown(resolve(address, location) or address)}"
        return location or "nowhere"

    def reason(self, error: Any) -> str:
        """From the JSON of an error, which may be anything."""
        return ""

    def _headers(self, own: Mapping[str, str] | None) -> dict[str, str]:
        given, headers = self.target.settings, {"Content-Type": "application/json"}
        if given.get("token"):
            headers["Authorization"] = f"{self.token_scheme} {given['token']}"
        elif given.get("user"):
            pair = f"{given['user']}:{given.get('password', '')}".encode()
            headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        return headers | dict(own or {})


def dig(found: Any, *path: str) -> Any:
    """None unless the JSON has that path."""
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found
