"""A source's credentials. A secret is never shown: its field is empty, and empty keeps it."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile

from jobs.fields import UnshownPassword, UnshownText
from jobs.http import certificates
from jobs.models import Login
from jobs.policy.addresses.urls import origin_of, typed_address, typed_on
from jobs.policy.logins.credentials import Method, read_pairs
from jobs.sealing import sealed, unsealed

_LARGEST_FILE = 2**20
_PLAIN = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}
_REMOVABLE = {
    "headers": "the headers",
    "cookies": "the cookies",
    "certificate": "the client certificate",
    "proxy_password": "the proxy’s password",
}


def _secret(label: str) -> forms.CharField:
    widget = UnshownPassword()
    return forms.CharField(
        label=label, required=False, strip=False, max_length=10_000, widget=widget
    )


def _lines(
    label: str, help_text: str, widget: type[forms.Textarea] = UnshownText
) -> forms.CharField:
    attributes = {"rows": 2, "class": "code", **_PLAIN}
    return forms.CharField(
        label=label, required=False, help_text=help_text, widget=widget(attributes)
    )


class LoginForm(forms.ModelForm):  # type: ignore[type-arg]
    secret = _secret("Password or token")
    headers = _lines("Headers", "One a line, such as X-Api-Key: 1234")
    cookies = _lines("Cookies", "Such as session=1234; theme=plain")
    origins = _lines(
        "Other origins that get the credentials",
        "One a line. The login page’s does, and those of the start addresses as they are "
        "when you save this.",
        forms.Textarea,
    )
    certificate = forms.FileField(
        label="Client certificate", required=False, help_text="A .p12 or .pfx file, or PEM."
    )
    key = forms.FileField(label="Its key, if that is a file of its own", required=False)
    passphrase = _secret("Its passphrase")
    authority_file = forms.FileField(
        label="Private CA", required=False, help_text="Trusted for this source, besides the usual."
    )
    proxy_password = _secret("Proxy’s password")
    remove = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    class Meta:
        model = Login
        fields = [
            "method",
            "user",
            "login_page",
            "user_field",
            "success_text",
            "proxy",
            "proxy_user",
        ]
        widgets = {"method": forms.RadioSelect}
        widgets |= dict.fromkeys(fields[1:], forms.TextInput(_PLAIN))  # type: ignore[arg-type]
        help_texts = {
            "user": "For Windows, DOMAIN\\user or user@domain.",
            "login_page": "The page with the form. Its hidden fields are sent along.",
            "user_field": "Empty: the text field before the password.",
            "success_text": "On the page after the login. Empty: it has worked if the site then "
            "shows more than it shows to everybody.",
            "proxy": "Such as http://proxy.example.com:3128",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        login = self.instance
        self._secrets = stored = unsealed(login.sealed_secrets) or {}
        self.initial["origins"] = "\n".join(login.other_origins)
        for name in stored.keys() - {"certificate"}:
            names = f": {', '.join(stored[name])}" if name in ("headers", "cookies") else ""
            self.fields[name].widget.attrs["placeholder"] = f"Stored{names}. Type to replace."
        choices = {name: label for name, label in _REMOVABLE.items() if name in stored}
        if "certificate" in stored:
            choices["certificate"] += f" ({certificates.subject_of(stored['certificate'])})"
        if login.authority:
            choices["authority"] = f"the private CA ({certificates.subject_of(login.authority)})"
        choices |= {origin: f"the trust in {origin}’s certificate" for origin in login.trusted}
        self.fields["remove"].choices = choices.items()  # type: ignore[attr-defined]

    def _read(self, name: str, read: Any) -> Any:
        try:
            return read(value) if (value := self.cleaned_data[name]) else value
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def clean_headers(self) -> Any:
        return self._read("headers", lambda text: read_pairs(text, ":"))

    def clean_cookies(self) -> Any:
        return self._read("cookies", lambda text: read_pairs(text, "="))

    def clean_login_page(self) -> Any:
        def read(text: str) -> str:
            start = self.instance.source.start_addresses.first()
            return typed_on(start.address, text)

        return self._read("login_page", read)

    def clean_origins(self) -> Any:
        return self._read(
            "origins", lambda text: [origin_of(typed_address(t)) for t in text.split()]
        )

    def clean_proxy(self) -> Any:
        return self._read(
            "proxy", lambda t: origin_of(typed_address(t if "://" in t else f"http://{t}"))
        )

    def clean_authority_file(self) -> Any:
        return self._read(
            "authority_file", lambda file: certificates.read_authority(_content(file))
        )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        method = data.get("method", Method.NONE)
        if file := data.get("certificate"):
            try:
                both = b"\n".join(map(_content, filter(None, [file, data.get("key")])))
                data["certificate"] = certificates.read_identity(both, data.get("passphrase", ""))
            except ValueError as error:
                self.add_error("certificate", str(error))
        is_same_kind = (method == Method.BEARER) == (self.initial["method"] == Method.BEARER)
        can_keep = "secret" in self._secrets and is_same_kind
        needed = {"secret": method != Method.NONE and not can_keep}
        needed |= {
            "user": method not in (Method.NONE, Method.BEARER),
            "login_page": method == Method.FORM,
        }
        for name, is_needed in needed.items():
            if is_needed and data.get(name) == "":
                self.add_error(name, "This login needs it.")
        is_kept = not data.get("proxy_password") and "proxy_password" not in data.get("remove", ())
        has_moved = data.get("proxy") and data["proxy"] != self.initial["proxy"]
        if has_moved and is_kept and "proxy_password" in self._secrets:
            told = "It was stored for another server. Give it again, or remove it."
            self.add_error("proxy_password", told)
        if method == Method.BEARER and data.get("secret"):
            data["secret"] = re.sub(r"(?i)^bearer\s+", "", data["secret"].strip())
            if not re.fullmatch(r"[!-~]+", data["secret"]):
                self.add_error("secret", "A token is plain letters and signs, with no spaces.")
        return data

    def apply(self) -> None:
        """For use inside `sources.editing`."""
        login, data = self.instance, self.cleaned_data
        dropped = {*data["remove"], *(["secret"] if login.method == Method.NONE else [])}
        kept = {name: value for name, value in self._secrets.items() if name not in dropped}
        typed = {name: data[name] for name in ("secret", *_REMOVABLE) if data[name]}
        login.sealed_secrets = sealed(kept | typed)
        login.other_origins = data["origins"] or []
        login.authority = data["authority_file"] or (
            "" if "authority" in dropped else login.authority
        )
        login.trusted = {
            origin: pin for origin, pin in login.trusted.items() if origin not in dropped
        }
        login.take_origins()
        login.save()


def _content(file: UploadedFile) -> bytes:
    return file.read(_LARGEST_FILE)
