from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from jobs.policy.addresses.identity import digest
from jobs.policy.content.results import Page, Read, Validators
from jobs.policy.judging.script_effects import Fault, FaultKind, Rendered, adds_content, why_failed
from jobs.policy.rendering.dates import count_current_dates
from jobs.policy.rendering.parts import Parts
from jobs.policy.rendering.record import Load, RenderCause, Rendering, RenderOutcome
from jobs.policy.rendering.shells import Scripts, says_to_wait
from jobs.policy.rendering.trackers import is_tracker
from tests.site import prose

SITE = "https://example.com"
SCRIPTS = Scripts(key=1, slots=0, may_add=True, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "waits"),
    [
        ("Please wait...", True),
        ("Loading the handbook…", True),
        ("Acme portal\nWird geladen …", True),
        ("Loading, please wait", True),
        ("読み込み中…", True),
        ("You need to enable JavaScript to run this app.", True),
        ("Loading dock", False),
        ("Please wait at the gate until your number is called.", False),
        ("JavaScript for beginners", False),
        (f"{prose(1)}\nLoading…", False),
    ],
)
def test_a_notice_in_place_of_content(text, waits):
    assert says_to_wait(text) == waits


def test_trackers_go_by_whole_labels():
    assert is_tracker("//ssl.google-analytics.com/ga.js")
    assert is_tracker("/stats/matomo.js?v=2")
    assert not is_tracker("https://not-hotjar.com/app.js")
    assert not is_tracker(f"{SITE}/app.js?from=//hotjar.com/")


def rendered_among(parts, addresses, adds=lambda address: False):
    chosen = []
    for address in addresses:
        if parts.choose(part := parts.of(SITE + address, SCRIPTS, is_thin=False)):
            chosen.append(address)
            parts.learn(part, adds(address))
    return chosen


def test_the_sample_shrinks_and_lasts_across_turns():
    parts = Parts()
    chosen = rendered_among(parts, [f"/a/{n}" for n in range(1, 11)])
    chosen += rendered_among(Parts(parts.take_changed()), [f"/a/{n}" for n in range(11, 2001)])
    assert chosen == [f"/a/{n}" for n in (1, 2, 4, 16, 64, 256, 1000, 2000)]


def test_each_folder_is_learnt_by_itself():
    addresses = [f"/{folder}/{n}" for n in range(1, 9) for folder in ("app", "docs")]
    chosen = rendered_among(Parts(), addresses, adds=lambda address: "app" in address)
    assert sum("app" in address for address in chosen) == 8
    assert sum("docs" in address for address in chosen) == 3


def test_a_part_whose_scripts_no_longer_add_is_left_alone():
    chosen = rendered_among(Parts(), [f"/a/{n}" for n in range(1, 200)], "/a/1".__eq__)
    assert len(chosen) == 1 + 50 + 1


def test_a_site_of_many_small_folders_is_not_rendered_whole():
    parts = Parts()
    folders = [prose(n, 1) for n in range(5000)]
    assert len(rendered_among(parts, [f"/{folder}/page" for folder in folders])) < 30
    assert len(parts.take_changed()) <= 2001


@pytest.mark.parametrize(
    ("added", "links", "data", "adds"),
    [
        (" It is 12:41 on Monday", [], b"", False),
        (" It is Monday", [], b'{"user": null}', False),
        (" 42 euros", [], b'{"price": 42}', True),
        (" Müller", [], rb'{"owner": "Ask\nM\u00fcller"}', True),
        (f" {prose(2, 8)}", [], b"", True),
        ("", [f"{SITE}/new"], b"", True),
    ],
)
def test_what_counts_as_added_content(added, links, data, adds):
    assert adds_content(prose(1), prose(1) + added, links, data) == adds


def test_a_template_that_was_filled_in_counts_however_few_its_words():
    assert adds_content(f"{prose(1)} Ask {{{{ name }}}}", f"{prose(1)} Ask Marta", [], b"")


def as_served(text=""):
    return Read(f"{SITE}/leave", Page(text=text), Validators())


OWN_DATA = Load(f"{SITE}/data/leave.json", is_script=False, is_own=True, digest=1, is_json=True)
MENU = Load(f"{SITE}/menu.json", is_script=False, is_own=True, digest=2)
WIDGET = Load("https://example.org/w.js", is_script=True, is_own=False, digest=3)
BEFORE = Rendering(
    RenderCause.SHELL,
    RenderOutcome.ADDED,
    text=digest(prose(1)),
    text_length=len(prose(1)),
    loads=(OWN_DATA, MENU, WIDGET),
)


@pytest.mark.parametrize(
    ("load", "kind", "text", "before", "is_full", "fails"),
    [
        (MENU, FaultKind.BROKEN, prose(1), None, False, True),
        (MENU, FaultKind.MISSING, "Thirty days", None, False, False),
        (OWN_DATA, FaultKind.MISSING, "Not found", None, False, True),
        (MENU, FaultKind.MISSING, prose(1), BEFORE, False, False),
        (MENU, FaultKind.MISSING, prose(1, 25), BEFORE, False, True),
        (MENU, FaultKind.MISSING, prose(1, 25), BEFORE, True, False),
        (WIDGET, FaultKind.BROKEN, "Thirty days", None, False, False),
        (WIDGET, FaultKind.BROKEN, prose(1, 25), BEFORE, False, False),
        (WIDGET, FaultKind.BROKEN, "Something went wrong", BEFORE, False, True),
        (WIDGET, FaultKind.BROKEN, "Loading…", None, False, True),
    ],
)
def test_which_faults_fail_a_page(load, kind, text, before, is_full, fails):
    failed = load._replace(digest=None)
    loads = tuple(failed if one == load else one for one in BEFORE.loads)
    rendered = Rendered(b"", f"{SITE}/leave", loads=loads, faults=(Fault(failed, kind, "Why."),))
    assert why_failed(as_served(), rendered, text, before, is_full).endswith("Why.") == fails


@pytest.mark.parametrize(
    ("gone", "edited", "text", "fails"),
    [
        (MENU, OWN_DATA._replace(digest=9), prose(1) + " More.", False),
        (MENU, OWN_DATA._replace(digest=9), prose(1)[: len(prose(1)) * 3 // 4], True),
        (MENU, OWN_DATA, prose(1) + " No menu.", True),
        (OWN_DATA, MENU._replace(digest=9), prose(2), True),
    ],
)
def test_an_edit_counts_although_another_pages_data_is_gone(gone, edited, text, fails):
    gone = gone._replace(digest=None)
    faults = (Fault(gone, FaultKind.MISSING, "Why."),)
    rendered = Rendered(b"", f"{SITE}/leave", loads=(gone, edited), faults=faults)
    assert bool(why_failed(as_served(), rendered, text, BEFORE, is_full=False)) == fails


@pytest.mark.parametrize(("text", "fails"), [("Could not load", True), ("Acme portal", False)])
def test_a_new_page_whose_second_request_fails(text, fails):
    item = Load(f"{SITE}/api/7", is_script=False, is_own=True, digest=None)
    faults = (Fault(item, FaultKind.MISSING, "Why."),)
    rendered = Rendered(b"", SITE, loads=(MENU, item), faults=faults, data=b'["Acme portal"]')
    assert bool(why_failed(as_served(), rendered, text, None, is_full=False)) == fails


@pytest.mark.parametrize(("text", "fails"), [("Acme", True), (prose(1, 12), False)])
def test_a_short_page_does_without_a_script_that_is_gone(text, fails):
    gone = Load(f"{SITE}/old.js", is_script=True, is_own=True, digest=None)
    rendered = Rendered(b"", SITE, loads=(gone,), faults=(Fault(gone, FaultKind.MISSING, "Why."),))
    assert bool(why_failed(as_served(text), rendered, text, None, is_full=False)) == fails


@pytest.mark.parametrize(
    ("text", "had_a_fault", "fails"),
    [("Oops", False, True), (prose(2), False, False), ("Closed", True, False)],
)
def test_a_release_whose_new_chunk_is_missing(text, had_a_fault, fails):
    chunk = Load(f"{SITE}/chunk-2.js", is_script=True, is_own=True, digest=None)
    faults = (Fault(chunk, FaultKind.MISSING, "Why."),)
    rendered = Rendered(b"", f"{SITE}/leave", loads=(OWN_DATA, chunk), faults=faults)
    before = replace(BEFORE, loads=rendered.loads) if had_a_fault else BEFORE
    assert bool(why_failed(as_served(), rendered, text, before, is_full=True)) == fails


NO_JSON = OWN_DATA._replace(digest=9, is_json=False)


@pytest.mark.parametrize(
    ("loads", "errors", "served", "text", "fails"),
    [
        ([NO_JSON], (), "", "Try again later", True),
        ([NO_JSON], (), "", prose(1), False),
        ([NO_JSON, OWN_DATA._replace(address=f"{SITE}/moved.json")], (), "", "Closed", False),
        ([OWN_DATA._replace(digest=9)], (), "", "Closed", False),
        ([OWN_DATA._replace(digest=9)], ("TypeError",), "", "Acme portal", True),
        ([OWN_DATA._replace(digest=9)], ("TypeError",), "", prose(2), False),
        ([OWN_DATA, MENU._replace(digest=9, is_page=True)], (), "", "Back soon", True),
        ([OWN_DATA, MENU._replace(digest=9, is_page=True)], (), "", prose(2), False),
        ([OWN_DATA], ("SyntaxError",), prose(1, 25), prose(1, 25), True),
    ],
)
def test_an_outage_with_status_200(loads, errors, served, text, fails):
    rendered = Rendered(b"", f"{SITE}/leave", loads=tuple(loads), errors=errors)
    assert bool(why_failed(as_served(served), rendered, text, BEFORE, is_full=False)) == fails


@pytest.mark.parametrize(
    ("name", "is_retried"),
    [("index-B7xk_q2d.js", True), ("main.5f3a9c1e.chunk.js", True), ("application.js", False)],
)
def test_a_bundle_that_a_release_has_replaced_is_worth_another_try(name, is_retried):
    load = Load(f"{SITE}/assets/{name}", is_script=True, is_own=True, digest=None)
    rendered = Rendered(b"", SITE, faults=(Fault(load, FaultKind.MISSING, "Why."),))
    assert rendered.may_pass == is_retried


@pytest.mark.parametrize(
    ("asked", "days"),
    [
        ("?day=2031-03-09T08%3A00", 2),
        ("/20310309.json", 2),
        ("?on=3%2F9%2F2031", 2),
        ("/2031/03", 30),
        ("?year=2031&month=3", 30),
        ("/holidays/2031", 365),
        ("/2030-03-09/120315", None),
    ],
)
def test_a_request_that_names_the_date_is_outdated_with_it(asked, days):
    load, now = MENU._replace(address=f"{SITE}/api{asked}"), datetime(2031, 3, 9, 12, tzinfo=UTC)
    first, *later = (count_current_dates(load, now + timedelta(n)) for n in (0, 2, 30, 365))
    assert next((n for n, c in zip((2, 30, 365), later, strict=True) if c != first), None) == days


def test_a_rendering_is_stored_whole():
    posted = OWN_DATA._replace(headers={"accept": "*/*"}, body="q=\xe9")
    record = Rendering(RenderCause.PART, RenderOutcome.ADDED, loads=(posted,), problems=("One.",))
    assert Rendering.from_stored(record.stored()) == record
