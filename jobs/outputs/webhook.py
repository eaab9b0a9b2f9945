"""Batches posted to an address, signed as the Standard Webhooks specification says."""

import base64
import binascii
import hashlib
import hmac
import json
import time
from collections.abc import Sequence

from django.core.exceptions import ValidationError

from jobs.outputs import fields
from jobs.outputs.base import Body, Change, Down, Problems, Refused, puts
from jobs.outputs.http import HttpSender, dig
from jobs.store.deliveries import Item

_PREFIX = "whsec_"


def _key(secret: str) -> bytes:
    if not secret.startswith(_PREFIX):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
    except (binascii.Error, ValueError):
        raise ValidationError(f"What follows {_PREFIX} must be Base64.") from None


class Webhook(HttpSender):
    label = "Webhook"
    settings = {
        "url": fields.Address("Address", "Each batch is posted there as JSON."),
        "secret": fields.Secret(
            "Signing secret",
            "The receiver checks each request’s signature with it.",
            required=True,
            validators=[_key],
        ),
        **fields.credentials("Bearer token", "In place of a user name and password."),
    }
    place = ("url",)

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
        name, now = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(time.time()))
        signed = f"{name}.{now}.".encode() + body
        signature = hmac.digest(_key(self.target.settings["secret"]), signed, "sha256")
        headers = {"webhook-id": name, "webhook-timestamp": now}
        headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        return self.call("POST", "", body, headers, refusing=[400, 422], is_quick=is_quick).json
