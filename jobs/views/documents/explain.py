"""Explain an address, and “Fetch now”."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from jobs.engine.access import access_steps
from jobs.engine.access.access_steps import Someone
from jobs.engine.core import address_lookup
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now
from jobs.engine.manage import sources
from jobs.engine.people.readers import UnknownName
from jobs.policy.addresses.urls import AddressError, origin_of, server_of
from jobs.policy.common.teams import TeamRole
from jobs.store import db_clock
from jobs.views.access import (
    may_search_as_others,
    require,
    visible_as_typed,
    visible_to,
)
from jobs.views.editing import note_checks
from jobs.views.shared import number_in, number_parameter, text_parameter


def explain_page(request: HttpRequest) -> HttpResponse:
    typed, source_id = text_parameter(request, "address"), number_parameter(request, "source")
    context: dict[str, Any] = {"typed": typed, "source_id": source_id}
    visible = visible_to(request)
    context["sources"] = sources.living().values("id", "name")
    context |= {
        "may_look_as": may_search_as_others(request),
        "someone": text_parameter(request, "as"),
    }
    try:
        context["address"] = address = (
            address_lookup.read_address(typed, source_id, visible) if typed else ""
        )
        name, reader = context["someone"], visible_as_typed(request).reader
    except (AddressError, UnknownName) as error:
        context |= {"problem": str(error), "is_unknown_name": isinstance(error, UnknownName)}
        return render(request, "explain/page.html", context)
    if address:
        found = explain.explain(address, source_id, db_clock.now(), visible)
        context |= {"explanations": found, "no_source": explain.why_unknown(address, visible)}
        if context["may_look_as"]:
            someone = Someone(name, reader) if name else None
            context["explanations"] = access_steps.added_to(found, someone)
        context["start"] = f"{origin_of(address)}/" if server_of(address) else ""
        chosen = number_in(request.POST.get("fetch", ""))
        for one in found:
            if one.job.source_id == chosen and one.can_be_fetched:
                require(request, one.job.source, TeamRole.OPERATOR)
                spelling = one.document.address if one.document else one.address
                note_checks(request, one.job.source, "Fetch now", [spelling])
                context |= {
                    "fetched": fetch_now(
                        profile_of(one.job), spelling, one.document, visible, one.job.pk
                    ),
                    "fetched_for": one.job,
                }
    return render(request, "explain/page.html", context)
