import re

from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.config.values import KEPT, Given, SecretValue, Values, check, fields_of, invalid, mapped
from jobs.forms.login import LoginForm
from jobs.models import ContentSource, Login
from jobs.sealing import unsealed

_SECRETS = ("secret", "certificate", "proxy_password")
_TABLES = {"headers": ":", "cookies": "="}


def describe(login: Login) -> Values:
    stored = mapped(unsealed(login.sealed_secrets) or {}, lambda _, value: SecretValue(value))
    return {
        **fields_of(login, "method", "user"),
        "secret": stored.get("secret", ""),
        **fields_of(login, "login_page", "user_field", "success_text"),
        **{name: stored.get(name, {}) for name in _TABLES},
        "other_origins": login.other_origins,
        "certificate": stored.get("certificate", ""),
        "authority": login.authority,
        "trusted": dict(sorted(login.trusted.items())),
        **fields_of(login, "proxy", "proxy_user"),
        "proxy_password": stored.get("proxy_password", ""),
    }


def save(source: ContentSource, given: Given | None, has_moved: bool) -> None:
    """For use inside `sources.editing`. `has_moved`: the start addresses have just changed."""
    login = Login.objects.filter(source=source).first() or Login(source=source)
    if given is None:
        Login.objects.filter(source=source).delete()
        return
    before, origins = describe(login), login.origins
    values = before | dict(given)
    if not all(re.fullmatch(r"[0-9a-f]{64}", pin) for pin in values["trusted"].values()):
        raise invalid("trusted", "Give each origin a SHA-256 fingerprint of 64 hexadecimal digits.")
    data = values | {name: _typed(values[name]) for name in _SECRETS}
    data |= {name: _lines(name, values[name], before[name]) for name in _TABLES}
    data["origins"] = "\n".join(values["other_origins"])
    removable = (*_SECRETS[1:], *_TABLES, "authority")
    data["remove"] = [name for name in removable if before[name] and not values[name]]
    files = {"certificate": data["certificate"], "authority_file": values["authority"]}
    uploads = {name: SimpleUploadedFile(name, pem.encode()) for name, pem in files.items() if pem}
    form = LoginForm(data, uploads, instance=login)
    check(form, {"origins": "other_origins", "authority_file": "authority"})
    login.trusted = values["trusted"]
    form.apply()
    # A start address that was added on a screen gets no credentials through a file that is silent.
    if origins and not has_moved and describe(login) == before:
        Login.objects.filter(pk=login.pk).update(origins=origins)


def _typed(value: str | SecretValue) -> str:
    """To the form, empty keeps a secret."""
    return "" if isinstance(value, SecretValue) or value == KEPT else value


def _lines(name: str, table: Values, stored: Values) -> str:
    found = {key: stored.get(key, "") if value == KEPT else value for key, value in table.items()}
    texts = {key: v.value if isinstance(v, SecretValue) else v for key, v in found.items()}
    return "\n".join(f"{key}{_TABLES[name]}{text}" for key, text in texts.items())
