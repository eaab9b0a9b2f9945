"""Form fields for the settings of outputs. Public, like `base`."""

import base64
import secrets
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from jobs.outputs.secret_inputs import UnshownLine, UnshownPassword
from jobs.policy.addresses.urls import AddressError, origin_of, typed_address
from jobs.policy.common.masking import MASK

PLAIN = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}


class Text(forms.CharField):
    def __init__(self, label: str, help_text: str = "", pattern: str = "", **options: Any) -> None:
        """`help_text` is also the error for what does not match `pattern`."""
        checks = [RegexValidator(rf"\A(?:{pattern})\Z", help_text)] if pattern else []
        usual: dict[str, Any] = {"max_length": 2000, "widget": forms.TextInput(PLAIN)}
        usual["validators"] = checks
        super().__init__(label=label, help_text=help_text, **usual | options)


class Secret(Text):
    """It is stored encrypted, and never shown or dumped."""

    def __init__(self, label: str, help_text: str = "", pattern: str = "", **options: Any) -> None:
        widget = UnshownPassword()
        usual = {"required": False, "max_length": 10_000, "widget": widget, "strip": bool(pattern)}
        super().__init__(label, help_text, pattern, **usual | options)

    def shown(self, value: str) -> str:
        """What an administrator may see of it."""
        return ""


class SigningSecret(Secret):
    """It is never sent, and the form offers to generate one."""

    PREFIX = "whsec_"

    @classmethod
    def generate(cls) -> str:
        return cls.PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Address(Text):
    """Stored secrets are sent to its origin, and to no other."""

    def to_python(self, value: Any) -> str:
        try:
            return typed_address(text) if (text := super().to_python(value)) else ""
        except AddressError as error:
            has_secret = "@" in value  # the usual message repeats what was typed
            told = "That is not an address, or it holds a user name or password."
            raise ValidationError(told if has_secret else str(error)) from None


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


class Server(Address):
    """An address that paths are added to."""

    def to_python(self, value: Any) -> str:
        if "?" in (address := super().to_python(value)):
            raise ValidationError("Give the server’s address alone, with nothing after a ?.")
        return address.rstrip("/")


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
