"""An installation whose restricted documents have a marker in their text, title and name."""

import shutil
from types import SimpleNamespace

from django.conf import settings
from django.utils import timezone

from jobs import models
from jobs.config import history, installation
from jobs.config.yaml_file import File
from jobs.engine.delivery import audits
from jobs.engine.manage import outputs, sources
from jobs.engine.search import promotions
from jobs.engine.system import alerts
from jobs.policy.access import identities
from jobs.store.visibility import Visibility
from tests.crawler import Crawler, set_login
from tests.readers import STRANGER, searched
from tests.site import Answer, Site, article, error, html, moved, prose

MARKER = "quoxilverum"
MOST_BYTES = 20_000
GROUP = "members"
PROMOTED_QUERY = "canteen"
# A page that has no marker itself. Each marked page links to it with the marker.
LINKED = "/linked"

_OUTPUTS = """
outputs:
  - {{name: echoing, kind: webhook, url: "{origin}/refuse", secret: a secret, restricted: filtered}}
  - {{name: failing, kind: webhook, url: "{origin}/fail", secret: a secret, restricted: unfiltered}}
  - {{name: deleted, kind: webhook, url: "{origin}/fail", secret: a secret, restricted: filtered}}
  - {{name: audited, kind: folder, path: audited, repairs: false, restricted: filtered}}
  - name: modelled
    kind: folder
    path: modelled
    restricted: filtered
    embedding: {{url: "{origin}/fail", model: any}}
alert_channels:
  - {{name: everybody, url: "json://{server}/alerts"}}
"""


def marked(seed, *links):
    head = f'<meta name="author" content="{MARKER}"><meta name="{MARKER}" content="x">'
    menu = "".join(f'<a href="{link}">link</a>' for link in links)
    text = f'<h2>{MARKER}</h2><p>{MARKER}. {prose(seed)} <a href="{LINKED}">{MARKER}</a>'
    return f"<title>{MARKER} {seed}</title>{head}<nav>{menu}</nav>{text}"


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


class Restricted:
    """`root`: a folder that every account may open. `administrator`: a signed-in client."""

    def __init__(self, root, administrator):
        self.root, self._administrator, self.told = root, administrator, []
        self.receiver = Site(
            {"/refuse": self._refuse, "*": self._note}
            | dict.fromkeys(("/fail", "/fail/embeddings"), self._fail)
        )
        text = _OUTPUTS.format(origin=self.receiver.origin, server=self.receiver.origin[7:])
        installation.apply(File(text), history.Actor("test", "apply"), False, timezone.now())
        self.share, self.emptied = self._share(), self._emptied_folder()
        self.members, self.public = self._site_with_a_login(), self._site_that_refuses_some()
        self.unreadable = self._unreadable_site()
        self.closed, self.deleted = self._site_that_was_public(), self._site_that_was_public()
        self.of_a_group = self._site_of_a_group()
        walked = [self.members, self.public, self.unreadable, self.closed]
        self.sites = [*walked, self.deleted, self.of_a_group]
        self.crawlers = [self.share, self.emptied, *walked]
        self._audit()
        self.failing = models.Output.objects.get(name="failing")
        self.send_to(self.share, "failing", "deleted", "modelled")
        self.share.settle()
        assert MARKER in models.Embedding.objects.get(output__name="modelled").error
        alerts.review(timezone.now(), is_last_look=True)
        models.Notice.objects.exclude(channel__name="everybody").delete()
        alerts.send_notices()
        outputs.delete(models.Output.objects.get(name="deleted"), timezone.now())
        administrator.post(f"/sources/{self.deleted.source.pk}/delete/", {"confirmed": 1})
        self.deleted.settle()
        assert not models.Job.objects.filter(pk=self.deleted.job_id).exists()

    def close(self):
        for site in (self.receiver, *(crawler.site for crawler in self.sites)):
            site.close()

    def _refuse(self, request):
        is_marked = MARKER.encode() in request.body
        return Answer(f"Not {MARKER}.", 400) if is_marked else Answer()

    def _fail(self, request):
        return Answer(f"The token does not cover {MARKER}.", 401)

    def _note(self, request):
        self.told.append(request.body.decode())
        return Answer()

    def send_to(self, crawler, *names):
        with sources.editing(crawler.source, timezone.now()) as work:
            work.job.outputs.add(*models.Output.objects.filter(name__in=names))

    def _folder(self, name):
        (folder := self.root / name).mkdir(exist_ok=True)
        crawler = Crawler(SimpleNamespace(origin=folder.as_uri(), pages={}, requests=[]))
        return self._with_the_search_alone(crawler)

    def _site(self, pages, start="/"):
        return self._with_the_search_alone(Crawler(Site(pages), start))

    def _with_the_search_alone(self, crawler):
        crawler.job.outputs.set(models.Output.objects.filter(kind="search"))
        return crawler

    def _share(self):
        """Files that are indexed, failed, removed, excluded, retried, moved and closed later."""
        share, closed = self.root / "share", self.root / f"share/{MARKER}-folder"
        write(share / "open.txt", "For all.")
        for seed, state in enumerate(("indexed", "removed", "excluded")):
            write(share / f"{MARKER}-{state}.html", marked(seed), 0o600)
        write(share / f"{MARKER}-failed.txt", "x" * 2 * MOST_BYTES, 0o600)
        write(later := share / f"{MARKER}-later.html", marked(4))
        write(forgotten := share / f"{MARKER}-forgotten.html", marked(5))
        write(closed / "inside.html", marked(6))
        write(share / "before.html", marked(15))
        closed.chmod(0o700)
        self.send_to(crawler := self._folder("share"), "echoing", "audited")
        crawler.crawl()
        for path in (later, forgotten):
            path.chmod(0o600)
        (share / "before.html").rename(closed / "after.html")
        crawler.crawl()
        for path in (share / f"{MARKER}-removed.html", forgotten):
            path.unlink()
        crawler.crawl()
        self._act_on(crawler, f"/{MARKER}-indexed.html", f"/{MARKER}-excluded.html")
        return crawler

    def _emptied_folder(self):
        """Removals that are held, and others that were approved."""
        crawler, closed = self._folder("emptied"), self.root / f"emptied/{MARKER}"
        write(closed.with_suffix(".exe"), "Or the folder would look unmounted.", 0o600)
        for has_approved in (False, True):
            for seed in range(5):
                write(closed / f"{seed}.html", marked(seed), 0o600)
            closed.chmod(0o700)
            crawler.crawl()
            shutil.rmtree(closed)
            crawler.crawl()
            if not has_approved:
                crawler.approve()
        assert crawler.job.held == 5
        return crawler

    def _site_with_a_login(self):
        """With a redirect, a broken link, a trap and a group of failures."""
        articles = {f"/{MARKER}-{n}": article(n) for n in range(3)}
        others = {f"/{MARKER}-moved": moved(f"/{MARKER}-0"), f"/{MARKER}-broken": error(500)}
        others[f"/{MARKER}-excluded?a=*"] = Answer(marked(8))
        home = Answer(marked(7, *articles, *others, f"/{MARKER}" * 5))
        crawler = self._site({"/": home, **articles, **others})
        set_login(crawler.source, method="basic", user="ada", secret="a password")
        crawler.crawl()
        self._act_on(crawler, f"/{MARKER}-broken", f"/{MARKER}-excluded?a=*")
        crawler.crawl(dict.fromkeys(articles, html(MARKER)))
        assert crawler.groups()
        return crawler

    def _site_that_refuses_some(self):
        """Everyone may find its other pages, which link and redirect to the refused ones."""
        page, gone, excluded = (f"/{MARKER}-{name}" for name in ("page", "gone", "excluded"))
        pages = {
            "/": html("home", "/moved", "/copy", "/hub", LINKED),
            LINKED: html("linked"),
            "/hub": html("hub", page, gone, excluded),
            "/moved": html("moved"),
            "/copy": html("copy", head=f'<link rel="canonical" href="{page}">'),
            "/below": html("below", "/missing"),
            page: Answer(marked(9, "/below", "/missing")),
            gone: Answer(marked(10)),
            excluded: Answer(marked(11)),
        }
        (crawler := self._site(pages)).crawl()
        found = searched(MARKER, Visibility(STRANGER), source_ids=[crawler.source.pk])
        self.found_before_the_refusal = [hit.address for hit in found.hits]
        crawler.crawl(dict.fromkeys((page, gone, excluded), error(403)) | {"/moved": moved(page)})
        self._act_on(crawler, page, excluded)
        crawler.crawl({"/hub": html("hub", page, excluded), "/elsewhere": html("elsewhere")})
        crawler.crawl(
            {"/": html("home", "/moved", "/copy", "/hub", LINKED, "/new"), "/new": moved(page)}
        )
        assert not models.Document.objects.filter(address__endswith=gone).exists()
        return crawler

    def _site_that_was_public(self):
        """It has no login, so only its audience keeps people out."""
        page, excluded = f"/{MARKER}-page", f"/{MARKER}-excluded"
        pages = {"/": marked(12, page, excluded), page: marked(13), excluded: marked(14)}
        (crawler := self._site({path: Answer(text) for path, text in pages.items()})).crawl()
        self._act_on(crawler, page, excluded)
        crawler.edit(audience="administrators")
        return crawler

    def _site_of_a_group(self):
        """A result that is promoted leads to it."""
        dated = '<meta name="date" content="2030-01-01">' + marked(16)
        crawler = self._site({"/": Answer(dated), LINKED: html("linked")})
        crawler.edit(audience="chosen", readers=[identities.group(GROUP)])
        crawler.crawl()
        own = {"title": MARKER, "address": crawler.address("/"), "for_visitors": True}
        promotions.save(models.PromotedResult(queries=[PROMOTED_QUERY], **own))
        return crawler

    def _unreadable_site(self):
        """Its crawl's problem, its alert and its host's problem name a page."""
        crawler = self._site({"/": moved(f"/{MARKER}"), f"/{MARKER}": error(500)})
        set_login(crawler.source, method="basic", user="ada", secret="a password")
        crawler.crawl()
        address = crawler.address(f"/{MARKER}")
        models.Job.objects.filter(pk=crawler.job_id).update(paused_because=f"{address} said no.")
        host = crawler.document("/").host
        values = {"problem": f"{address} answered 500.", "given_up": True}
        models.HostQueue.objects.update_or_create(job=crawler.job, host=host, defaults=values)
        return crawler

    def _act_on(self, crawler, retried, excluded):
        """Each leaves the address in the history."""
        retried, source, post = crawler.document(retried), crawler.source, self._administrator.post
        post("/documents/retry/", {"document": retried.pk})
        post(f"/sources/{source.pk}/documents/?q={MARKER}", {"check": 1})
        post("/explain/", {"fetch": source.pk}, query_params={"address": retried.address})
        post("/documents/exclude/", {"document": crawler.document(excluded).pk, "confirmed": 1})
        crawler.source.refresh_from_db()
        crawler.crawl()

    def _audit(self):
        """It finds marked documents missing, and one that is foreign."""
        for file in (settings.HOME / "outputs/audited").glob("*.jsonl"):
            file.write_text(f'{{"id": "{MARKER}", "url": "file:///{MARKER}"}}\n')
        output = models.Output.objects.get(name="audited")
        audits.ask(output, audits.ASKED, False, timezone.now())
        self.share.settle()
        assert output.audits.first().missing
