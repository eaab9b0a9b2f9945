"""What an administrator sees of rendering: on the screens, in the API and from the commands."""

import contextlib
import io
import time
from base64 import b64decode, b64encode
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from jobs.engine.core import workers
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics import interactive_fetch
from jobs.engine.diagnostics.connection_test import try_connection
from jobs.engine.diagnostics.explain import explain
from jobs.engine.diagnostics.trial_fetch import fetch_now
from jobs.engine.manage import sources
from jobs.models import ContentSource, Worker
from jobs.store import leases
from tests.crawler import set_login
from tests.screen import Screen
from tests.site import Answer, error, html

PROSE = "<p>" + "The canteen serves soup and bread from noon until two on working days. " * 5


def shell(code, before=""):
    return Answer(f"<title>App</title>{before}<div id=app></div><script>{code}</script>")


def showing(address):
    return shell(f"fetch('{address}').then(r => r.text()).then(t => app.textContent = t)")


def data(text):
    return Answer(text, headers={"Content-Type": "text/plain"})


def said(*arguments):
    out = io.StringIO()
    with contextlib.suppress(SystemExit):
        call_command(*arguments, stdout=out, stderr=out)
    return out.getvalue()


def steps_of(crawler, path):
    (found,) = explain(crawler.address(path), None, timezone.now())
    return {step.name: " ".join([step.text, *step.items]) for step in found.steps}


def fetched(client, crawler, path):
    page = reverse("explain", query={"address": crawler.address(path)})
    return Screen(client.post(page, {"fetch": crawler.job.source_id}))


def test_without_a_browser_every_place_says_what_is_lacking(crawler_of, admin_client, settings):
    settings.BROWSER = "none"
    pages = {"/app": showing("/d"), "/menu": shell("app.innerHTML = ''", PROSE)}
    crawler = crawler_of({"/": html("home", *pages), **pages})
    source = crawler.job.source
    assert "for lack of a browser: 1, " in said("crawl", source.name)
    assert "no browser" in steps_of(crawler, "/app")["Rendering"]
    assert "not rendered, since there was no browser" in steps_of(crawler, "/menu")["Rendering"]
    assert "no script" in steps_of(crawler, "/")["Rendering"]
    assert "could not render" in fetched(admin_client, crawler, "/app").text(".rendering")
    assert "note     Browser: The browser is switched off" in said("doctor")

    def notice():
        return Screen(admin_client.get(source.get_absolute_url())).text("#no-browser")

    assert "1 page needs JavaScript" in notice() and "Once there is a browser" in notice()
    now = timezone.now()
    workers.report(now, name="near", started_at=now, browser_problem="")
    assert "tries again" in notice()
    times = {"started_at": now, "seen_at": now}
    Worker.objects.create(name="far", machine="b", pid=1, browser_problem="Install it.", **times)
    assert "worker far: Install it." in notice()


def test_a_source_that_never_renders_says_so(crawler_of, admin_client):
    crawler = crawler_of({"/": html("home", "/app"), "/app": showing("/d")})
    name = crawler.job.source.name
    with pytest.raises(CommandError, match="wait_for: “>>” is not a CSS selector"):
        said("crawl", name, "--set", "wait_for=>>")
    with pytest.raises(CommandError, match="automatic, always or never"):
        said("crawl", name, "--set", "rendering=sometimes")
    said("crawl", name, "--rendering", "never")
    assert "rendering: never" in said("dump")
    assert "never runs JavaScript" in steps_of(crawler, "/app")["Rendering"]
    assert "never runs JavaScript" in fetched(admin_client, crawler, "/app").text(".rendering")
    form = Screen(admin_client.get(reverse("source_edit", args=[ContentSource.objects.get().pk])))
    assert form.text("#javascript option[selected]") == "Never"


def test_doctor_never_prints_a_mistyped_address(db, settings):
    settings.BROWSER = "browser:3000?token=quoxil"
    assert "PROBLEM  Browser" in (told := said("doctor")) and "quoxil" not in told


@pytest.mark.slow
def test_screens_and_commands_show_what_the_browser_did(crawler_of, admin_client, settings):
    settings.BROWSER = ""
    pages = {f"/menu/{n}": shell("app.innerHTML = ''", f"{PROSE} {n}") for n in "abcdef"}
    pages["/app/leave"] = showing("/leave.txt?token=quoxil")
    pages["/app/lost"] = showing("/lost.txt")
    crawler = crawler_of({"/": html("home", *pages), **pages})
    site, source = crawler.site, crawler.job.source
    site.pages["/leave.txt?token=quoxil"] = data("Thirty days of leave")
    site.pages["/lost.txt"] = Answer("", status=404)
    assert "Pages rendered in a browser: 5." in said("crawl", source.name)
    job_page = Screen(admin_client.get(source.get_absolute_url()))
    assert "5 rendered" in job_page.text(".figures")
    assert "/app/" in job_page.text("#rendered-parts")
    assert "/menu/" not in job_page.text("#rendered-parts")
    told = said("explain", crawler.address("/app/leave"))
    assert "was rendered, since it shows no content" in told
    assert "/leave.txt\n" in told and "quoxil" not in told
    assert "last rendering failed" in steps_of(crawler, "/app/lost")["Rendering"]
    menus = [steps_of(crawler, f"/menu/{n}")["Rendering"] for n in "abcdef"]
    assert sum("3 renderings in its part of the site added nothing" in menu for menu in menus) == 3

    screen = fetched(admin_client, crawler, "/app/leave")
    assert "Thirty days" in screen.text(".with") and "No text" in screen.text(".without")
    assert "/leave.txt?…" in screen.text(".requests") and "quoxil" not in screen.text("#fetched")
    picture = screen.tree.css_first(".screenshot img").attrs["src"]
    assert b64decode(picture.partition(",")[2]).startswith(b"\xff\xd8")
    screen = fetched(admin_client, crawler, "/menu/f")
    assert "would not render it" in screen.text(".rendering") and "soup" in screen.text(".with")
    site.pages["/leave.txt?token=quoxil"] = error(503)
    screen = fetched(admin_client, crawler, "/app/leave")
    assert "503" in screen.text(".rendering .notice") and screen.text(".with")
    settings.LIMITS = replace(settings.LIMITS, render_seconds=4)
    waits = {"rendering": "always", "wait_for": "#never"}
    with sources.editing(source, timezone.now()):
        source.settings |= waits
        source.save()
    screen = fetched(admin_client, crawler, "/menu/f")
    assert "#never" in screen.text(".rendering .notice") and "soup" in screen.text(".with")
    assert "ok       Browser: " in said("doctor")


@pytest.mark.slow
def test_a_slow_rendering_ends_in_a_true_answer(crawler_of, settings, monkeypatch, clock):
    def slowly(_):
        clock.skip(seconds=leases.LENGTH.total_seconds() * 0.4)
        time.sleep(0.2)  # the visit looks at its lease meanwhile
        return data("Late news")

    settings.BROWSER = ""
    chain = "(async () => { for (n of [1, 2, 3, 4]) app.append(await (await fetch(n)).text()) })()"
    pages = {"/": shell(chain), "/loop": shell("for (;;);"), "*": slowly}
    crawler = crawler_of(pages | {"/robots.txt": error(404)})
    profile = profile_of(crawler.job)
    assert fetch_now(profile, crawler.address("/")).page.text.count("Late news") == 4
    settings.LIMITS = replace(settings.LIMITS, render_seconds=1)
    assert "still running" in fetch_now(profile, crawler.address("/loop")).verdict
    monkeypatch.setattr(interactive_fetch, "_RENDERING_SECONDS", -1)
    assert "still being read" in fetch_now(profile, crawler.address("/")).verdict


@pytest.mark.slow
def test_a_public_shell_proves_a_login_by_its_data(crawler_of, settings):
    def guarded(request):
        if request.headers.get("Authorization") == f"Basic {b64encode(b'ann:right').decode()}":
            return data("Salaries")
        return error(401, WWW_Authenticate='Basic realm="x"')

    settings.BROWSER = ""
    pages = {"/": showing("/own"), "/own": guarded, "/open": showing("/all"), "/all": data("News")}
    crawler = crawler_of(pages)
    set_login(crawler.source, method="basic", user="ann", secret="right")
    assert try_connection(crawler.job, crawler.address("/")).works
    assert try_connection(crawler.job, crawler.address("/open")).is_undecided
    set_login(crawler.source, method="basic", user="ann", secret="wrong")
    test = try_connection(crawler.job, crawler.address("/"))
    assert not (test.works or test.is_undecided)
