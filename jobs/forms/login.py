"""A source's credentials. A secret is never shown: its field is empty, and empty keeps it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile

from jobs.fields import UnshownPassword, UnshownText
from jobs.forms.fields import WordsField
from jobs.http import certificates
from jobs.models import Login
from jobs.policy.addresses.urls import origin_of, typed_address, typed_on
from jobs.policy.logins.credentials import Method, checked_pairs, read_pairs
from jobs.sealing import sealed, unsealed

_LARGEST_FILE = 2**20
_PLAIN = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}
_LINES = {"rows": 2, "class": "code", **_PLAIN}
_NAMES_ON_THE_PAGE = {"other_origins": "origins", "authority": "authority_file"}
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


class Pairs(forms.CharField):
    """Headers or cookies: a mapping, or lines as a person types them."""

    def __init__(self, label: str, help_text: str, sign: str) -> None:
        widget = UnshownText(_LINES)
        super().__init__(label=label, required=False, help_text=help_text, widget=widget)
        self._sign = sign

    def clean(self, value: Any) -> dict[str, str]:
        try:
            if isinstance(value, dict):
                return checked_pairs(value.items(), self._sign)
            return read_pairs(super().clean(value), self._sign)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class LoginForm(forms.ModelForm):  # type: ignore[type-arg]
    secret = _secret("Password or token")
    headers = Pairs("Headers", "One a line, such as X-Api-Key: 1234", ":")
    cookies = Pairs("Cookies", "Such as session=1234; theme=plain", "=")
    other_origins = WordsField(
        label="Other origins that get the credentials",
        required=False,
        help_text="One a line. The login page’s does, and those of the start addresses as they are "
        "when you save this.",
        widget=forms.Textarea(_LINES),
    )
    certificate = forms.FileField(
        label="Client certificate", required=False, help_text="A .p12 or .pfx file, or PEM."
    )
    key = forms.FileField(label="Its key, if that is a file of its own", required=False)
    passphrase = _secret("Its passphrase")
    authority = forms.FileField(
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
        self.initial["other_origins"] = login.other_origins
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

    def add_prefix(self, field_name: str) -> str:
        return _NAMES_ON_THE_PAGE.get(field_name, field_name)

    def removed(self) -> Collection[str]:
        """The stored secrets, private CA and trusted origins that are to go."""
        return self.cleaned_data.get("remove", ())

    def _read(self, name: str, read: Any) -> Any:
        try:
            return read(value) if (value := self.cleaned_data[name]) else value
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def clean_login_page(self) -> Any:
        def read(text: str) -> str:
            start = self.instance.source.start_addresses.first()
            return typed_on(start.address, text)

        return self._read("login_page", read)

    def clean_other_origins(self) -> Any:
        return self._read(
            "other_origins", lambda texts: [origin_of(typed_address(t)) for t in texts]
        )

    def clean_proxy(self) -> Any:
        return self._read(
            "proxy", lambda t: origin_of(typed_address(t if "://" in t else f"http://{t}"))
        )

    def clean_authority(self) -> Any:
        return self._read("authority", lambda file: certificates.read_authority(_content(file)))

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
        is_kept = not data.get("proxy_password") and "proxy_password" not in self.removed()
        has_moved = data.get("proxy") and data["proxy"] != self.initial["proxy"]
        if has_moved and is_kept and "proxy_password" in self._secrets:
            told = "It was stored for another server. Give it again, or remove it."
            self.add_error("proxy_password", told)
        if method == Method.BEARER and data.get("secret"):
            data["secret"] = re.sub(r"(?i)^bearer\s+", "", data["secret"].strip())
            if not re.fullmatch(r"[!-~]+", data["secret"]):
                self.add_error("secret", "A token is plain letters and signs, with no spaces.")
        return data

    @property
    def _dropped(self) -> set[str]:
        return {*self.removed(), *(["secret"] if self.instance.method == Method.NONE else [])}

    @property
    def _typed(self) -> dict[str, Any]:
        data = self.cleaned_data
        return {name: data[name] for name in ("secret", *_REMOVABLE) if data[name]}

    @property
    def keeps_secrets(self) -> bool:
        """Whether any that is stored for the site stays."""
        return bool(self._secrets.keys() - {*self._dropped, *self._typed, "proxy_password"})

    def apply(self, keeps_origins: bool = False) -> None:
        """For use inside `sources.editing`."""
        login, data, dropped, typed = self.instance, self.cleaned_data, self._dropped, self._typed
        kept = {name: value for name, value in self._secrets.items() if name not in dropped}
        login.sealed_secrets = sealed(kept | typed)
        login.other_origins = data["other_origins"]
        login.authority = data["authority"] or ("" if "authority" in dropped else login.authority)
        login.trusted = {
            origin: pin for origin, pin in login.trusted.items() if origin not in dropped
        }
        if not keeps_origins:
            login.take_origins()
        login.save()


class LoginValuesForm(LoginForm):
    """Takes typed values by their YAML keys. Certificates come as PEM text, and not as files."""

    certificate = forms.CharField(required=False)  # type: ignore[assignment]
    authority = forms.CharField(required=False)  # type: ignore[assignment]

    def __init__(self, values: Mapping[str, Any], removed: Collection[str], login: Login) -> None:
        super().__init__(values, instance=login)
        self._removed = removed

    def add_prefix(self, field_name: str) -> str:
        return field_name

    def removed(self) -> Collection[str]:
        return self._removed


def _content(pem: UploadedFile | str) -> bytes:
    return pem.encode() if isinstance(pem, str) else pem.read(_LARGEST_FILE)
