"""Recognising login pages, and the links that log a visitor out."""

import re

from jobs.policy.addresses.routes import page_and_route, route_as_path
from jobs.policy.addresses.urls import origin_of, path_of, query_of, server_of

_LOGOUT = r"(?:log|sign)[-_ ]?(?:out|off)"
_LOGOUT_ADDRESS = re.compile(
    rf"(?i)[/=?&](?:[a-z]+[-_])?{_LOGOUT}(?:\.(?:aspx?|php|jsp|do|action|cgi))?/?(?:$|[?&;=])"
)
_LOGOUT_TEXT = re.compile(
    rf"(?i)\W*(?:{_LOGOUT}|abmelden|ausloggen|(?:se )?déconne\w+|cerrar sesión|uitloggen)"
    r"\W*(?:\(.*\)\W*)?"
)
_RETURN = re.compile(r"(?i)\w*(?:next|return|redirect|continue|destination|back|came_from)\w*=")

_LOGIN = re.compile(
    r"(?i)(?<![a-z])(?:log-?[io]n|sign[-_]?in|sso|saml2?|oauth2?|adfs|authorize)(?![a-z])"
)
_LOGIN_WORDS = re.compile(
    r"(?i)\b(?:(?:log|sign)(?:ged|ed)?[- ]?[io]n\b|passwor[dt]|authori[sz]ed|authentica|credentials"
    r"|anmeld|einlogg|kennwort|connexion|connectez|mot de passe|iniciar? sesión|contraseña|accedi"
    r"|inlogg|wachtwoord|senha|zaloguj|logga in|вход|войти|парол)|ログイン|登录|登入|로그인"
)


def is_login_page(address: str, password_fields: int, is_short: bool, has_login: bool) -> bool:
    """Whether a fetched page asks for a login in place of its content.

    `is_short`: the page has little text. `has_login`: the source has credentials, and a crawl that
    should be logged in is not asked for a password beside real content.
    """
    if password_fields and is_short:
        return True
    return password_fields == 1 and (has_login or looks_like_login(address))


def looks_like_login(address: str) -> bool:
    """Whether an address looks like that of a login page."""
    return any(_LOGIN.search(one.partition("?")[0]) for one in page_and_route(address))


def speaks_of_login(text: str) -> bool:
    return _LOGIN_WORDS.search(text) is not None


def is_logout_address(address: str) -> bool:
    start = len(origin_of(address))
    return any(_LOGOUT_ADDRESS.search(one, start) for one in page_and_route(address))


def is_logout_text(text: str) -> bool:
    return len(text := text.strip()) < 80 and _LOGOUT_TEXT.fullmatch(text) is not None


def same_page(address: str, page: str) -> bool:
    """Whether `address` leads to `page`. Extra parameters, like where to go next, are ignored.

    Each route of an application is another page.
    """

    def place(of: str) -> tuple[str, str]:
        return server_of(of), path_of(of).partition(";")[0].rstrip("/").lower()

    def parameters(of: str) -> set[str]:
        return {pair for pair in query_of(of).split("&") if pair and not _RETURN.match(pair)}

    if place(route_as_path(address)) != place(route_as_path(page)):
        return False
    own, given = parameters(page), parameters(address)
    serves_all = not own and re.fullmatch(r"|.*/index\.\w+", place(page)[1])
    return place(address) == place(page) and (not given if serves_all else own <= given)
