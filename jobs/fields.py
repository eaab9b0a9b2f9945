"""Form fields for the settings of connectors and outputs.

`Text`, `Secret`, `Address` and `Server` are public.
"""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.utils.html import format_html
from django.utils.safestring import SafeString

from jobs.policy.addresses.urls import AddressError, typed_address, without_route
from jobs.sealing import sealed, unsealed

PLAIN = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}
_TYPED = "typed secret"


class Unshown(forms.Widget):
    """An input whose text never comes back from the server.

    A form that is shown again, for an error elsewhere or a conflict, carries the text encrypted.
    """

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        attrs = attrs or {}
        if not value or "aria-invalid" in attrs:
            return super().render(name, None, attrs, renderer)
        attrs = attrs | {"placeholder": "Type to replace it.", "required": False}
        return format_html(
            '{}<label class="kept"><input type="checkbox" name="{}-kept" value="{}" checked> '
            "Keep what you typed here</label>",
            super().render(name, None, attrs, renderer),
            name,
            sealed({_TYPED: value}),
        )

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        kept = unsealed(data.get(f"{name}-kept", "").encode("ascii", "replace").decode()) or {}
        return data.get(name) or kept.get(_TYPED, data.get(name))


class UnshownPassword(Unshown, forms.PasswordInput):
    def __init__(self) -> None:
        super().__init__({"autocomplete": "new-password"})


class UnshownLine(Unshown, forms.TextInput):
    """It can be read while it is typed."""


class UnshownText(Unshown, forms.Textarea):
    """It can be read while it is typed."""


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


class Address(Text):
    """Stored secrets are sent to its origin, and to no other."""

    def __init__(self, *texts: str, if_empty: str = "", **options: Any) -> None:
        """`if_empty` is the server that gets them while no address is given, if any does."""
        super().__init__(*texts, **options)
        self.if_empty = if_empty

    def to_python(self, value: Any) -> str:
        try:
            return without_route(typed_address(text)) if (text := super().to_python(value)) else ""
        except AddressError as error:
            has_secret = "@" in value  # the usual message repeats what was typed
            told = "That is not an address, or it holds a user name or password."
            raise ValidationError(told if has_secret else str(error)) from None


class Server(Address):
    """An address that paths are added to."""

    def to_python(self, value: Any) -> str:
        if "?" in (address := super().to_python(value)):
            raise ValidationError("Give the server’s address alone, with nothing after a ?.")
        return address.rstrip("/")


class CaCertificates(Text):
    """Only the certificates are stored, so a private key that is pasted with them is not."""

    def __init__(self) -> None:
        widget = forms.Textarea({**PLAIN, "rows": 3})
        told = "For a server whose certificate is signed by your own CA. Paste it as PEM."
        super().__init__(
            "CA certificate", told, initial="", required=False, max_length=100_000, widget=widget
        )

    def to_python(self, value: Any) -> str:
        from jobs.http.certificates import read_authority  # x509 is slow to import

        text = super().to_python(value) or ""
        try:
            return text and read_authority(text.encode()).strip()
        except ValueError:
            told = "That is no certificate. Paste one that starts with -----BEGIN CERTIFICATE-----."
            raise ValidationError(told) from None
