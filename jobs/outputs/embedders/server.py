"""A model behind a server with OpenAI's embeddings API."""

import json
from collections.abc import Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from django.conf import settings

from jobs.outputs.base import CREDENTIALS_REFUSED, Busy, Down, Refused
from jobs.outputs.embedders.base import Embedder, Garbled
from jobs.outputs.http import dig
from jobs.policy.content.results import Failed
from jobs.policy.politeness.http_times import retry_after
from jobs.store import db_clock

if TYPE_CHECKING:
    from jobs.http.calls import CallResponse

_REFUSING = (400, 413, 422)


class ServerEmbedder(Embedder):
    def __init__(self, url: str, model: str, token: str, authority: str) -> None:
        from jobs.http.calls import Caller  # only processes that embed need the HTTP client

        self._address, self._model = f"{url}/embeddings", model
        self._headers = {"Content-Type": "application/json"}
        self._headers |= {"Authorization": f"Bearer {token}"} if token else {}
        self._caller = Caller(authority)

    def close(self) -> None:
        self._caller.close()

    def numbers(self, texts: Sequence[str], is_query: bool, seconds: float | None) -> list[Any]:
        body = json.dumps({"model": self._model, "input": list(texts)}).encode()
        seconds = min(seconds or settings.LIMITS.output_seconds, settings.LIMITS.output_seconds)
        try:
            answer = self._caller.call("POST", self._address, body, self._headers, seconds)
        except TimeoutError:
            raise Down(f"The embedding server gave no answer in {seconds:g} s.") from None
        if isinstance(answer, Failed):
            raise Down(answer.reason)
        if not 200 <= answer.status < 300:
            raise _failure(answer)
        if not isinstance(data := dig(answer.json, "data"), list):
            raise Down(f"{self._address} does not answer as OpenAI’s embeddings API does.")
        return _in_order(data)


def _in_order(data: list[Any]) -> list[Any]:
    """Each vector names its text by `index`. Only a server that gives none is taken in order."""
    indexes = [dig(one, "index") for one in data]
    if any(index is not None for index in indexes):
        if not all(number in indexes for number in range(len(data))):
            raise Garbled("The embedding server numbers its vectors wrongly.")
        data = [data[indexes.index(number)] for number in range(len(data))]
    return [dig(one, "embedding") for one in data]


def _failure(answer: "CallResponse") -> Exception:
    status, asked = answer.status, retry_after(answer.headers, db_clock.now())
    reason = dig(answer.json, "error", "message") or answer.summary
    told = f"The embedding server answered {status}: {reason}"
    if status in _REFUSING:
        return Refused(told)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return Busy(told, asked)
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return Down(f"{CREDENTIALS_REFUSED} {told}")
    if status == HTTPStatus.NOT_FOUND:
        return Down(f"Check the model’s name, and the address, which often ends in /v1. {told}")
    if 300 <= status < 400:
        return Down(f"The embedding server redirects to {answer.headers.get('Location')}.")
    # Some servers answer 500 to a text that is too long.
    return (Garbled if status == HTTPStatus.INTERNAL_SERVER_ERROR else Down)(told, asked)
