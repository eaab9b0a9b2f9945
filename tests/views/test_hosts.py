from xml.sax.saxutils import escape

import pytest
from django.utils import timezone

from jobs.config import host_rules
from jobs.engine.manage import hosts
from jobs.models import Host, HostRule
from tests.crawler import add_rule
from tests.site import error, fan, robots

pytestmark = pytest.mark.slow


def test_a_hosts_page_shows_its_pace_its_counts_and_its_robots_txt_as_text(visit, crawled):
    assert "No host is crawled yet" in visit("/hosts/").text()
    crawler = crawled({**fan(2), "/robots.txt": robots("# <b>hello</b>")})
    add_rule(connections=2, count_expression="1 / gone")

    row = visit("/hosts/").text("tbody tr")
    page = visit(Host.objects.get().get_absolute_url())

    assert row.startswith(f"{crawler.site.origin} Idle 2 connections, 0 s apart")
    assert "2 from host rule 1 (*)" in page.text("#pace")
    assert f"0 s from the source “{crawler.source.name}”" in page.text("#pace")
    assert "Line 1, column 3: This divides by zero" in page.text("#pace")
    assert page.text("#counts dd") == "0 3 0 0 0 0 0"
    assert page.text("#robots pre") == "# <b>hello</b>"


def test_a_host_is_paused_and_resumed_and_its_robots_txt_read_again(visit, crawled):
    crawler = crawled(fan(1))
    address = Host.objects.get().get_absolute_url()
    assert visit(address, action="pause").text("#now h2") == "Paused"
    assert "is paused" in visit(crawler.source.get_absolute_url()).text("#notices")
    assert visit(address, action="resume").text("#now h2") == "Idle"

    crawler.site.pages["/robots.txt"] = robots("# new")
    assert visit(address, action="robots").text("#robots pre") == "# new"
    crawler.site.close()
    assert "could not be read" in visit(address, action="robots").text("[role=status]")


def test_old_robots_rules_are_named_and_can_be_dropped(visit, crawled):
    crawler = crawled({**fan(1), "/robots.txt": robots("User-agent: *\nDisallow: /1")})
    address = Host.objects.get().get_absolute_url()
    assert not visit(address).tree.css("#drop-robots")
    crawler.crawl({"/robots.txt": error(403)}, full=True)
    assert (crawler.index(), "rules are old" in visit(address).text("#robots")) == ({"/"}, True)
    assert not visit(address, action="drop_robots").tree.css("#drop-robots")
    crawler.crawl()
    assert crawler.index() == {"/", "/1"}


def test_the_editor_shows_the_result_for_each_matching_host_and_saves_nothing(visit, crawled):
    origins = [crawled(fan(width)).site.origin for width in (1, 4)]
    add_rule(origins[0], delay=9)
    typed = {"pattern": "127.0.0.1", "count_expression": "fetched * 10", "action": "preview"}

    results = visit("/hosts/rules/new/", **typed).text("#preview")

    assert (
        f"{origins[0]} 4 connections, 0 s apart, 20 documents every 12 min But host rule 1"
        in results
    )
    assert results.endswith(f"{origins[1]} 4 connections, 0 s apart, 50 documents every 12 min")
    assert HostRule.objects.count() == 1


def test_the_preset_fills_the_editor_and_is_tried_on_a_made_up_host(visit):
    page = visit("/hosts/rules/new/", action="preset", addresses=900_000, milliseconds=1800)
    assert "pct95._rs_ + 500" in page.text("#id_delay_expression")
    assert "2.3 s apart, 313 documents every 12 min" in page.text("#preview")
    assert not HostRule.objects.exists()


def test_a_bad_expression_is_refused_with_its_position_as_typed(visit):
    page = visit("/hosts/rules/new/", pattern="*", delay_expression="\r\n\r\n  1 + )")
    assert page.text("#id_delay_expression_errors") == "Line 3, column 7: “)” cannot stand here."
    assert not HostRule.objects.exists()


def test_a_new_rule_comes_before_a_wider_one(visit):
    for pattern in ("other.test", "*", "domain:a.test", "b.a.test"):
        listed = visit("/hosts/rules/new/", pattern=pattern, delay=1)
    assert listed.text("tbody th a") == "other.test b.a.test domain:a.test *"


def test_rules_are_added_moved_and_deleted(visit):
    for name in "abc":
        visit("/hosts/rules/new/", pattern=f"{name}.test", delay=1)
    last = f"/hosts/rules/{HostRule.objects.last().pk}/"
    assert visit(last, action="up").text("tbody th a") == "a.test c.test b.test"
    assert visit(last, action="delete").text("tbody th a") == "a.test b.test"


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("*", "docs*.a.test", 0),
        ("b.test *", r"regex:^https?://(docs|wiki)\.", 0),
        ("domain:a.test *", "*docs*", 0),
        ("docs1.a.test b.test *", "docs*.a.test", 1),
        ("* docs1.a.test", "docs*.a.test", 0),
        (r"regex:docs\d+\.a\.test *", "*a.test", 1),
        ("regex:(a|b) docs* a.test", "*", 3),
        ("regex:.", "a.test:8080", 0),
        ("regex:^https: *", "a.test", 0),
        ("*.a.test *", "domain:a.test", 1),
    ],
)
def test_a_new_rule_is_placed_where_it_applies_and_hides_none(db, old, new, place):
    HostRule.objects.bulk_create(HostRule(pattern=p, position=n) for n, p in enumerate(old.split()))
    hidden = hosts.hidden_rules().keys()
    assert hosts.place_of(add_rule(new)) == place
    assert hosts.hidden_rules().keys() == hidden


@pytest.mark.parametrize(
    ("first", "second", "is_hidden"),
    [
        *(("*", "a.test", True), ("*", "regex:(a|b)", True), ("regex:(a|b)", "regex:(a|b)", True)),
        *(("domain:a.test", "docs*.a.test", True), ("domain:a.test", r"regex:x\.a\.test", True)),
        *(("a.test", "www.a.test:81", True), ("a.test:81", "a.test", False)),
        *(("*.a.test", "domain:a.test", False), ("regex:^https:", "a.test", False)),
        *(("docs", "regex:docs", False), ("domain:a.test", "docs*", False), ("*.*", "*", False)),
        ("a.test", r"regex:a\.test|b\.test", False),
    ],
)
def test_a_hidden_rule_is_marked_in_the_list_and_in_its_editor(visit, first, second, is_hidden):
    HostRule.objects.create(pattern=first)
    rule = HostRule.objects.create(pattern=second, position=1)
    told = f"It never applies, since host rule 1 ({first}) comes first."
    assert (told in visit("/hosts/rules/").text("tbody tr:last-child")) == is_hidden
    assert (told in visit(f"/hosts/rules/{rule.pk}/").text("#preview")) == is_hidden


DELAY = 'fetched < 9 && gone < 9 ? conf.getInt("x.y", 700) : 1'
PROPERTY = "<property>\n<name>{}</name>\n<value>{}</value>\n<description>-</description></property>"


@pytest.mark.parametrize("field", ["delay_expression", "count_expression", "table"])
@pytest.mark.parametrize(
    "pasted",
    [
        f"-Dgenerate.fetch.delay.expr='{DELAY}' -Dgenerate.max.count=50",
        f'-D generate.max.count=50 \\\r\n  -D generate.fetch.delay.expr="{DELAY}"',
        f"bin/nutch generate -D 'generate.fetch.delay.expr=\n{DELAY}\n' "
        '"-Dgenerate.max.count=50" -Dhttp.proxy.password=1234 "$CRAWL"/crawldb -topN 9',
        f"generate.fetch.delay.expr = {DELAY}\ngenerate.max.count=50",
        "<configuration><!-- <name>generate.max.count</name><value>1</value> -->"
        + PROPERTY.format("generate.fetch.delay.expr", escape(DELAY))
        + PROPERTY.format("generate.max.count", 50)
        + PROPERTY.format("http.agent.name", "1234 bot")
        + "</configuration>",
    ],
)
def test_nutchs_settings_go_to_their_fields_wherever_they_are_pasted(visit, field, pasted):
    visit("/hosts/rules/new/", pattern="*", **{field: pasted})
    row = HostRule.objects.get()
    assert (row.delay_expression, row.count_expression) == (DELAY, "")
    assert (row.as_rule(1).table, "1234" in row.table) == ({"generate.max.count": 50}, False)


def test_pasted_settings_replace_stored_ones_and_a_second_time_change_nothing(db):
    rule = add_rule(count_expression="1", table="generate.max.count = 9\nmine: 3")
    given = {"delay_expression": "-Dgenerate.max.count.expr=\"2\" -Dgenerate.max.count='50'"}
    for _ in range(2):
        host_rules.save(rule, given, timezone.now())
        texts = (rule.delay_expression, rule.count_expression, rule.table)
        assert texts == ("", "2", "generate.max.count = 50\nmine: 3")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"table": "-Dgenerate.max.count.expr='1"}, "is not closed"),
        ({"table": "-Dgenerate.max.count.expr='1' + 2"}, "Line 1"),
        ({"table": "-Dgenerate.max.count.expr=1", "count_expression": "2"}, "another value"),
        ({"table": "-Dgenerate.max.count=many -Da.b=1"}, "is not a number"),
        ({"table": "-Dgenerate.max.count.expr='1 + )'"}, "cannot stand here"),
    ],
)
def test_pasted_settings_that_are_unclear_are_refused(visit, typed, cause):
    assert cause in visit("/hosts/rules/new/", pattern="*", **typed).text(".errorlist")
    assert not HostRule.objects.exists()
