"""A content source, driven in the test's own process through the engine's verbs."""

import time
from contextlib import closing
from datetime import date

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from jobs.engine.delivery.dispatcher import Dispatch
from jobs.engine.diagnostics.job_status import status_of
from jobs.engine.documents import removals
from jobs.engine.fetch.fetch_worker import open_turn
from jobs.engine.lifecycle import control, schedules
from jobs.engine.manage import hosts, quotas, sources
from jobs.engine.run import advance, foreground
from jobs.fields import Secret
from jobs.forms.login import LoginForm
from jobs.forms.source_fields import JOB_KEYS
from jobs.models import (
    ContentSource,
    CrawlRule,
    Document,
    HostRule,
    Job,
    Link,
    Login,
    PackedLinks,
    Schedule,
    SearchEntry,
)
from jobs.policy.imports.quota_list import read_list
from jobs.sealing import sealed, unsealed
from jobs.store import links
from jobs.store.removals import CAUSES


def within(seconds):
    """A `go_on` that fails the test where it would otherwise hang."""
    deadline = time.monotonic() + seconds

    def go_on():
        assert time.monotonic() < deadline, "the crawl did not end"
        return True

    return go_on


def run_turn(job_id=None, go_on=lambda: True):
    """One turn, cut short once `go_on` returns False. False if there was nothing to lease."""
    with open_turn(job_id) as turn:
        while go_on() and turn.plan():
            turn.fetch()
    return turn.has_leased


def run_crawl(crawl, go_on, dispatch):
    """As the `crawl` command does, pausing once `go_on` returns False."""
    run = foreground.ForegroundCrawl(crawl, dispatch)
    with closing(run.steps()) as steps:
        for _ in steps:
            if not go_on():
                run.pause()
    return run.crawl


def catch_up(job_id, dispatch):
    go_on = within(60)
    for _ in foreground.catching_up(job_id, dispatch):
        go_on()


def configure(source, rules=None, starts=None, staying=None, now=None, **fields):
    with sources.editing(source, now or timezone.now(), staying) as work:
        for name, value in fields.items():
            if isinstance(source.connector.settings.get(name), Secret):
                source.sealed_secrets = sealed(unsealed(source.sealed_secrets) | {name: value})
            elif name in source.connector.settings:
                source.settings[name] = value
            else:
                setattr(work.job if name in JOB_KEYS else source, name, value)
        source.save()
        if starts is not None:
            sources.set_start_addresses(source, starts)
        if rules is not None:
            source.rules.all().delete()
            for position, (action, pattern) in enumerate(rules):
                CrawlRule.objects.create(
                    source=source, position=position, action=action, pattern=pattern
                )


class Crawler:
    def __init__(self, site, start="/", **fields):
        self.site = site
        self.source = ContentSource(delay=0)
        self.job_id = sources.create(self.source, [self.address(start)], timezone.now()).pk
        if fields:
            self.edit(**fields)

    @property
    def job(self):
        return Job.objects.get(pk=self.job_id)

    @property
    def status(self):
        return status_of(self.job, timezone.now())

    def address(self, path):
        return path if "://" in path else self.site.origin + path

    def edit(self, starts=None, **changes):
        configure(self.source, starts=starts and [self.address(s) for s in starts], **changes)

    def crawl(self, changes=(), full=False, allow_removals=False):
        """Changes the site, then crawls it to the end."""
        self.site.pages.update(changes)
        self.site.requests.clear()
        crawl = control.take_over(self.job_id, timezone.now(), full, allow_removals)
        with Dispatch() as dispatch:
            crawl = run_crawl(crawl, within(60), dispatch)
            assert not advance.advance(self.job_id, 60)
            catch_up(self.job_id, dispatch)
        return crawl

    def start(self, full=False):
        crawl = control.start(self.job_id, timezone.now(), full)
        self.settle()
        return crawl

    def fetch_until(self, condition):
        """One turn, cut short as soon as the condition holds."""
        go_on = within(30)
        return run_turn(self.job_id, lambda: go_on() and not condition())

    def work(self):
        """What the tick and the workers would do with all that is due now."""
        go_on = within(60)
        while go_on():
            schedules.keep_time(timezone.now())
            self.settle()
            if not run_turn(self.job_id, go_on):
                return

    def schedule(self, kind, **fields):
        """Daily at 02:00 UTC, unless told otherwise."""
        fields = {"zone": "UTC", "first_day": date(2020, 1, 1), **fields}
        schedules.save(schedule := Schedule(job=self.job, kind=kind, **fields), timezone.now())
        return schedule

    def settle(self):
        """Does all that waits, but for fetching."""
        assert not advance.advance(self.job_id, 60)
        with Dispatch() as dispatch:
            catch_up(self.job_id, dispatch)

    def approve(self, *causes):
        removals.approve(self.job_id, causes or CAUSES, self.job.held_stamp, timezone.now())
        self.settle()

    def groups(self):
        """The sizes of the failure groups that are not accepted, by cause."""
        return sorted(self.job.failure_groups.filter(accepted=False).values_list("cause", "size"))

    def index(self):
        """The paths in the built-in search, which must be the documents marked as indexed."""
        held = SearchEntry.objects.filter(job_id=self.job_id).values_list("address", flat=True)
        marked = Document.objects.filter(job_id=self.job_id, indexed=True)
        assert sorted(held) == sorted(marked.values_list("address", flat=True))
        assert self.job.indexed == len(held)
        return {address.removeprefix(self.site.origin) for address in held}

    def document(self, path):
        return Document.objects.get(job_id=self.job_id, address=self.address(path))

    def reason(self, path):
        return self.document(path).reason(self.source.hop_limits)

    def text(self, path):
        return self.document(path).content.text


def counts(crawl):
    return {outcome: count for outcome, count in crawl.counts.items() if count}


def set_quotas(*lines):
    return quotas.save_list(read_list(enumerate(lines, 1)), replace=True, now=timezone.now())


def add_rule(pattern="*", **fields):
    rule = HostRule(pattern=pattern, **fields)
    rule.full_clean()
    hosts.save_rule(rule, timezone.now())
    return rule


def set_login(source, files=None, **fields):
    """As the form does it."""
    login = Login.objects.filter(source=source).first() or Login(source=source)
    uploads = {name: SimpleUploadedFile(name, content) for name, content in (files or {}).items()}
    form = LoginForm({"method": "none", **fields}, uploads, instance=login)
    assert form.is_valid(), form.errors
    with sources.editing(source, timezone.now()):
        form.apply()


def all_links(*columns, **conditions):
    """These columns of the links, packed or not. It leaves them as they are."""
    with transaction.atomic():
        links.unpack(list(PackedLinks.objects.values_list("pk", flat=True)))
        found = list(Link.objects.filter(**conditions).values_list(*columns))
        transaction.set_rollback(True)
    return found
