import pytest

from jobs.forms.source_fields import SOURCE_KEYS
from jobs.models import (
    ContentSource,
    Crawl,
    Delivery,
    Document,
    Host,
    HostRule,
    Job,
    Link,
    Output,
    Quota,
)
from tests.installation import source_form
from tests.site import chain

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "model", [ContentSource, Job, Crawl, Document, Link, Host, Output, Delivery]
)
def test_each_model_can_be_listed_searched_and_opened(visit, crawled, model):
    crawled(chain(2))
    path = f"/admin/jobs/{model._meta.model_name}/"
    assert visit(path).tree.css("#result_list tbody tr")
    assert visit(f"{path}?q=127").text("h1")
    assert visit(f"{path}{model.objects.first().pk}/change/").text("#content h2")


def test_a_source_added_here_gets_its_job(visit):
    visit("/admin/jobs/contentsource/add/", **source_form("a.test"))
    assert Job.objects.get().source.start_addresses.get().address == "https://a.test/"


def test_a_rule_added_here_makes_a_full_crawl_due(visit, crawled):
    crawler = crawled(chain(2))
    rule = {
        "rules-TOTAL_FORMS": 1,
        "rules-0-position": 0,
        "rules-0-action": "exclude",
        "rules-0-pattern": "/1",
    }
    visit(
        f"/admin/jobs/contentsource/{crawler.source.pk}/change/",
        **source_form(crawler.address("/"), **rule),
    )
    assert crawler.crawl().cause == "crawl rules changed"
    assert crawler.index() == {"/"}


def test_a_job_edited_here_goes_through_the_engine(visit, crawled):
    crawler = crawled(chain(2))
    path = f"/admin/jobs/job/{crawler.job_id}/change/"
    fields = {"priority": 3, "reseed_interval": "60"}
    fields |= {"schedules-TOTAL_FORMS": 0, "schedules-INITIAL_FORMS": 0}
    assert "keep forever" in visit(path, hop_mode="accurate", **fields).text(".errorlist")
    visit(path, hop_mode="keep_forever", **fields)
    crawler.settle()
    assert (Link.objects.count(), Delivery.objects.filter(document__isnull=False).count()) == (0, 0)


def test_making_a_job_continuous_starts_it_and_another_edit_does_not(visit, crawler_of):
    fields = {"priority": 3, "reseed_interval": "60", "hop_mode": "accurate", "store_links": "on"}
    fields |= {"continuous": "on", "schedules-TOTAL_FORMS": 0, "schedules-INITIAL_FORMS": 0}
    crawlers = [crawler_of({}), crawler_of({}, continuous=True)]
    for crawler in crawlers:
        visit(f"/admin/jobs/job/{crawler.job_id}/change/", **fields)
    assert [crawler.job.state for crawler in crawlers] == ["running", "idle"]


def test_actions_start_a_crawl_and_say_what_cannot_be_done(visit, crawler_of):
    crawler = crawler_of({})
    for expected in ("done", "Cannot start"):
        screen = visit("/admin/jobs/job/", action="full", _selected_action=crawler.job_id)
        assert expected in screen.text(".messagelist")


def test_deleting_here_empties_search_too(visit, crawled):
    crawler = crawled(chain(2))
    path = f"/admin/jobs/contentsource/{crawler.source.pk}/delete/"
    assert "2 indexed documents" in visit(path).text()
    visit(path, post="yes")
    crawler.settle()
    assert not (ContentSource.objects.exists() or Delivery.objects.exists())


@pytest.mark.parametrize("model", [ContentSource, Job, Output])
def test_reindexing_is_an_action(visit, crawled, model):
    crawler = crawled(chain(2))
    path = f"/admin/jobs/{model._meta.model_name}/"
    visit(path, action="reindex", _selected_action=model.objects.get().pk)
    assert "reindex all documents" in crawler.crawl().cause


def as_shown(screen, form="#content form"):
    """What a browser would post, with nothing touched."""
    fields = {}
    for node in screen.tree.css(f"{form} [name]:not(button, [type=submit], [type=file])"):
        if node.attrs.get("type") in ("checkbox", "radio") and "checked" not in node.attrs:
            continue
        value = node.attrs.get("value", "on" if "checked" in node.attrs else "") or ""
        if "multiple" in node.attrs:
            fields[node.attrs["name"]] = [one.attrs["value"] for one in node.css("[selected]")]
            continue
        if node.tag == "select":
            value = (node.css_first("[selected]") or node.css_first("option")).attrs["value"]
        fields.setdefault(node.attrs["name"], []).append(
            node.text() if node.tag == "textarea" else value
        )
    return fields


def test_a_source_added_here_takes_only_an_address_and_gets_the_defaults(visit):
    path = "/admin/jobs/contentsource/add/"
    assert not visit(path, **as_shown(visit(path)) | {"addresses": "a.test"}).text(".errorlist")
    added, usual = ContentSource.objects.get(), ContentSource()
    for name in set(SOURCE_KEYS) - {"name", "max_server_hops"}:
        assert getattr(added, name) == getattr(usual, name), name


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, "/a /b /c /new"),
        ({"rules-3-position": 0}, "/new /a /b /c"),
        ({"rules-0-position": 1}, "/b /a /c /new"),
        ({"rules-2-position": 1}, "/a /c /b /new"),
        ({"rules-1-DELETE": "on"}, "/a /c /new"),
    ],
)
def test_a_rule_added_here_comes_last_unless_it_is_given_a_place(
    visit, crawler_of, edits, expected
):
    source = crawler_of({}, rules=[("exclude", f"/{name}") for name in "abc"]).source
    path = f"/admin/jobs/contentsource/{source.pk}/change/"
    form = {name.replace("__prefix__", "3"): v for name, v in as_shown(visit(path)).items()}
    visit(path, **form | {"rules-TOTAL_FORMS": 4, "rules-3-pattern": "/new"} | edits)
    assert list(source.rules.values_list("position", "pattern")) == list(
        enumerate(expected.split())
    )


def test_history_here_is_that_of_the_console(visit, crawled):
    crawler = crawled(chain(2))
    visit(f"/sources/{crawler.source.pk}/edit/", **source_form(crawler.address("/"), connections=7))
    visit(crawler.document("/1").get_absolute_url(), check=1)
    visit(Host.objects.get().get_absolute_url(), action="pause")
    for site in ("a.test", "b.test"):
        visit("/quotas/new/", site=site, kind="limit", per_hour=5)
        visit("/hosts/rules/new/", pattern=site, connections=2)

    def history(row):
        path = f"/admin/jobs/{row._meta.model_name}/{row.pk}/history/"
        return visit(path).text("#change-history td:last-child")

    checked = f"Check now address: {crawler.address('/1')}"
    assert history(crawler.source) == history(crawler.job)
    assert history(crawler.source).startswith(f"{checked} Changed connections: 4 7")
    assert [history(crawler.document(path)) for path in ("/", "/1")] == ["", checked]
    assert history(Host.objects.get()) == "Pause"
    assert history(Quota.objects.get(site="a.test")) == "Changed a.test: 5 an hour"
    assert "b.test.connections: 2" in history(HostRule.objects.get(pattern="b.test"))
    assert "a.test.connections" not in history(HostRule.objects.get(pattern="b.test"))
