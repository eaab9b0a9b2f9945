"""An installation with every kind of row, full of hostile text, and the paths that show it."""

import json
import re
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from jobs import models
from jobs.config import history, installation, search, teams
from jobs.config.yaml_file import File
from jobs.engine.core import workers
from jobs.engine.core.unit_of_work import working_on
from jobs.engine.delivery import audits
from jobs.engine.documents import removals
from jobs.engine.lifecycle import schedules
from jobs.engine.manage import overlaps, sources
from jobs.engine.people import accounts, company_accounts
from jobs.engine.system import alerts, secret_key
from jobs.models.job import ChoreKind
from jobs.models.removal import RemovalKind
from jobs.policy.access.memberships import Membership
from jobs.policy.access.rules import unreadable
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.roles import Role
from jobs.sealing import sealed
from jobs.store import access_rules
from jobs.views.crawls.reports import REPORTS
from tests.crawler import Crawler, set_login
from tests.installation import PASSWORD
from tests.site import Answer, Site, article, error, fan, html, moved

HOSTILE = "=1+1<i data-hostile>\"'></a></title></textarea>\x1b[31m\u202e{{7*7}}" + "w" * 90
SECRET = "sesame-opens-it"
_MARKUP = HOSTILE.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")
_HEADER = HOSTILE.replace("\u202e", "").replace("\x1b", "")
_NAME = HOSTILE.replace("\x1b", "")[:95]
_ARTICLES = {f"/article-{n}": article(n) for n in range(3)}
ODD_PATH = "/odd?=1+1&x=<i data-hostile>'"

CONFIGURATION = """
outputs:
  - {{name: files, kind: folder, path: files, repairs: false, restricted: filtered,
      embedding: {{url: "{origin}/v1", model: "<i data-hostile>", token: "{secret}"}}}}
  - {{name: picky, kind: webhook, url: "{origin}/hook", secret: "{secret}", restricted: filtered}}
sources:
  - name: resting
    start_addresses: ["{origin}/1"]
    crawl_setting: page
    schedules:
      - {{kind: incremental, weekdays: [mon, fri], start: "03:30", zone: Europe/Berlin}}
      - {{kind: window, start: "22:00", end: "06:00"}}
quotas: ["{origin}#100000", "domain:example.test"]
host_rules:
  - {{pattern: "domain:example.test", delay_expression: "pct95._rs_ + 500"}}
alert_channels:
  - {{name: team, url: "json://{server}/alerts"}}
"""


def _pages():
    links = ["/moved", "/broken", "/missing", "/a/a/a/a/a", "/many", ODD_PATH.replace("<", "&lt;")]
    head = f'<meta name="author" content="{_MARKUP}"><meta name="{_MARKUP}" content="x">'
    return {
        **fan(30),
        **_ARTICLES,
        "/": html(_MARKUP, *links, *_ARTICLES, "/1", head=head, X_Note=_HEADER),
        "/4": article(7, "/article-0"),
        "/many": html("many", *(f"/{n}" for n in range(2, 31))),
        "/moved": moved("/1"),
        "/broken": moved(f"odd:{_HEADER}"),
        "/missing": error(404),
        "/hook": lambda request: Answer(HOSTILE, 400 if b'/many"' in request.body else 200),
        "/v1/embeddings": _embeddings,
        "/robots.txt": Answer(f"# {HOSTILE}", headers={"Content-Type": "text/plain"}),
        "*": html(f"@{_MARKUP}"),
    }


def _embeddings(request):
    texts = json.loads(request.body)["input"]
    return Answer(json.dumps({"data": [{"embedding": [1, len(text)]} for text in texts]}))


def furnish():
    """Returns the main source's crawler, whose site the caller may close."""
    now, site = timezone.now(), Site(_pages())
    crawler = Crawler(site, name=_NAME, rules=[("exclude", "*/<i data-hostile>/*")])
    text = CONFIGURATION.format(origin=site.origin, server=site.origin[7:], secret=SECRET)
    installation.apply(File(text), history.Actor(_NAME, "apply"), False, now)
    set_login(crawler.source, method="basic", user="ada", secret=SECRET)
    with sources.editing(crawler.source, now) as work:
        work.job.outputs.set(models.Output.objects.all())
        crawler.source.properties.create(name="note", type="text", crawled=["header:x-note"])
    crawler.edit(audience="everyone")
    crawler.crawl()
    crawler.crawl(
        {"/many": html("fewer"), "/1": html("edited")} | dict.fromkeys(_ARTICLES, html(_MARKUP))
    )
    crawler.job.families.filter(kind="repeats").update(
        kind="series", expression="/a/a/|<i data-hostile>"
    )
    _remove_by_an_edit(crawler)
    _leave_a_change_and_an_offer(crawler)
    _audit(crawler)
    _survey(site)
    _leave_work_undone(crawler)
    _queue_a_scan(crawler)
    _curate_the_search(crawler, now)
    _add_people(now)
    _add_a_company_account(site, now)
    alerts.review(timezone.now(), is_last_look=True)
    workers.report(now, name=_NAME, queues=["fetch"], started_at=now)
    models.Retention.objects.create(pk=1)
    models.ReplacedModel.objects.create(first_key="earlier", key="later")
    secret_key.recorded()
    return crawler


def _remove_by_an_edit(crawler):
    """Only its record, so that the index and the rules stay as they are."""
    with working_on(crawler.job_id, timezone.now()) as work:
        removal = removals.begin(work, RemovalKind.EDIT)
        work.count_removed(crawler.document("/missing"), removal, _NAME)
        removals.sign(crawler.source.pk, _NAME, "screen", [("rules", "", _NAME)])


def _leave_a_change_and_an_offer(crawler):
    with history.recording(history.Actor(_NAME, "screen"), crawler.source):
        models.ContentSource.objects.filter(pk=crawler.source.pk).update(failure_days=11)
    start = crawler.document("/")
    crawler.job.applications.create(
        key="wordpress", address=start.address, document_key=start.key, places={"home": "/blog/"}
    )


def _audit(crawler):
    with next((settings.HOME / "outputs/files").glob("*.jsonl")).open("a") as file:
        file.write('{"id": "<i data-hostile>", "url": "=1+1<i data-hostile>"}\n')
    audits.ask(models.Output.objects.get(name="files"), audits.ASKED, False, timezone.now())
    crawler.settle()


def _survey(site):
    budgeted = {"continuous": True, "checks_a_day": 500, "crawl_setting": "page"}
    crawler = Crawler(site, "/2", name="budgeted", **budgeted)
    crawler.job.outputs.clear()
    crawler.start()
    while not models.Survey.objects.update(has_evidence=True):
        crawler.work()


def _leave_work_undone(crawler):
    """A crawl is under way, with a changed page and a start that it made a schedule skip."""
    crawler.schedule("incremental")
    crawler.start()
    crawler.site.pages["/1"] = html("rewritten")
    crawler.fetch_until(models.ReplacedVersion.objects.exists)
    now = timezone.now()
    crawler.job.schedules.update(next_at=now)
    models.Job.objects.filter(pk=crawler.job_id).update(clock_due_at=now)
    schedules.keep_time(now, crawler.job_id)
    with working_on(crawler.job_id, now) as work:
        work.add_chore(ChoreKind.RELEASE)
    models.Propagation.objects.create(job=crawler.job, document=crawler.document("/1"), step=4)
    models.NotFoundProbe.objects.create(
        job=crawler.job, host=crawler.document("/").host, address=crawler.address("/none")
    )
    models.SitePart.objects.create(
        job=crawler.job, key=1, template=1, renderings=1, folder=crawler.address("/")
    )
    overlaps.keep_ready(now)
    models.Forecast.objects.create(
        job=crawler.job, question={}, digest=1, asked_at=now - timedelta(hours=1)
    )


def _queue_a_scan(crawler):
    document = crawler.document("/2")
    scan = models.Scan.objects.create(key="0" * 64, size=3, pages=[1], texts={})
    models.ScanBody.objects.create(scan=scan, size=3, data=b"\0\xff%")
    own = {"document": document, "job": crawler.job, "fingerprint": document.fingerprint}
    models.ScanUse.objects.create(scan=scan, stage="waiting", name=_NAME, added=[], **own)


def _curate_the_search(crawler, now):
    with history.recording(history.Actor(_NAME, "screen"), promoted := models.PromotedResult()):
        given = {"title": _NAME, "description": _NAME, "address": crawler.address("/2")}
        search.save_promoted(promoted, given | {"queries": ["hostile", _NAME]})
    search.save_synonyms([[_NAME, "unfriendly"]])
    models.SearchSettings.objects.create(pk=1)
    models.QueryCount.objects.create(day=now.date(), by_visitors=True, query=_NAME, searches=1)
    models.RequestCount.objects.create(slot=0, minute=0, requests=1)


def _add_people(now):
    for role in Role:
        user = User(username=role.label)
        user.set_password(PASSWORD)
        accounts.set_role(user, role)
    accounts.issue(models.Token(name=_NAME, user=user), now)
    models.Submission.objects.create(digest="0", user=user, at=now)
    accounts.invite(models.Invitation(name=_NAME, made_by=user), now)
    for name, team in (("editor", _NAME), ("outsider", "others")):
        accounts.set_role(member := User(username=name, password=user.password), Role.SEARCHER)
        teams.save(models.Team(), {"name": team, "editors": [f"person:{member}"]})
    of_the_editor = models.ContentSource.objects.filter(name=_NAME)
    of_the_editor.update(team=models.Team.objects.exclude(name="others").get())
    models.Assignment.objects.create(user=User.objects.get(username="viewer"), groups=[_NAME])
    access_rules.save([unreadable(_NAME)])


def _add_a_company_account(site, now):
    """There is no directory, since every name in `as` would be looked up there."""
    provider = models.Provider(name=_NAME[:30], issuer=site.origin, client_id=_NAME)
    provider.sealed_secrets = sealed({"client_secret": SECRET})
    provider.admits_others = True
    provider.save()
    company_accounts.admit(Membership("1", _NAME, doubt=_NAME), provider, now)


def routes(patterns=None, start="/"):
    """Every route of the site, as its path with placeholders and its name."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, start + str(entry.pattern))
        else:
            yield start + str(entry.pattern), entry.name or ""


def filled(route):
    """With the ids of rows that `furnish` has made."""
    source = models.ContentSource.objects.get(name__startswith="=")
    rows = {
        "source_id": source,
        "schedule_id": source.job.schedules.first(),
        "crawl_id": source.job.last_crawl,
        "document_id": models.Document.objects.get(job=source.job, is_start=True),
        "output_id": models.Output.objects.get(name="picky"),
        "trap_id": source.job.families.exclude(cut_at=None).first(),
        "entry_id": history.of(source).filter(edit="changed").order_by("pk").first(),
        "application_id": source.job.applications.first(),
        "user_id": User.objects.get(username="viewer"),
    }
    others = {"rule_id": "HostRule", "channel_id": "AlertChannel", "promoted_id": "PromotedResult"}
    words = {"name": "pause", "verb": "resend", "kind": "full", "action": "resend"}
    words |= {"name": "waiting"} if "reports" in route else {}
    words |= {"kind": "opensearch"} if "outputs" in route else {}

    def value(found):
        name = found[1]
        if not name.endswith("_id"):
            return words.get(name, "1")
        model = getattr(models, others.get(name, name[:-3].capitalize()), None)
        return str((rows.get(name) or model.objects.order_by("pk").first()).pk)

    return re.sub(r"<(?:\w+:)?(\w+)>", value, route)


def screens():
    """The path of each page that an administrator can open."""
    only_posted = "logout source_suggest source_judge exclude person invitation_withdraw"
    only_posted += " job_action retry sample_try sample_change forget_version"
    no_pages = "setup invitation login healthz metrics mcp start_addresses forecast"
    no_pages += " provider_start provider_return search_suggestions branch_rule"
    no_pages += "" if models.Removal.objects.exists() else " removal"  # a home of 0.1.0
    no_pages += "" if models.EarlierSettings.objects.exists() else " source_undo"
    no_pages += "" if models.RecognisedApplication.objects.exists() else " application"
    no_pages += "" if models.Team.objects.exists() else " team_edit"
    no_pages += "" if models.PromotedResult.objects.exists() else " promoted_edit"
    no_pages += (
        ""
        if models.AddressFamily.objects.filter(kind="series").exclude(cut_at=None)
        else " trap_rule"
    )
    paths = [
        filled(route)
        for route, name in routes()
        if name not in f"{only_posted} {no_pages}".split()
        and not route.startswith(("/admin/", "/api/"))
    ]
    job = filled("/sources/<source_id>/")
    start = models.Document.objects.filter(is_start=True).order_by("pk").first()
    paths += [f"{job}reports/{name}/" for name in REPORTS]
    paths.append(models.Survey.objects.get().job.source.get_absolute_url())
    paths += ["/search/?q=hostile", f"/explain/?{urlencode({'address': start.address})}"]
    top = {"action": "exclude", "folder": f"{origin_of(start.address)}/"}
    if models.FolderCount.objects.filter(job=start.job, address=top["folder"]).exists():
        paths.append(f"/sources/{start.job.source_id}/map/rule/?{urlencode(top)}")
    paths += [
        text.document.get_absolute_url() for text in models.PreviousText.objects.order_by("pk")[:1]
    ]
    return sorted(set(paths))


def admin_screens():
    admin.autodiscover()
    paths = ["/admin/"]
    for model in admin.site._registry:
        listed = f"/admin/jobs/{model._meta.model_name}/"
        paths += [listed, f"{listed}{model.objects.order_by('pk').first().pk}/change/"]
    return paths
