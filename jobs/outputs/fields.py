"""Form fields for the settings of outputs. Public, like `base`."""

import base64
import secrets
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.fields import PLAIN, Address, Secret, Server, Text, UnshownLine
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.masking import MASK, secrets_in

__all__ = [
    "PLAIN",
    "PROXY",
    "Address",
    "Proxy",
    "Secret",
    "SecretAddress",
    "Server",
    "SigningSecret",
    "Text",
    "credentials",
]


class SigningSecret(Secret):
    """It is never sent, and the form offers to generate one."""

    PREFIX = "whsec_"

    @classmethod
    def generate(cls) -> str:
        return cls.PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class SecretAddress(Secret, Address):
    """An address whose path or query may be a key."""

    def __init__(self, label: str, help_text: str = "", **options: Any) -> None:
        usual: dict[str, Any] = {"required": True, "strip": True, "widget": UnshownLine(PLAIN)}
        super().__init__(label, help_text, **usual | options)

    def to_python(self, value: Any) -> str:
        try:
            return super().to_python(value)
        except ValidationError:  # its message repeats what was typed
            raise ValidationError(
                "Give one http:// or https:// address, with no user name or password in it."
            ) from None

    def shown(self, value: str) -> str:
        return f"{origin_of(value)}/{MASK}"

    def secret_parts(self, value: str) -> list[str]:
        return secrets_in(value.removeprefix(origin_of(value)))


class Proxy(Address):
    def to_python(self, value: Any) -> str:
        text = str(value or "").strip()
        return text and origin_of(super().to_python(text if "://" in text else f"http://{text}"))


PROXY: dict[str, forms.Field] = {
    "proxy": Proxy("Proxy", "Such as http://proxy.example.com:3128", required=False),
    "proxy_user": Text("Proxy’s user name", "It has no colon.", "[^:]*", required=False),
    "proxy_password": Secret("Proxy’s password"),
}


def credentials(token: str, help_text: str) -> dict[str, forms.Field]:
    return {
        "user": Text(
            "User name", "For Basic authentication. It has no colon.", "[^:]*", required=False
        ),
        "password": Secret("Password"),
        "token": Secret(token, f"{help_text} It has no spaces.", "[!-~]+"),
    }
