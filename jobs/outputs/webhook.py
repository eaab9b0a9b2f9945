"""Batches posted to an address, signed as the Standard Webhooks specification says."""

import base64
import contextlib
import hashlib
import hmac
import json
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.core.exceptions import ValidationError

from jobs.outputs import fields
from jobs.outputs.base import Body, Change, Down, Problems, Refused, Target, puts
from jobs.outputs.http import HttpSender, dig
from jobs.store.deliveries import Item

if TYPE_CHECKING:
    from jobs.http.calls import CallResponse


_PREFIX = fields.SigningSecret.PREFIX
_REFUSING = (400, 422)
# What receivers answer to a signature that they cannot verify. 500 is an uncaught exception.
_MAY_MEAN_BAD_SIGNATURE = (400, 401, 403, 422, 500)


def _keys(secret: str) -> list[bytes]:
    """With no prefix, its own bytes are the key. The official libraries read Base64 even then."""
    if secret.startswith(_PREFIX):
        encoded = secret.removeprefix(_PREFIX).rstrip("=")
        return [base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)]
    with contextlib.suppress(ValueError):
        if decoded := base64.b64decode(f"{secret}=="):
            return [secret.encode(), decoded]
    return [secret.encode()]


def _check_secret(secret: str) -> None:
    with contextlib.suppress(ValueError):
        if all(_keys(secret)):
            return
    raise ValidationError(f"What follows {_PREFIX} must be Base64.")


class Webhook(HttpSender):
    label = "Webhook"
    settings = {
        "url": fields.SecretAddress(
            "Address",
            "Each batch is posted there as JSON. It is stored encrypted, and only its server is "
            "shown again.",
        ),
        "secret": fields.SigningSecret(
            "Signing secret",
            "The receiver checks each request’s signature with it.",
            required=True,
            validators=[_check_secret],
        ),
        **fields.credentials("Bearer token", "In place of a user name and password."),
    }
    place = ("url",)
    carries_passages = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._keys = _keys(target.settings["secret"])
        self._may_sign_otherwise = len(self._keys) > 1

    def check(self) -> list[str]:
        try:
            self._post([], is_quick=True)
        except Refused as error:
            raise Down(f"It refuses even an empty batch. {error}") from None
        return []

    def prepare(self) -> list[str]:
        return []  # its receiver need not hear from us when there is no news

    def body(self, item: Item) -> Body:
        return super().body(item) | {"version": item.version}

    def send(self, changes: Sequence[Change]) -> Problems:
        refused = dig(self._post(changes), "refused")
        listed = refused.items() if isinstance(refused, dict) else ()
        return {key: Refused(str(reason)) for key, reason in listed}

    def _post(self, changes: Sequence[Change], is_quick: bool = False) -> object:
        removed = [{"id": c.key, "version": c.version} for c in changes if c.body is None]
        parts = b",".join(puts(changes)), json.dumps(removed).encode()
        body = b'{"documents":[%b],"removed":%b}' % parts
        is_single = self.learnt.get("one_signature", False)
        if self._may_sign_otherwise:
            # The specification allows a list of signatures, but some receivers expect just one.
            answer = self._signed(body, is_single, is_quick, _MAY_MEAN_BAD_SIGNATURE)
            if answer.status in _MAY_MEAN_BAD_SIGNATURE:
                answer = self._signed(body, not is_single, is_quick)
                self.learnt["one_signature"] = not is_single
            self._may_sign_otherwise = False
            return answer.json
        return self._signed(body, is_single, is_quick).json

    def _signed(
        self, body: bytes, is_single: bool, is_quick: bool, expected: Sequence[int] = ()
    ) -> "CallResponse":
        name, now = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(time.time()))
        signed = f"{name}.{now}.".encode() + body
        keys = self._keys[:1] if is_single else self._keys
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
        headers = {"webhook-id": name, "webhook-timestamp": now}
        headers["webhook-signature"] = " ".join(f"v1,{digest}" for digest in digests)
        return self.call("POST", "", body, headers, expected, _REFUSING, is_quick)
