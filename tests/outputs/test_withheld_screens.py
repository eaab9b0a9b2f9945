"""Screens, Explain and `crawl` say what an output is not given, and why."""

import io

import pytest
from django.core.management import call_command

from jobs.models import HistoryEntry, Output
from jobs.policy.common.roles import Role
from tests.screen import Screen
from tests.views.test_every_route import signed_in, with_token


def test_every_screen_counts_what_is_withheld_until_the_setting_changes(folder, share, visit, api):
    output = folder.add()
    share.write("other", 0o640)
    share.crawl()
    page, job = output.get_absolute_url(), share.source.get_absolute_url()
    document = share.document("/private.txt")
    explain = f"/explain/?address={document.address}"
    setting = f'a[href="{page}edit/#field-restricted"]'

    assert "not given 2 documents" in visit(page).text("#withheld")
    assert "not given 2 restricted documents" in visit(job).text(".withheld")
    assert visit("/outputs/").text(f"#output-{output.pk} [data-label=Withheld]") == "2"
    assert visit(f"{page}reset/").text("button.danger") == "Remove 1 document"
    assert api("GET", f"/outputs/{output.pk}")["withheld"] == 2
    paths = (page, job, explain, document.get_absolute_url())
    assert all(visit(path).text(setting) for path in paths)

    folder.edit(restricted="unfiltered")
    share.settle()
    assert not any(visit(path).text(setting) for path in paths)


def test_crawl_says_how_many_documents_an_output_is_not_given(folder, share):
    folder.add()
    call_command("crawl", share.source.name, stdout=io.StringIO(), stderr=(told := io.StringIO()))
    assert "The output folder is not given 1 of the documents" in told.getvalue()


def test_django_admin_changes_the_setting_through_the_engine(folder, share, admin_client):
    output = folder.add(field_names="access =")
    share.crawl()
    path = f"/admin/jobs/output/{output.pk}/change/"
    inline = {"audits-TOTAL_FORMS": 0, "audits-INITIAL_FORMS": 0}
    refused = Screen(admin_client.post(path, inline | {"restricted": "filtered"}))
    assert (bool(refused.text(".errorlist")), folder.state().restricted) == (True, "withheld")

    assert admin_client.post(path, inline | {"restricted": "unfiltered"}).status_code == 302
    share.settle()
    assert folder.access().keys() == {"public", "private"}
    assert HistoryEntry.objects.latest("id").differences == [
        ["restricted", "withheld", "unfiltered"]
    ]


@pytest.mark.slow
def test_only_an_administrator_lets_an_output_have_restricted_documents(furnished):
    files = Output.objects.filter(name="files")
    pk, chosen = files.get().pk, {"restricted": "unfiltered"}
    admin_page = f"/admin/jobs/output/{pk}/change/"
    inline = {"audits-TOTAL_FORMS": 0, "audits-INITIAL_FORMS": 0}
    ways = [
        lambda role: signed_in(role).post(f"/outputs/{pk}/restricted/", chosen),
        lambda role: signed_in(role).post(admin_page, inline | chosen),
        lambda role: with_token(role).patch(f"/api/v1/outputs/{pk}", chosen, "application/json"),
    ]
    for role in (Role.VIEWER, Role.OPERATOR, Role.ADMINISTRATOR):
        is_administrator = role == Role.ADMINISTRATOR
        for way in ways:
            files.update(restricted="undecided", error="It refused salaries.txt.")
            way(role)
            assert files.get().gets_restricted == is_administrator
        page = signed_in(role).get(admin_page)
        assert (page.status_code, "salaries.txt" in page.text) == (200, is_administrator)
