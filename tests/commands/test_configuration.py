"""`dump` and `apply`, beyond quotas."""

import pytest
from django.core.management import CommandError

from jobs.models import ContentSource, HistoryEntry, Login, Output
from tests.commands.test_crawl import run
from tests.site import fan

pytestmark = pytest.mark.django_db

EVERYTHING = """
outputs:
  - name: Engine
    kind: opensearch
    url: https://search.test:9200
    index: docs
    user: crawler
    password: ${ENGINE_PASSWORD}
    field_names: {text: body, author: ""}
sources:
  - name: "no"
    start_addresses: [intranet.test/wiki/, "https://other.test/a b?c=$${d}"]
    crawl_setting: custom
    max_server_hops: 1
    contact: "007"
    continuous: true
    min_interval: 90s
    max_interval: null
    outputs: [search, Engine]
    rules:
      - {action: exclude, pattern: "*/ärchiv/*", match_case: yes}
    schedules:
      - {kind: full, day: 31, start: 02:30, zone: Europe/Berlin}
      - {kind: incremental, cron: "*/5 * * * *"}
      - {kind: window, weekdays: [Monday], start: 22:00, end: 06:00}
    properties:
      - {name: price, type: number, crawled: [meta:price]}
    login:
      method: basic
      user: ada
      secret: ${WIKI_PASSWORD}
      headers:
        X-Key: ${WIKI_KEY}
quotas: [intranet.test#100, domain:banned.test]
host_rules:
  - pattern: "*"
    delay_expression: |
      if (fetched > 10) { return 500 }
      else { return 1000 }
alert_channels:
  - name: Team
    url: ${TEAM_URL}
"""
SECRETS = {
    "ENGINE_PASSWORD": "sesame: #1",
    "WIKI_PASSWORD": " sesame ${X}",
    "WIKI_KEY": "sesame3",
    "TEAM_URL": "json://sesame.test/",
}


@pytest.fixture
def secrets(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


@pytest.mark.process
@pytest.mark.slow
def test_a_dump_applied_to_a_new_home_dumps_the_same(apply, secrets, installation, tmp_path):
    apply(EVERYTHING)
    assert Login.objects.get().access().credentials.secret == SECRETS["WIKI_PASSWORD"]
    (tmp_path / "dump.yaml").write_text(dumped := run("dump"))
    assert ("sesame" in dumped, "secret: ${WIKI_PASSWORD}" in dumped) == (False, True)
    installation.run("apply", tmp_path / "dump.yaml", **SECRETS).check_returncode()
    assert installation.run("dump").stdout == dumped


def test_it_is_repeatable_and_deletes_nothing(apply, secrets, monkeypatch):
    apply(EVERYTHING)
    dumped, job = run("dump"), ContentSource.objects.get().job
    entries = HistoryEntry.objects.count()
    apply(EVERYTHING)
    for name in SECRETS:
        monkeypatch.delenv(name)
    apply(dumped)
    apply("sources: [{name: 'no'}]\noutputs: []")
    assert (run("dump"), HistoryEntry.objects.count()) == (dumped, entries)
    assert ContentSource.objects.get().job.revision == job.revision


def test_a_dry_run_shows_the_differences_and_the_full_crawl(apply, crawled):
    crawler = crawled(fan(2), name="Wiki")
    text = "sources: [{name: Wiki, delay: 2, rules: [{action: exclude, pattern: /1}]}]"
    assert apply(text, "--dry-run").splitlines() == [
        "Content source “Wiki”: changed",
        "  - delay: 0.0",
        "  + delay: 2.0",
        "  + rules: action: exclude, pattern: /1",
        "  A full crawl of 3 documents is due, because crawl rules changed.",
        "  Documents that leave at the end of the next crawl: 1.",
        "This was a dry run, and nothing was changed.",
    ]
    assert "This takes all 3 documents out" in apply(
        "sources: [{name: Wiki, outputs: []}]", "--dry-run"
    )
    with pytest.raises(CommandError, match="Did you mean “Wiki”"):
        apply("sources: [{name: wiki, delay: 1}]")
    assert crawler.crawl().kind == "incremental"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("max_dept: 2", "max_dept: The key is not known. Did you mean max_depth?"),
        ("outputs:", "outputs: it has no value."),
        ("connections: many", "connections: Give a whole number."),
        ("connections: 0", "connections: Ensure this value"),
        ("min_interval: 60", "min_interval: "),
        ("outputs: [elsewhere]", "outputs: There is no output “elsewhere”"),
        ("rules: [{action: exclude, pattern: 'regex:('}]", "rules[0].pattern: "),
        ("schedules: [{kind: full, zone: Mars}]", "schedules[0].zone: "),
        ("login: {secret: '${NOT_SET}'}", "login.secret: The environment variable NOT_SET"),
    ],
)
def test_an_error_names_its_line_and_key_and_nothing_is_applied(apply, line, told):
    text = "outputs: [{name: files, kind: folder, path: files}]\nsources:\n"
    text += "- {name: good, start_addresses: a.test}\n- name: bad\n  start_addresses: b.test\n"
    with pytest.raises(CommandError) as refusal:
        apply(f"{text}  {line}\n")
    assert f"Line 6: sources[1].{told}" in str(refusal.value)
    assert (ContentSource.objects.count(), Output.objects.count()) == (0, 1)
