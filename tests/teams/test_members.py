"""Who is in a team, what that lets them operate, and where its alerts go."""

import json

import pytest
from django.utils import timezone

from jobs.config import history, installation
from jobs.config.yaml_file import File
from jobs.engine.people import company_accounts, teams
from jobs.engine.system import alerts
from jobs.models import AlertChannel, Assignment, Directory, Document, HistoryEntry, Team
from jobs.policy.access.memberships import Membership
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.policy.imports.quota_list import ListError
from tests.site import Answer, error
from tests.teams.conftest import Member, team_of


def apply(text):
    return installation.apply(File(text), history.Actor("ada", "apply"), False, timezone.now())


def test_an_operator_runs_only_the_teams_sources(operator, ours, theirs):
    operator.visit(f"/sources/{ours.source.pk}/action/", action="full")
    refused = operator.client.post(f"/sources/{theirs.source.pk}/action/", {"action": "full"})
    assert "a team that you are not in" in refused.text
    operator.api("POST", f"/jobs/{ours.source.pk}/pause")
    operator.api("POST", f"/jobs/{theirs.source.pk}/full", status=403)
    operator.api("PATCH", f"/sources/{ours.source.pk}", {"delay": 1}, status=403)
    assert (ours.job.state, theirs.job.state) == ("paused", "idle")


def test_what_names_its_source_in_the_body_is_held_to_the_team_too(editor, ours, theirs):
    ticked = {"document": list(Document.objects.values_list("pk", flat=True)), "confirmed": 1}
    for path in ("/documents/retry/", "/documents/exclude/"):
        assert editor.client.post(path, ticked).status_code == 403
    asked = len(theirs.site.requests)
    explain = f"/explain/?address={theirs.address('/')}"
    assert "Fetch now" not in editor.visit(explain).text()
    assert editor.client.post(explain, {"fetch": theirs.source.pk}).status_code == 403
    receipts = editor.api(
        "POST", "/changes", {"addresses": [c.address("/") for c in (ours, theirs)]}, 202
    )
    assert [receipt["checks"] for receipt in receipts] == [1, 0]
    assert (theirs.job.crawl, len(theirs.site.requests), len(ours.index())) == (None, asked, 3)


def test_django_admins_actions_pass_over_other_teams_rows(operator, ours, theirs):
    chosen = {"action": "full", "_selected_action": [ours.job_id, theirs.job_id]}
    assert "not in" in operator.visit("/admin/jobs/job/", **chosen).text(".warning")
    documents = list(Document.objects.filter(job=theirs.job_id).values_list("pk", flat=True))
    operator.visit("/admin/jobs/document/", action="check_now", _selected_action=documents)
    assert (ours.job.state, theirs.job.state) == ("running", "idle")
    assert not operator.visit("/admin/jobs/host/").tree.css("select[name=action]")


def test_a_page_offers_the_controls_of_the_persons_role_for_its_source(editor, ours, theirs):
    pages = (ours.source.get_absolute_url(), theirs.source.get_absolute_url(), "/hosts/")
    roles = [editor.visit(path).tree.body.attrs["data-role"] for path in pages]
    assert roles == ["editor", "viewer", "viewer"]
    assert "editor of the team Docs" in editor.visit("/").text(".account")


def test_a_group_gives_its_role_until_the_person_leaves_it(db):
    ada, now = Member("ada").user, timezone.now()
    team = team_of("Docs", editors=["group:Writers"], operators=["person:ada"])
    assigned = Assignment.objects.create(user=ada, groups=["writers"])
    assert teams.privileges_of(ada, now) == Privileges(Role.VIEWER, {team.pk: TeamRole.EDITOR})
    assigned.delete()
    assert teams.privileges_of(ada, now).teams == {team.pk: TeamRole.OPERATOR}
    team.delete()
    assert teams.privileges_of(ada, now) == Privileges(Role.SEARCHER)


def test_a_teams_group_lets_a_company_account_in_and_counts_only_while_confirmed(clock, db):
    team = team_of("Docs", editors=["group:Writers"])
    directory = Directory(admits_others=False)
    writer = Membership("1", "ada", frozenset({"Writers"}), identities=frozenset({"group:writers"}))
    ada = company_accounts.admit(writer, directory, timezone.now())
    assert teams.roles_of(ada, timezone.now()) == {team: TeamRole.EDITOR}
    with pytest.raises(company_accounts.NoEntry):
        company_accounts.admit(Membership("2", "bob"), directory, timezone.now())
    clock.skip(minutes=16)
    assert teams.roles_of(ada, timezone.now()) == {}


def test_a_read_only_token_has_no_role_in_a_team(editor, ours):
    editor.user.token_set.update(read_only=True)
    editor.api("POST", f"/jobs/{ours.source.pk}/full", status=403)
    assert editor.api("GET", f"/jobs/{ours.source.pk}")["state"] == "idle"


def test_a_team_is_made_on_its_screen_and_a_mistake_keeps_what_was_typed(visit, editor):
    screen = visit("/system/teams/new/", name="Docs", editors="person:eda", operators="group:Ops")
    assert "Nobody has the user name “eda”" in screen.text("#field-editors")
    assert screen.text("#id_operators") == "group:Ops"
    screen = visit("/system/teams/new/", name="Docs", editors="person:edda", operators="group:Ops")
    assert "Nobody is known to be in the group “ops” yet" in screen.text()
    assert "Docs edda the group ops 0 sources" in screen.text("#teams tbody")
    assert "Another team" in visit("/system/teams/new/", name="docs").text("#field-name")
    assert "Docs" not in editor.visit("/system/history/").text()


def test_deleting_a_team_keeps_its_sources_and_ends_its_channels(api, editor, team, ours):
    apply("alert_channels: [{name: docs, team: Docs, url: 'json://127.0.0.1:9/'}]")
    api("DELETE", f"/teams/{team.pk}", status=204)
    assert (api("GET", f"/sources/{ours.source.pk}")["team"], len(ours.index())) == ("", 3)
    assert not AlertChannel.objects.exists()
    assert HistoryEntry.objects.filter(subject="Ours").last().differences[0][:2] == ["team", "Docs"]
    assert editor.client.get("/sources/").status_code == 403


def test_a_file_gives_teams_and_a_dump_gives_them_back(editor):
    apply("""
        sources: [{name: Wiki, start_addresses: [wiki.test], team: Docs}]
        teams: [{name: Docs, editors: ["person:edda"], operators: ["group:Ops"]}]
    """)
    dumped = installation.dump()
    members = {"editors": [f"person:edda#{editor.user.pk}"], "operators": ["group:ops"]}
    assert (dumped["teams"], dumped["sources"][0]["team"]) == (
        [{"name": "Docs", **members}],
        "Docs",
    )
    assert not [step for step in apply(json.dumps(dumped)).steps if step.record.differences]
    with pytest.raises(ListError, match="no team “Dogs”"):
        apply("alert_channels: [{name: docs, team: Dogs, url: 'json://127.0.0.1:9/'}]")
    assert Team.objects.count() == 1


def test_a_teams_channel_hears_only_of_its_sources(crawled, serve_site, team):
    heard = []

    def take(request):
        heard.append((request.path, json.loads(request.body)["title"]))
        return Answer()

    url = serve_site({"*": take}).origin.replace("http", "json")
    apply(f"alert_channels: [{{name: a, url: '{url}/all'}}]")
    apply(f"alert_channels: [{{name: b, url: '{url}/docs', team: Docs}}]")
    crawled({"/": error(500)}, name="Ours", team=team)
    crawled({"/": error(500)}, name="Other")
    alerts.review(timezone.now(), has_server=False)
    alerts.send_notices()
    assert sorted(heard) == [
        ("/all", "The crawl of Other has failed"),
        ("/all", "The crawl of Ours has failed"),
        ("/docs", "The crawl of Ours has failed"),
    ]
