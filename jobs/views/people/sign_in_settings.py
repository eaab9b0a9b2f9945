"""Setting up and testing the directory and the sign-in provider."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from jobs.engine.people import company_setup
from jobs.forms.sign_in import FORMS
from jobs.models import Directory, Provider
from jobs.policy.common.job_states import NotNow
from jobs.store import db_clock
from jobs.views.editing import EditLock
from jobs.views.people import provider_sign_in
from jobs.views.shared import is_htmx


def overview(request: HttpRequest) -> HttpResponse:
    context = {"directory": Directory.current(), "provider": Provider.current(), "tab": "sign-in"}
    return render(request, "sign_in/overview.html", context)


@never_cache
@sensitive_post_parameters()
def editor(request: HttpRequest, model: Any) -> HttpResponse:
    saved, now = model.current(), db_clock.now()
    service = model.current() or model(pk=1)
    edition = EditLock(request, service)
    if "remove" in request.POST and not edition.conflicts:
        return _remove(request, edition, service) if saved else redirect("sign_in")
    form = FORMS[model](request.POST or None, service)
    context = {"form": form, "saved": saved, "edition": edition, "tab": "sign-in"}
    context["redirect_uri"] = redirect_uri = provider_sign_in.redirect_uri(request)
    if "test" in request.POST:
        if form.is_valid() and model is Directory:
            account = form.cleaned_data["account"]
            context["test"] = company_setup.test_directory(service, account, now)
        elif form.is_valid():
            context["test"] = company_setup.test_provider(service, redirect_uri, now)
    elif form.is_valid() and not edition.conflicts:
        with edition.saving():
            company_setup.save(service, now)
        messages.success(request, "Saved.")
        return redirect("sign_in")
    page = "tested" if is_htmx(request) and form.is_bound else model._meta.model_name
    return render(request, f"sign_in/{page}.html", context)


def _remove(request: HttpRequest, edition: EditLock, service: Directory | Provider) -> HttpResponse:
    try:
        with edition.saving():
            company_setup.remove(service, db_clock.now())
        messages.success(request, f"{service} is removed, and its accounts are signed out.")
    except NotNow as error:
        messages.error(request, str(error))
    return redirect("sign_in")
