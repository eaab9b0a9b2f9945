"""One person: the identities that they hold, and those that an administrator assigns."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from jobs.engine.access import identity_names
from jobs.engine.people import accounts, company_accounts, readers, teams
from jobs.forms.assignment import AssignmentForm
from jobs.models import Assignment
from jobs.policy.access.identities import ANY_UNIX_ACCOUNT
from jobs.store import db_clock
from jobs.views.editing import EditLock


@never_cache
def person_page(request: HttpRequest, user_id: int) -> HttpResponse:
    person = get_object_or_404(User, pk=user_id)
    assigned = Assignment.objects.filter(user=person).first() or Assignment(user=person)
    form = AssignmentForm(request.POST or None, instance=assigned)
    edition = EditLock(request, person, list(form.fields))
    if form.is_valid() and not edition.conflicts:
        with edition.saving():
            form.save()
        messages.success(request, "Saved.")
        return redirect("person_identities", user_id)
    holdings = [
        (held, _in_words(held.identities)) for held in readers.holdings(person, db_clock.now())
    ]
    context = {
        "tab": "people",
        "person": person,
        "held_role": accounts.role_of(person),
        "teams": teams.roles_of(person, db_clock.now()),
        "holdings": holdings,
        "has_doubt": any(held.doubt for held, _ in holdings),
        "suggestions": identity_names.known_groups(),
        # A company account's user name has additions, such as its domain or its provider.
        "suggested_names": [] if company_accounts.account_of(person) else [person.username],
        "form": form,
        "edition": edition,
    }
    return render(request, "system/person.html", context)


def _in_words(held: frozenset[str]) -> list[str]:
    shown = identity_names.without_aliases(held) - {ANY_UNIX_ACCOUNT}
    return sorted(identity_names.names_of(shown).values())
