import pytest

from jobs.models import ContentSource, Job
from tests.installation import source_form
from tests.site import chain, fan

pytestmark = pytest.mark.slow


def rules(*rows):
    fields = {"rules-TOTAL_FORMS": len(rows)}
    for number, (action, pattern) in enumerate(rows):
        fields |= {f"rules-{number}-action": action, f"rules-{number}-pattern": pattern}
    return fields


def edit(visit, crawler, **changes):
    return visit(
        f"/sources/{crawler.source.pk}/edit/", **source_form(crawler.address("/"), **changes)
    )


def test_an_address_is_enough_to_start_a_crawl(visit):
    screen = visit(
        "/sources/new/", **source_form("  DOCS.Example.test/a/ \r\n\r\ndocs.example.test/a/")
    )
    job = Job.objects.get()
    assert screen.text("h1") == "docs.example.test/a"
    assert [start.address for start in job.source.start_addresses.all()] == [
        "https://docs.example.test/a/"
    ]
    assert (job.state, job.crawl.kind, job.outputs.get().name) == ("running", "full", "search")


def test_sources_for_one_address_get_names_of_their_own(visit):
    for _ in range(2):
        visit("/sources/new/", **source_form("a.test", save_only=1))
    assert list(Job.objects.order_by("id").values_list("source__name", "state")) == [
        ("a.test", "idle"),
        ("a.test (2)", "idle"),
    ]


@pytest.mark.parametrize(("suggested", "setting"), [("1", "folder"), ("", "server")])
def test_a_path_preselects_its_folder_unless_a_person_chose(visit, suggested, setting):
    visit("/sources/new/", **source_form("a.test/docs/", setting_is_suggested=suggested))
    assert ContentSource.objects.get().crawl_setting == setting


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        (
            {"addresses": "a.test\nhtp://b.test"},
            "addresses",
            "Line 2: “htp://b.test” must start with",
        ),
        ({"addresses": " \n "}, "addresses", "at least one"),
        ({"addresses": "a.test/" + "x" * 5000}, "addresses", "CRAWLADMIN_MAX_ADDRESS_LENGTH"),
        ({"delay": "nan"}, "delay", "number"),
        ({"connections": 0}, "connections", "greater than or equal to 1"),
        ({"max_depth": 10**12}, "max_depth", "less than or equal"),
        ({"user_agent": "Bot\nX: y"}, "user_agent", "plain letters"),
        ({"content_selector": "main >"}, "content_selector", "not a CSS selector"),
        ({"store_links": ""}, "store_links", "keep forever"),
        (rules(("exclude", "regex:(")), "rules-0-pattern", "not valid"),
    ],
)
def test_a_mistake_is_refused_beside_its_field_and_the_rest_is_kept(visit, changes, field, message):
    screen = visit("/sources/new/", **(source_form("a.test", name="Kept") | changes))
    assert message in screen.text(f"#id_{field}_error")
    assert screen.value("#id_name") == "Kept"
    assert not ContentSource.objects.exists()


def test_rules_are_saved_in_order_and_make_a_full_crawl_due(visit, crawled):
    crawler = crawled(chain(2))
    typed = rules(("follow", "/b"), ("exclude", ""), ("exclude", "/a"))
    screen = edit(visit, crawler, **typed)
    assert "A full crawl will be needed, because crawl rules changed" in screen.text()
    assert not crawler.source.rules.exists()
    screen = edit(visit, crawler, **typed, confirmed=screen.value("[name=confirmed]"))
    assert "Full crawl needed: crawl rules changed" in visit("/sources/").text()
    assert list(map(str, crawler.source.rules.all())) == ["follow /b", "exclude /a"]
    assert "Full crawl needed: crawl rules changed." in screen.text()


def test_saving_the_form_as_it_is_shown_changes_nothing(visit, crawled):
    crawler = crawled(chain(2), rules=[("exclude", "/a")], max_depth=3)
    crawler.source.rules.update(match_case=True)
    path, fields = f"/sources/{crawler.source.pk}/edit/", {}
    controls = "input:not([type=checkbox],[type=radio]), input[checked], textarea, select"
    for node in visit(path).tree.css_first("#source-form").css(controls):
        chosen = node.css_first("[selected]") or node
        default = "on" if "checked" in node.attrs else node.text()
        if name := node.attrs.get("name"):
            fields.setdefault(name, []).append(chosen.attrs.get("value", default) or "")
    assert "Saved." in visit(path, **fields).text()
    job = crawler.job
    assert (job.full_crawl_cause, job.chores.count(), job.source.rules.count()) == ("", 0, 1)


def test_a_lower_limit_shows_its_count_and_removes_once_confirmed(visit, crawled):
    crawler = crawled(fan(30))
    screen = edit(visit, crawler, max_depth=0)
    assert "30 of the 31 indexed documents" in screen.text()
    assert (crawler.job.source.max_depth, crawler.job.chores.count()) == (None, 0)
    edit(visit, crawler, max_depth=0, confirmed=screen.value("[name=confirmed]"))
    crawler.settle()
    assert crawler.index() == {"/"}


def test_a_confirmation_does_not_hold_for_other_values(visit, crawled):
    crawler = crawled(chain(4))
    confirmation = edit(visit, crawler, max_depth=2).value("[name=confirmed]")
    assert "3 of the 4" in edit(visit, crawler, max_depth=0, confirmed=confirmation).text()


@pytest.mark.parametrize(
    ("before", "changes", "cost"),
    [
        ("accurate", {"hop_mode": "keep_for_now"}, "will need no full crawl"),
        ("accurate", {"hop_mode": "keep_forever"}, "later will need a full crawl"),
        ("keep_for_now", {}, "Lost links that are still in force: 1."),
        ("keep_forever", {}, "downloads all 3 documents"),
        (
            "keep_forever",
            {"hop_mode": "keep_forever", "store_links": None},
            "stored links are deleted",
        ),
    ],
)
def test_a_change_of_mode_says_its_cost_first(visit, crawled, before, changes, cost):
    crawler = crawled(fan(2), hop_mode=before)
    crawler.crawl(fan(1))
    screen = edit(visit, crawler, **changes)
    assert (cost in screen.text(), crawler.job.hop_mode) == (True, before)
    edit(visit, crawler, **changes, confirmed=screen.value("[name=confirmed]"))
    assert crawler.job.hop_mode == changes.get("hop_mode", "accurate")


def test_deleting_counts_what_goes_and_empties_search_at_once(visit, crawled):
    crawler = crawled(fan(3))
    path = f"/sources/{crawler.source.pk}/delete/"
    assert "takes 4 documents out of search" in visit(path).text()
    assert "Deleting its documents" in visit(path, confirm=1).text()
    assert visit("/search/?q=leaf").text(".hit") == ""


def test_a_confirmed_limit_also_removes_what_the_running_crawl_added_meanwhile(visit, crawler_of):
    crawler = crawler_of(chain(40))
    crawler.start()
    crawler.fetch_until(lambda: crawler.job.indexed >= 3)
    confirmation = edit(visit, crawler, max_depth=1).value("[name=confirmed]")
    crawler.fetch_until(lambda: crawler.job.indexed >= 35)
    edit(visit, crawler, max_depth=1, confirmed=confirmation)
    crawler.settle()
    assert crawler.index() == {"/", "/1"}


@pytest.mark.parametrize(("leaves", "told"), [(2, "all 3 documents"), (0, "the one document")])
def test_dropping_an_output_is_counted_first(visit, crawled, leaves, told):
    screen = edit(visit, crawled(fan(leaves)), outputs=None)
    assert f"This takes {told} out of: search" in screen.text()


def test_ticking_continuous_starts_the_job_with_the_typed_intervals(visit, crawled):
    crawler = crawled(chain(2))
    screen = edit(visit, crawler, continuous="on", min_interval="90", max_interval="1h45m")
    assert "Rechecks after 1 h 30 min or more, and 1 h 45 min at most." in screen.text()
    assert crawler.job.crawl.kind == "continuous"


@pytest.mark.parametrize(
    ("field", "typed", "cause"),
    [
        ("max_interval", "30 min", "is below the minimum (1 h)"),
        ("min_interval", "often", "is not a length of time"),
    ],
)
def test_a_bad_interval_is_refused_beside_its_field(visit, crawler_of, field, typed, cause):
    screen = edit(visit, crawler_of({}), continuous="on", **{field: typed})
    assert cause in screen.text(f"#id_{field}_errors")
    assert screen.value(f"#id_{field}") == typed


@pytest.mark.parametrize("path", ["/sources/new/", "/admin/jobs/contentsource/add/"])
def test_a_rule_that_would_be_read_as_a_server_is_refused_with_what_to_write(visit, path):
    fields = source_form("a.test", **rules(("exclude", "private/")), **{"rules-0-position": 0})
    told = visit(path, **fields).text(".errorlist")
    assert ("write */private/* instead" in told, "write http://private/" in told) == (True, True)
    assert not ContentSource.objects.exists()
    visit(path, **fields | {"rules-0-pattern": "http://private/"})
    assert ContentSource.objects.get().rules.get().pattern == "http://private/"


def test_such_a_rule_that_is_stored_stays_and_is_pointed_out(visit, crawler_of):
    crawler = crawler_of({}, rules=[("include", "wiki")])
    edit(visit, crawler, name="Renamed", **rules(("include", "wiki")), **{"rules-INITIAL_FORMS": 1})
    assert (crawler.job.source.name, crawler.source.rules.get().pattern) == ("Renamed", "wiki")
    told = visit(f"/sources/{crawler.source.pk}/edit/").text("#field-rules .notice")
    assert told.startswith("“wiki” is read as the name of a server")
