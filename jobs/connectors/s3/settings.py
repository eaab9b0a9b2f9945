"""The settings of a source that reads buckets."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors.folder.open_as import OpenAs
from jobs.fields import PLAIN, Secret, Server, Text

# It becomes a label of a host name, so it may hold no dot.
REGION = r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}"
_FOR_A_HEADER = r"[!-~]+"


class CaCertificates(Text):
    """Only the certificates are stored, so a private key that is pasted with them is not."""

    def to_python(self, value: Any) -> str:
        if not (text := super().to_python(value)):
            return ""
        from jobs.http.certificates import read_authority  # x509 is slow to import

        try:
            return read_authority(text.encode()).strip()
        except ValueError:
            told = "That is no certificate. Paste one that starts with -----BEGIN CERTIFICATE-----."
            raise ValidationError(told) from None


def problem_with_keys(values: Mapping[str, Any]) -> str:
    """Why the settings do not say which keys to use, or ""."""
    access, secret, token = values["access_key"], values["secret_key"], values["session_token"]
    if not (access or secret or token):
        return ""
    if values["machine_credentials"]:
        return "The source has keys, and is also set to use this machine’s credentials. Choose one."
    if not (access or secret):
        return "A session token needs its access key and its secret key. Give all three."
    if not (access and secret):
        missing = "secret key" if access else "access key"
        return f"The {missing} is missing. Give both keys, or neither for a public bucket."
    return ""


SETTINGS: dict[str, forms.Field] = {
    "endpoint": Server(
        "Endpoint",
        "The store’s address, such as https://s3.example.com. Leave it empty for Amazon S3.",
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
    "ca_certificate": CaCertificates(
        "CA certificate",
        "As PEM, for an endpoint whose certificate your own authority has issued.",
        initial="",
        required=False,
        max_length=100_000,
        widget=forms.Textarea({**PLAIN, "rows": 3}),
    ),
    "proxy": Server(
        "Proxy",
        "An HTTP proxy that needs no login, such as http://proxy.example.com:3128",
        initial="",
        required=False,
    ),
}
