"""An editor's previews, refusals and tests tell nothing that they may not know."""

from jobs.config import history
from jobs.models import Document, Login
from jobs.policy.access.rules import REFUSED
from tests.crawler import set_login
from tests.installation import source_form
from tests.site import fan, html

SECRET = "sesame-opens-it"


def test_the_login_tab_says_why_and_shows_no_page_to_someone_outside_the_audience(editor, ours):
    set_login(ours.source, method="basic", user="ada", secret=SECRET)
    path, fields = f"/sources/{ours.source.pk}/login/", {"method": "basic", "user": "ada"}
    screen = editor.visit(path, action="save", origins="https://public.test", **fields)
    assert "would go to https://public.test" in screen.text("[role=alert]")
    assert Login.objects.get().other_origins == []
    ours.site.pages["/"] = html("Salaries")
    screen = editor.visit(path, action="test", **fields)
    assert ("The connection" in screen.text(), "Salaries" in screen.text()) == (True, False)
    trial = editor.visit(
        f"/sources/{ours.source.pk}/edit/", **source_form(ours.address("/"), trial=1)
    )
    assert ("may not be allowed to open" in trial.text(), "Salaries" in trial.text()) == (
        True,
        False,
    )


def test_a_preview_names_no_hidden_document_and_a_hidden_rule_stays(editor, crawled, team):
    pages = fan(2) | {"/": html("home", "/1", "/2", "/pay", "/bonus"), "*": html("other")}
    ours = crawled(pages | {"/pay": html("pay"), "/bonus": html("bonus")}, team=team)
    Document.objects.filter(address__regex="pay|bonus").update(rule_id=REFUSED)
    ours.edit(rules=[("exclude", hidden := ours.address("/pay") + "$")])
    rule = {
        "rules-TOTAL_FORMS": 1,
        "rules-0-action": "exclude",
        "rules-0-pattern": "regex:/(1|bonus)$",
    }
    path, form = f"/sources/{ours.source.pk}/edit/", source_form(ours.address("/"), **rule)
    screen = editor.visit(path, **form)
    assert screen.text("#leaving li") == ours.address("/1")
    editor.visit(path, **form, confirmed=screen.value("#confirm"))
    patterns = ours.source.rules.values_list("pattern", flat=True)
    assert list(patterns.all()) == [hidden, "regex:/(1|bonus)$"]
    places = {"old": ours.address("/"), "new": "https://public.test/", "dry_run": True}
    assert "pay" not in str(editor.api("POST", f"/sources/{ours.source.pk}/move", places))
    shown = editor.api("GET", f"/sources/{ours.source.pk}")["rules"]
    editor.api("PATCH", f"/sources/{ours.source.pk}", {"rules": shown[:1]})
    assert list(patterns.all()) == [hidden]


def test_someone_outside_the_audience_learns_no_address(editor, crawled, team, visit):
    pages = {"/": html("home", "/layoffs"), "/layoffs": html("news")}
    ours = crawled(pages, team=team, audience="administrators")
    path, version = f"/sources/{ours.source.pk}", history.version_of(ours.source)

    def preview(pattern):
        rule = {"rules-TOTAL_FORMS": 1, "rules-0-action": "exclude", "rules-0-pattern": pattern}
        form = source_form(ours.address("/"), **rule)
        return editor.visit(f"{path}/edit/", **form).text("[role=alert]")

    assert preview("regex:/lay") == preview("regex:/lax") != ""
    visit("/documents/exclude/", document=ours.document("/layoffs").pk, confirmed=1)
    stale = editor.visit(f"{path}/edit/", **source_form(ours.address("/"), version=version))
    assert "(not shown)" in stale.text("#conflict")
    assert "layoffs" not in stale.text()


def test_a_refusal_does_not_tell_which_files_exist(editor, share):
    (share[1] / "hr/bob.txt").touch()
    paths = ("hr", "hr/bob.txt", "hr/ann.txt", "docs/../hr/bob.txt")
    given = ({"start_addresses": [f"{share[1]}/{path}"]} for path in paths)
    assert len({editor.api("POST", "/sources", one, 403)["error"] for one in given}) == 1
