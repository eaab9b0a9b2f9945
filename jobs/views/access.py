"""Which role a request has, and what it may therefore do: on screens, in the API and in admin."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.functional import SimpleLazyObject
from django.views.decorators.csrf import csrf_exempt

from jobs.config.history import Actor
from jobs.engine.people import accounts, company_accounts, company_refresh, readers, teams
from jobs.models import ContentSource, Document, Forecast, Job, Team, Token
from jobs.policy.access.audience import SourceAudience
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role, refusal
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.store import db_clock
from jobs.store.trimming import Trimming
from jobs.views import directory_sign_in
from jobs.views.shared import text_parameter

View = Callable[..., Any]
READING = ("GET", "HEAD", "OPTIONS")
OPERATE = "jobs.operate"
MAY_NOT_SEARCH_AS_OTHERS = (
    "This needs an administrator’s token that is not read-only or may search as others."
)
# How each argument of a path leads to a source's team.
_TEAM_BY: dict[str, tuple[Any, str]] = {
    "source_id": (ContentSource, "team"),
    "job_id": (Job, "source__team"),
    "document_id": (Document, "job__source__team"),
    "forecast_id": (Forecast, "job__source__team"),
}
NOT_IN_THE_AUDIENCE = (
    "That would show you documents which you may not be allowed to open. Ask an administrator."
)
_FOR_ADMINISTRATORS = ("jobs.view_historyentry",)


class SavedMeanwhile(NotNow):
    """Between a view's checks and its own save."""


def privileges_of(request: Any) -> Privileges:
    if not hasattr(request, "privileges"):
        token, now = getattr(request, "token", None), db_clock.now()
        request.privileges = (
            teams.privileges_of_token(token, now)
            if token
            else teams.privileges_of(request.user, now)
        )
    return request.privileges


def role_of(request: Any) -> Role:
    return privileges_of(request).role


def refusal_of(request: Any, needed: Role | TeamRole, arguments: Mapping[str, Any]) -> str:
    """Why the request may not go on, or "". `arguments` are those in its path.

    A team role is held against the source that they name. If they name none, it is enough to have
    that role in any team, and the view must `require` it of each source that it touches.
    """
    privileges = privileges_of(request)
    if isinstance(needed, Role):
        return refusal(privileges.role, needed)
    if privileges.role >= needed.everywhere or not privileges.allows_somewhere(needed):
        return refusal(privileges.role, needed.everywhere)
    for name in arguments.keys() & _TEAM_BY.keys():
        model, path = _TEAM_BY[name]
        team_id = model.objects.filter(pk=arguments[name]).values_list(path, flat=True).first()
        if told := privileges.refusal(needed, team_id):
            return told
    return ""


def refusal_about(request: Any, source: ContentSource, needed: TeamRole) -> str:
    return privileges_of(request).refusal(needed, source.team_id)


def require(request: Any, source: ContentSource, needed: TeamRole) -> None:
    """Raises PermissionDenied."""
    if told := refusal_about(request, source, needed):
        raise PermissionDenied(told)


def visible_to(request: Any) -> Trimming:
    if not hasattr(request, "visibility"):
        token, now = getattr(request, "token", None), db_clock.now()
        reader = readers.of_token(token, now) if token else readers.of_user(request.user, now)
        request.visibility = Trimming(reader)
    return request.visibility


def sees_what_is_read(request: Any, audience: SourceAudience) -> bool:
    """Whether the person may be shown whatever a source with this audience fetches."""
    reader, rule = visible_to(request).reader, audience.rule
    return reader.sees_everything or (rule is not None and rule.admits(reader.identities))


def may_search_as_others(request: Any) -> bool:
    token = getattr(request, "token", None)
    return accounts.may_search_as_others(token) if token else role_of(request) == Role.ADMINISTRATOR


def visible_as_typed(request: Any) -> Trimming:
    """For a screen with a box named `as`, which may be empty. Raises UnknownName."""
    if not (name := text_parameter(request, "as")):
        return visible_to(request)
    if not may_search_as_others(request):
        raise PermissionDenied("Only an administrator may look as someone else.")
    return Trimming(readers.named(name, db_clock.now()))


def for_templates(request: HttpRequest) -> dict[str, Any]:
    """A context processor. No value is looked up before a template uses it."""
    return {
        "privileges": SimpleLazyObject(lambda: privileges_of(request)),
        "own_teams": lambda: _own_teams(privileges_of(request)),
        "trimming": SimpleLazyObject(lambda: visible_to(request)),
        "sees_console": lambda: request.user.is_authenticated and role_of(request) >= Role.VIEWER,
    }


def _own_teams(privileges: Privileges) -> dict[Team, TeamRole]:
    return {
        team: privileges.teams[team.pk] for team in Team.objects.filter(pk__in=privileges.teams)
    }


def or_search(view: View) -> View:
    """For the front page, which takes a searcher to the search."""

    @wraps(view)
    def lead(request: HttpRequest) -> HttpResponse:
        return redirect("search") if role_of(request) == Role.SEARCHER else view(request)

    return lead


def actor_of(request: Any) -> Actor:
    if token := getattr(request, "token", None):
        owner = f" of {token.user}" if token.user else ""
        return Actor(f"the token “{token}”{owner}", "API")
    is_admin = request.resolver_match.namespace == "admin"
    return Actor(str(request.user), "Django admin" if is_admin else "screen")


def has_acted(request: HttpRequest) -> bool:
    """Whether it has written to the history, as all do that change something."""
    return hasattr(request, "has_acted")


def guarded(view: View, to_see: Role | TeamRole, to_act: Role | TeamRole) -> View:
    @wraps(view)
    def guard(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if told := refusal_of(request, to_see if request.method in READING else to_act, kwargs):
            return render(request, "403.html", {"exception": told}, status=403)
        try:
            return _again_if_overtaken(view, request, *args, **kwargs)
        except NotNow as error:
            return render(request, "409.html", {"exception": error}, status=409)

    return guard


def _again_if_overtaken(view: View, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
    """The second time, its checks see the other save, and it tells of that as of any earlier."""
    try:
        return view(request, *args, **kwargs)
    except (SavedMeanwhile, IntegrityError):
        if has_acted(request):
            raise
    for file in request.FILES.values():
        file.seek(0)
    return view(request, *args, **kwargs)


def with_token(view: View, or_login: bool = False, needed: Role = Role.VIEWER) -> View:
    """`or_login`: it only reads, and a person may open it in a browser."""

    @wraps(view)
    def guard(request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        is_bearer = scheme.lower() == "bearer"
        request.token = _current_token(secret.strip()) if is_bearer else None
        if request.token or (or_login and request.user.is_authenticated):
            if not (told := refusal(role_of(request), needed)):
                return view(request, *args, **kwargs)
            if request.token:
                return JsonResponse({"error": told, "problems": []}, status=403)
            return render(request, "403.html", {"exception": told}, status=403)
        if or_login and not is_bearer and "text/html" in request.headers.get("Accept", ""):
            return redirect_to_login(request.get_full_path())
        told = "Send a token, as in “Authorization: Bearer ca_…”."
        error = {
            "error": "The token is unknown, or revoked." if is_bearer else told,
            "problems": [],
        }
        return JsonResponse(error, status=401, headers={"WWW-Authenticate": "Bearer"})

    return login_not_required(csrf_exempt(guard))


def _current_token(secret: str) -> Token | None:
    token = accounts.token_for(secret, now := db_clock.now())
    if token and token.user:
        company_refresh.keep_current(token.user, now)
        return token if token.user.is_active else None
    return token


class RoleBackend(ModelBackend):
    """Signs people in, and gives Django admin its rights. An administrator is a superuser there."""

    def authenticate(
        self, request: Any, username: str | None = None, password: str | None = None, **kwargs: Any
    ) -> User | None:
        """A local password comes first, so that it works whatever state the directory is in."""
        user = super().authenticate(request, username, password, **kwargs)
        if user and not company_accounts.account_of(user):
            return user
        return directory_sign_in.user_for(request, username or "", password or "")

    def get_user(self, user_id: Any) -> User | None:
        if user := User.objects.select_related("company_account").filter(pk=user_id).first():
            company_refresh.keep_current(user, db_clock.now())
        return user if user and user.is_active else None

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        if not self.has_module_perms(user_obj, "jobs"):
            return False
        if perm == OPERATE:
            return accounts.role_of(user_obj) >= Role.OPERATOR
        return perm.startswith("jobs.view_") and perm not in _FOR_ADMINISTRATORS

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        if not (user_obj.is_active and app_label == "jobs"):
            return False
        if not hasattr(user_obj, "sees_console"):  # Django admin asks this for each model
            role = teams.privileges_of(user_obj, db_clock.now()).role
            user_obj.sees_console = role >= Role.VIEWER
        return user_obj.sees_console
