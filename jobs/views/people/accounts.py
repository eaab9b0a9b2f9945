"""The first administrator, invitations, signing in, and changing one's password."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import LoginView, PasswordChangeView, redirect_to_login
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from jobs.config import history
from jobs.config.history import Actor
from jobs.engine.people import accounts, company_accounts
from jobs.engine.system import first_run
from jobs.models import Provider, SearchSettings
from jobs.store import db_clock
from jobs.views.editing import note


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    expected = first_run.setup_token()
    if not (expected and constant_time_compare(token, expected)):
        messages.error(request, "That link has been used, or is not this installation’s.")
        return redirect("login")
    form: Any = UserCreationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    user = form.save(commit=False)
    with history.recording(Actor(str(user), "first link"), user):
        is_first = first_run.make_first_administrator(user)
    if is_first:
        auth.login(request, user, settings.AUTHENTICATION_BACKENDS[-1])
    return redirect("dashboard")


@login_not_required
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    if (invited := accounts.invitation_for(secret, db_clock.now())) is None:
        messages.error(request, "That invitation has been used, withdrawn or has expired.")
        return redirect("login")
    form: Any = UserCreationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form, "invitation": invited})
    actor = Actor(str(user := form.save(commit=False)), "invitation")
    with history.recording(actor, user):
        is_first = accounts.accept(invited, user)
    if is_first:
        history.note(actor, user, f"Accepted an invitation by {invited.made_by}")
        auth.login(request, user, settings.AUTHENTICATION_BACKENDS[-1])
    return redirect("dashboard")


@login_not_required
def to_the_login(request: HttpRequest) -> HttpResponse:
    """In the place of Django admin's own. Who is signed in and was sent here lacks the right."""
    if request.user.is_authenticated:
        raise PermissionDenied("Django admin is not open to you.")
    return redirect_to_login(request.GET.get("next", ""))


class Password(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "accounts/password.html"
    success_url = reverse_lazy("dashboard")
    success_message = "Your password is changed."

    def get_form_kwargs(self) -> dict[str, Any]:
        if company_accounts.account_of((kwargs := super().get_form_kwargs())["user"]):
            raise PermissionDenied("A company account has no password here. Change it as usual.")
        return kwargs

    def form_valid(self, form: Any) -> HttpResponse:
        note(self.request, form.user, "Set a new password")
        return super().form_valid(form)


class SignIn(LoginView):
    template_name = "accounts/login.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        kwargs |= {"nobody_yet": bool(first_run.setup_token()), "provider": Provider.current()}
        kwargs["is_open_to_visitors"] = SearchSettings.current().open_to_visitors
        return super().get_context_data(**kwargs)
