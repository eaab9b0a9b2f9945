"""Teams, with their members."""

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from jobs.config import teams
from jobs.config.values import Invalid
from jobs.engine.access import identity_names
from jobs.engine.manage import sources
from jobs.forms.fields import LinesField
from jobs.models import Team
from jobs.policy.common.job_states import JobState
from jobs.views.editing import EditLock, recording
from jobs.views.shared import page_of


class TeamForm(forms.Form):
    name = forms.CharField(max_length=teams.LONGEST_NAME)
    editors = LinesField(
        required=False,
        help_text="They add and change the team’s sources, and do all that its operators do. One a "
        "line: group:Helpdesk, or person:NAME with a user name from System, People.",
    )
    operators = LinesField(
        required=False,
        help_text="They start, pause, stop, retry and reindex the team’s sources, and approve "
        "their removals.",
    )


def team_list(request: HttpRequest) -> HttpResponse:
    living = Count("sources", filter=~Q(sources__job__state=JobState.DELETING))
    page = page_of(request, Team.objects.annotate(size=living).prefetch_related("channels"))
    members = {member for team in page.rows for member in (*team.editors, *team.operators)}
    names = identity_names.names_of(members - identity_names.removed_people(members))
    rows = [
        (
            team,
            *(
                sorted(filter(None, map(names.get, held)))
                for held in (team.editors, team.operators)
            ),
        )
        for team in page.rows
    ]
    return render(request, "system/teams.html", {"tab": "teams", "page": page, "rows": rows})


def team_edit(request: HttpRequest, team_id: int | None = None) -> HttpResponse:
    team = Team() if team_id is None else get_object_or_404(Team, pk=team_id)
    edition = EditLock(request, team)
    if team.pk and "delete" in request.POST and not edition.conflicts:
        with edition.saving():
            delete(request, team)
        messages.success(request, f"“{team}” is deleted.")
        return redirect("teams")
    form = TeamForm(request.POST or None, initial=teams.describe(team, with_ids=False))
    if form.is_valid() and not edition.conflicts:
        try:
            with edition.saving():
                remarks = teams.save(team, form.cleaned_data)
            messages.success(request, " ".join(["Saved.", *remarks]))
            return redirect("teams")
        except Invalid as error:
            for path, message in error.problems:
                form.add_error(str(path[0]), message)
    context = {
        "tab": "teams",
        "team": team,
        "form": form,
        "edition": edition,
        "size": sources.living().filter(team=team).count() if team.pk else 0,
        "suggestions": identity_names.known_readers(),
    }
    return render(request, "system/team.html", context)


@transaction.atomic
def delete(request: HttpRequest, team: Team) -> None:
    """Its sources stay, and its channels go. The history of each says so."""
    for source in sources.living().filter(team=team).order_by("pk"):
        with recording(request, source):
            sources.living().filter(pk=source.pk).update(team=None)
    for channel in team.channels.all():
        with recording(request, channel):
            channel.delete()
    team.delete()
