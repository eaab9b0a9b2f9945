import re

from jobs.config import stale_addresses
from jobs.config.values import (
    KEPT,
    Given,
    SecretValue,
    Values,
    check,
    fields_of,
    invalid,
    mapped,
    under,
    without_kept,
)
from jobs.forms.login import LoginValuesForm
from jobs.models import ContentSource, Login
from jobs.policy.addresses.moves import Move
from jobs.policy.addresses.urls import origin_of
from jobs.policy.logins.credentials import Method
from jobs.sealing import unsealed

_SECRETS = ("secret", "certificate", "proxy_password")
_TABLES = ("headers", "cookies")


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
    values |= {name: _with_stored(values[name], before[name]) for name in _TABLES}
    removable = (*_SECRETS[1:], *_TABLES, "authority")
    removed = [name for name in removable if before[name] and not values[name]]
    check(form := LoginValuesForm(without_kept(values, _SECRETS), removed, login))
    with under("login_page"):
        stale_addresses.check_addresses(source, [before["login_page"]], [login.login_page])
    login.trusted = values["trusted"]
    form.apply()
    # A start address that was added on a screen gets no credentials through a file that is silent.
    if origins and not has_moved and describe(login) == before:
        Login.objects.filter(pk=login.pk).update(origins=origins)


def recipients(login: Login) -> set[str]:
    """The origins that get the credentials, even if those cannot be decrypted at the moment."""
    pages = [login.login_page] if login.method == Method.FORM and login.login_page else []
    return {*login.origins, *login.other_origins, *map(origin_of, pages)}


def follow(source: ContentSource, move: Move, confirmed: str) -> None:
    """Call it once the start addresses have moved. `confirmed`: a new recipient, or "".

    An origin that the source has left gets the credentials no more.
    """
    if (login := Login.objects.filter(source=source).first()) is None:
        return
    starts = set(map(origin_of, source.start_addresses.values_list("address", flat=True)))
    old, new = move.old.origin, move.new.origin
    origins, others = set(login.origins), list(login.other_origins)
    if move.changes_origin and old not in starts:
        origins.discard(old)
        others = [one for one in others if one != old or move.old.path]
    if confirmed and new in starts:
        origins.add(new)
    elif confirmed:
        others.append(new)
    login.origins, login.other_origins = sorted(origins), others
    login.login_page = move.of(login.login_page)
    login.save()


def _with_stored(table: Values, stored: Values) -> dict[str, str]:
    """The headers or cookies, with the stored value of each that is to be kept."""
    found = {key: stored.get(key, "") if value == KEPT else value for key, value in table.items()}
    return {key: v.value if isinstance(v, SecretValue) else v for key, v in found.items()}
