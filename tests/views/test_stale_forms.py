"""Forms that are sent twice, or from a page that is out of date."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine.delivery import audits
from jobs.engine.lifecycle import control
from jobs.engine.system import retention, secret_key
from jobs.models import HistoryEntry, HostRule, Job, Login, Output, Quota, Submission, Token
from jobs.sealing import unsealed
from jobs.views import editing, submissions
from tests.crawler import add_rule, set_quotas
from tests.installation import source_form
from tests.site import chain, fan

pytestmark = pytest.mark.slow


def token_of(page):
    return {"csrfmiddlewaretoken": page.value("[name=csrfmiddlewaretoken]")}


def version_of(page):
    return {"version": page.value("[name=version]")}


def test_a_double_click_shows_the_one_token_and_a_later_reload_does_not(visit, clock, monkeypatch):
    monkeypatch.setattr(submissions, "DOUBLE_CLICK", timedelta(seconds=30))  # on a busy machine
    fields = token_of(visit("/system/tokens/")) | {"name": "Prometheus"}
    first, second = (visit("/system/tokens/", **fields).text("#secret") for _ in range(2))
    clock.skip(minutes=1)
    reloaded = visit("/system/tokens/", **fields)
    assert (first, reloaded.text("#secret"), Token.objects.count()) == (second, "", 1)
    assert first.startswith("ca_")
    assert first not in str(Submission.objects.values().get())
    assert "nothing was done again" in reloaded.text()
    assert (
        secret_key.reseal([], "another key") == 0
    )  # it is no credential that a restore could lose


def test_another_page_with_the_same_values_is_another_form(visit):
    for _ in range(2):
        visit("/system/tokens/", **token_of(visit("/system/tokens/")), name="Prometheus")
    assert Token.objects.count() == 2


def test_a_form_that_was_refused_may_be_sent_again(visit, crawled):
    crawler = crawled(chain(1))
    path, fields = f"/sources/{crawler.source.pk}/action/", token_of(visit("/"))
    assert visit(path, action="pause", **fields).text(".notice.trouble[role=status]")
    crawler.start()
    visit(path, action="pause", **fields)
    assert crawler.job.state == "paused"


def test_a_form_that_never_ended_is_not_repeated(admin_client, visit, clock, monkeypatch):
    fields = token_of(visit("/")) | source_form("a.test")
    monkeypatch.setattr(submissions, "_keep", lambda *_: None)  # as if the process had died
    admin_client.post("/sources/new/", fields)
    clock.skip(minutes=2)
    assert (admin_client.post("/sources/new/", fields).status_code, Job.objects.count()) == (409, 1)
    clock.skip(days=1)
    retention.prune(10, timezone.now())
    assert not Submission.objects.exists()


@pytest.mark.parametrize("counts", [(0, 0), (1, 0), (1, 1), (5, 3)])
def test_the_rules_that_were_sent_are_saved_whatever_the_hidden_counts(visit, crawler_of, counts):
    crawler = crawler_of({}, rules=[("exclude", "*/private/*")])
    rules = dict(zip(("rules-TOTAL_FORMS", "rules-INITIAL_FORMS"), counts, strict=True))
    rules |= {"rules-0-action": "exclude", "rules-0-pattern": "*/private/*"}
    form = source_form(crawler.address("/"), name="Renamed", **rules)
    assert "Saved." in visit(f"/sources/{crawler.source.pk}/edit/", **form).text()
    assert [rule.pattern for rule in crawler.source.rules.all()] == ["*/private/*"]


def test_the_quota_list_tells_of_a_line_that_was_lowered_meanwhile(visit):
    set_quotas("a.test#100")
    opened = version_of(visit("/quotas/list/"))
    visit(f"/quotas/{Quota.objects.get().pk}/", site="a.test", kind="limit", per_hour=10)
    page = visit("/quotas/list/", text="a.test#100\nb.test#5", **opened)
    assert "100 an hour 10 an hour" in page.text("#conflict")
    assert (page.text("textarea"), Quota.objects.get().per_hour) == ("a.test#100 b.test#5", 10)


def test_an_edit_of_another_quota_or_host_rule_is_no_conflict(visit):
    set_quotas("a.test#100")
    quota, rule = f"/quotas/{Quota.objects.get().pk}/", f"/hosts/rules/{add_rule('a.test').pk}/"
    opened = [version_of(visit(path)) for path in (quota, rule)]
    visit("/quotas/new/", site="b.test", kind="limit", per_hour=1)
    visit("/hosts/rules/new/", pattern="b.test", connections=1)
    visit(quota, site="a.test", kind="limit", per_hour=7, **opened[0])
    visit(rule, pattern="a.test", connections=7, **opened[1])
    assert Quota.objects.get(site="a.test").per_hour == 7
    assert HostRule.objects.get(pattern="a.test").connections == 7


def test_what_has_changed_is_not_deleted_from_an_old_page(visit):
    path = f"/hosts/rules/{add_rule('a.test').pk}/"
    opened = version_of(visit(path))
    visit(path, pattern="b.test", connections=2)
    assert visit(path, action="delete", pattern="a.test", **opened).text("#conflict")
    assert HostRule.objects.count() == 1


@pytest.mark.parametrize("path", ["/sources/{source}/delete/", "/outputs/{output}/reset/"])
def test_no_more_documents_go_than_a_dialog_counted(visit, crawled, path):
    crawler = crawled(fan(2))
    path = path.format(source=crawler.source.pk, output=Output.objects.get().pk)
    shown = visit(path).value("[name=shown]")
    crawler.crawl(fan(5))
    asked_again = visit(path, shown=shown, name="search")
    crawler.settle()
    assert (asked_again.value("[name=shown]"), len(crawler.index())) == ("6", 6)
    assert not visit(path, shown=6, name="search").text("#conflict")


def test_an_action_for_all_jobs_spares_the_crawls_that_it_did_not_show(visit, crawler_of):
    shown, restarted, started = crawlers = [crawler_of({}) for _ in range(3)]
    shown.start()
    restarted.start()
    fields = {"shown": visit("/sources/all/stop/").value("[name=shown]")}
    control.send(restarted.job_id, control.Event.STOP, timezone.now())
    restarted.start()
    started.start()
    assert "2 sources were left alone" in visit("/sources/all/stop/", **fields).text()
    assert [crawler.job.state for crawler in crawlers] == ["idle", "running", "running"]


def test_repair_is_for_the_audit_that_was_shown(visit, furnished):
    output = Output.objects.get(name="files")
    shown = visit(output.get_absolute_url()).value("[name=audit]")
    audits.ask(output, audits.ASKED, False, timezone.now())
    furnished.settle()
    visit(output.get_absolute_url(), action="repair", audit=shown)
    assert list(output.audits.values_list("repairs", flat=True)) == [False, False]


def test_signing_in_again_leads_to_the_page_that_a_form_was_on(client, db):
    response = client.post("/documents/retry/", headers={"Referer": "http://testserver/log/?q=a"})
    assert response["Location"] == "/login/?next=http%3A//testserver/log/%3Fq%3Da"
    response = client.post("/documents/retry/", headers={"Referer": "http://elsewhere.test/"})
    assert response["Location"] == "/login/?next=/"


def test_a_viewer_is_not_offered_the_buttons_that_move_rules(visit, crawler_of):
    page = visit(f"/sources/{crawler_of({}).source.pk}/edit/")
    assert len(page.tree.css("[data-rule]")) == 4
    assert len(page.tree.css(".for-editors [data-rule], .for-editors[data-rule]")) == 4


def test_a_typed_secret_outlasts_a_conflict_and_is_not_shown(visit, crawler_of):
    crawler = crawler_of({})
    path = f"/sources/{crawler.source.pk}/login/"
    opened, login = version_of(visit(path)), {"action": "save", "method": "basic", "user": "ada"}
    visit(path, **login, secret="theirs")
    page = visit(path, **login, **opened, secret="my-password", headers="X-Key: my-key")
    kept = {node.attrs["name"]: node.attrs["value"] for node in page.tree.css("[name$=-kept]")}
    assert ("my-password" in page.tree.html, "my-key" in page.tree.html) == (False, False)
    visit(path, **login, **version_of(page), **kept, secret="")
    stored = unsealed(Login.objects.get().sealed_secrets)
    assert (stored["secret"], "my-key" in str(stored["headers"])) == ("my-password", True)


def test_an_editor_that_is_sent_again_tells_of_what_was_saved_in_between(visit):
    path = f"/hosts/rules/{add_rule('a.test').pk}/"
    fields = token_of(page := visit(path)) | version_of(page) | {"pattern": "a.test"}
    visit(path, connections=5, **fields)
    visit(path, pattern="a.test", connections=9)
    assert "5 9" in visit(path, connections=5, **fields).text("#conflict")
    assert HostRule.objects.get().connections == 9


@pytest.mark.parametrize(
    ("path", "fields", "error"),
    [
        ("/quotas/new/", {"site": "a.test", "kind": "limit", "per_hour": 10}, "#id_site_errors"),
        ("/quotas/list/", {"text": "a.test#10", "version": 0}, "#conflict"),
        ("/system/alerts/channels/new/", {"name": "a", "url": "json://a.test"}, "#id_name_errors"),
    ],
)
def test_a_save_that_another_overtakes_is_shown_again(visit, monkeypatch, path, fields, error):
    def overtaken(*arguments):
        monkeypatch.undo()
        visit(path, **fields)
        return editing.recording(*arguments)

    monkeypatch.setattr(editing, "recording", overtaken)
    assert visit(path, **fields).text(error)
    assert HistoryEntry.objects.count() == 1
