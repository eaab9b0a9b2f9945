"""The settings of a source that reads buckets."""

from collections.abc import Mapping
from typing import Any

from django import forms

from jobs.connectors.folder.open_as import OpenAs
from jobs.fields import CaCertificates, Secret, Server, Text

# It becomes a label of a host name, so it may hold no dot.
REGION = r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}"
_FOR_A_HEADER = r"[!-~]+"


def problems_with_keys(values: Mapping[str, Any]) -> dict[str, str]:
    """By setting, why it is unclear which keys to use."""
    access, secret, token = values["access_key"], values["secret_key"], values["session_token"]
    if not (access or secret or token):
        return {}
    if values["machine_credentials"]:
        return {"machine_credentials": "The source has keys as well. Choose one of the two."}
    if not (access or secret):
        return {"session_token": "It needs its access key and its secret key. Give all three."}
    if not (access and secret):
        missing = "secret_key" if access else "access_key"
        return {missing: "It is missing. Give both keys, or neither for a public bucket."}
    return {}


SETTINGS: dict[str, forms.Field] = {
    "endpoint": Server(
        "Endpoint",
        "The store’s address, such as https://s3.example.com. Leave it empty for Amazon S3.",
        if_empty="https://s3.amazonaws.com",
        initial="",
        required=False,
    ),
    "access_key": Text(
        "Access key",
        "The key’s ID, without spaces. A public bucket needs no keys.",
        _FOR_A_HEADER,
        initial="",
        required=False,
    ),
    "secret_key": Secret("Secret key", strip=True),
    "machine_credentials": forms.BooleanField(
        label="Use this machine’s credentials",
        help_text="In place of keys: the AWS variables, profile or role of each crawling machine.",
        initial=False,
        required=False,
    ),
    "region": Text(
        "Region",
        "A name such as eu-west-1. It is needed only if the store does not tell it.",
        REGION,
        initial="",
        required=False,
    ),
    "session_token": Secret(
        "Session token", "Only temporary keys have one. It has no spaces.", _FOR_A_HEADER
    ),
    "open_as": OpenAs(),
    "ca_certificate": CaCertificates(),
    "proxy": Server(
        "Proxy",
        "An HTTP proxy that needs no login, such as http://proxy.example.com:3128",
        initial="",
        required=False,
    ),
}
