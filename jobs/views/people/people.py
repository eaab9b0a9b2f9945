"""People with their roles and invitations, and tokens."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from jobs.config import history
from jobs.engine.people import accounts, teams
from jobs.models import Invitation, Token
from jobs.models.history import EditKind
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role
from jobs.policy.common.text import one_line
from jobs.store import db_clock
from jobs.views.access import role_of
from jobs.views.editing import EditLock, note
from jobs.views.shared import number_in, page_of, unknown_action


class NamedForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean_name(self) -> str:
        return self.fields["name"].clean(one_line(self.cleaned_data["name"]))


InvitationForm = forms.modelform_factory(Invitation, NamedForm, ["name", "role"])
TokenForm = forms.modelform_factory(Token, NamedForm, ["name", "read_only", "searches_as_others"])
_MOST_INVITATIONS = 50


def _address(request: HttpRequest, path: str) -> str:
    origin = settings.PUBLIC_ORIGIN
    return origin + path if origin else request.build_absolute_uri(path)


@never_cache
def people_page(request: HttpRequest) -> HttpResponse:
    form, link, now = InvitationForm(request.POST or None), "", db_clock.now()
    if form.is_valid():
        form.instance.made_by = request.user
        link = _address(request, reverse("invitation", args=[accounts.invite(form.instance, now)]))
        note(request, form.instance, f"Invited as {Role(form.instance.role).label}")
        form = InvitationForm()
    page = page_of(
        request, User.objects.select_related("company_account").prefetch_related("groups")
    )
    context = {
        "tab": "people",
        "page": page,
        "rows": [(user, accounts.role_of(user)) for user in page.rows],
        "roles": list(Role),
        "version": history.version_of(User),
        "invitations": accounts.open_invitations(now).order_by("-id")[:_MOST_INVITATIONS],
        "form": form,
        "link": link,
    }
    return render(request, "system/people.html", context)


@require_POST
def person_edit(request: HttpRequest, user_id: int) -> HttpResponse:
    user, role = get_object_or_404(User, pk=user_id), number_in(request.POST.get("role", ""))
    try:
        with EditLock(request, user).saving():
            if "remove" in request.POST:
                accounts.remove(user)
            elif role in list(Role):
                accounts.set_role(user, Role(role))
            else:
                return unknown_action()
        messages.success(request, "Saved.")
    except NotNow as error:
        messages.error(request, str(error))
        return redirect("people")
    return redirect("dashboard" if user_id == request.user.pk else "people")


@require_POST
def invitation_withdraw(request: HttpRequest, invitation_id: int) -> HttpResponse:
    note(request, invitation := get_object_or_404(Invitation, pk=invitation_id), "Withdrawn")
    invitation.delete()
    return redirect("people")


def _token_form(request: HttpRequest, data: QueryDict | None = None) -> Any:
    form = TokenForm(data, instance=Token(user_id=request.user.pk))
    if role_of(request) != Role.ADMINISTRATOR:
        del form.fields["searches_as_others"]
    return form


@never_cache
def token_list(request: HttpRequest) -> HttpResponse:
    """Everyone has their own. An administrator sees and revokes all."""
    tokens, secret = Token.objects.prefetch_related("user__groups"), ""
    tokens = (
        tokens if role_of(request) == Role.ADMINISTRATOR else tokens.filter(user=request.user.pk)
    )
    if pk := number_in(request.POST.get("revoke", "")):
        accounts.revoke(token := get_object_or_404(tokens, pk=pk), db_clock.now())
        note(request, token, "Revoked")
        messages.success(request, f"“{token}” no longer works.")
        return redirect("tokens")
    form = _token_form(request, request.POST or None)
    if form.is_valid():
        secret = accounts.issue(form.instance, db_clock.now())
        note(request, form.instance, EditKind.ADDED)
        form = _token_form(request)
    page = page_of(request, tokens, newest_first=True)
    context: dict[str, Any] = {"tab": "tokens", "page": page, "form": form, "secret": secret}
    makers = {token.user: token for token in page.rows}
    held = {
        user: teams.privileges_of_maker(token, db_clock.now()) for user, token in makers.items()
    }
    context["rows"] = [(t, teams.rights_in_words(t, held[t.user])) for t in page.rows]
    context["mcp_address"] = _address(request, reverse("mcp"))
    return render(request, "system/tokens.html", context)
