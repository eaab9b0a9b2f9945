"""The steps that Explain shows for one address in one source, from its scope to its next check."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import resolve, reverse

from jobs.connectors import guarded, kind_name_for
from jobs.engine.core.address_lookup import AddressMatch
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics import copy_sentences, explain_rendering, unreached, wait_reasons
from jobs.engine.documents import freshness
from jobs.engine.manage import quotas, traps
from jobs.engine.ocr import status
from jobs.models import Delivery, Document, DocumentText, Host, Job, Output
from jobs.models.output import Restricted
from jobs.policy.access.audience import EVERYONE_KEY
from jobs.policy.common.job_states import JobState
from jobs.policy.common.limits import variable
from jobs.policy.content.results import LISTINGS, READABLE, Answer, Obstacle
from jobs.policy.politeness.quotas import disallowed
from jobs.policy.politeness.robots import Robots
from jobs.policy.scope.crawl_rules import Action, CrawlSetting
from jobs.store.deliveries import output_key
from jobs.store.trimming import Trimming

PASSED, WAITS, REFUSED, INFO = "passed", "waits", "refused", "info"
# What a link to each of these routes says. A link to any other says "Open".
_LINK_TEXTS = {
    "explain": "Explain that",
    **dict.fromkeys(("source_edit", "source_login", "quota_edit"), "Change the setting"),
    "output_edit": "Change the setting",
    "output_decision": "Decide",
}


class ExplainStep(NamedTuple):
    """One step on a document's way into the index.

    `setting`: the path of the screen that would change the verdict. `at`: a time shown after
    `text`, and `then` the words that lead up to it. `shows_path`: the links that lead to the
    document are shown with this step. `items` are listed under the text.
    """

    name: str
    verdict: str
    text: str
    setting: str = ""
    at: datetime | None = None
    then: str = ""
    shows_path: bool = False
    items: tuple[str, ...] = ()

    @property
    def link_text(self) -> str:
        return _LINK_TEXTS.get(resolve(urlsplit(self.setting).path).view_name, "Open")


def is_of_kind(address: str, job: Job) -> bool:
    return kind_name_for(address) == job.source.kind


class StepFinder:
    def __init__(self, place: AddressMatch, now: datetime, visible: Trimming) -> None:
        self.place, self.visible = place, visible
        self.job, self.address, self.document = place
        self.profile, self.now = profile_of(self.job), now
        is_own = is_of_kind(self.address, self.job)
        slot = guarded.slot(self.job.source.connector, self.address) if is_own else ""
        self.host = Host.objects.filter(origin=slot).first()

    def steps(self) -> Iterator[ExplainStep]:
        for step in self._steps():
            yield step._replace(text=self.visible.of_document(self.job.pk, step.text))

    def _steps(self) -> Iterator[ExplainStep]:
        document = self.document
        if document and document.address != self.address:
            told = f"It is one document with {document.address}"
            yield ExplainStep("Address", INFO, told, self._setting("dropped_parameters"))
        yield from (self._scope(), self._hops()._replace(shows_path=True))
        if self.profile.traits.has_robots_txt:
            yield self._robots()
        if self.profile.traits.is_paced:
            yield from self._quotas()
        if document and (document.in_scope or document.indexed):
            yield self._answer(document)
            yield from self._rendering(document)
            yield from self._chain(document)
            yield from self._extraction(document)
            yield from self._outputs(document)
            yield self._next_check(document)

    def _setting(self, name: str) -> str:
        if name == "login":
            return reverse("source_login", args=[self.job.source_id])
        is_page = (
            self.profile.scope.setting == CrawlSetting.PAGE and self.profile.traits.follows_links
        )
        name = "crawl_setting" if is_page and name == "max_depth" else name
        edit = reverse("source_edit", args=[self.job.source_id], fragment=f"field-{name}")
        return edit if name else ""

    def _scope(self) -> ExplainStep:
        is_sitemap = bool(self.document and self.document.is_sitemap)
        is_suspect = bool(self.document and self.document.family is not None)
        if self.document and is_suspect and self.document.is_trap:
            job_page = self.job.source.get_absolute_url()
            return ExplainStep("Scope", REFUSED, self.document.verdict_reason, job_page)
        action, reason, setting = self.profile.scope.judge(self.address, is_sitemap, is_suspect)[:3]
        told = reason or "No crawl rule decides it, and the crawl settings let it in."
        verdict = PASSED if action == Action.INCLUDE else REFUSED
        return ExplainStep("Scope", verdict, told, self._setting(setting))

    def _hops(self) -> ExplainStep:
        name, job, document = "Hop count", self.job, self.document
        if document is None or document.distances is None:
            return self._unreached(name)
        distances = document.distances
        objection, setting = self.profile.hop_limits.refusal(distances)
        if objection:
            return ExplainStep(name, REFUSED, objection, self._setting(setting))
        if not document.in_scope and document.verdict != Action.EXCLUDE:
            return ExplainStep(
                name, WAITS, "A new scope is being applied.", job.source.get_absolute_url()
            )
        told = "Page depth {}, redirect hops {}, server hops {}.".format(*distances)
        return ExplainStep(name, PASSED, "It is a start address." if document.is_start else told)

    def _unreached(self, name: str) -> ExplainStep:
        is_listed = not self.profile.traits.follows_links
        if is_listed and (found := unreached.in_listings(self.place, self.profile)):
            return ExplainStep(name, REFUSED, found.text, self._setting(found.setting))
        if self.document:
            told, setting = self.profile.hop_limits.refusal(None)
        elif step := self._not_yet(name):
            return step
        elif is_listed:
            told = "No folder that was listed holds it. Links out of the folder are never read."
            setting = "addresses"
        else:
            told, setting = "No crawled page, sitemap or feed links to it.", "addresses"
        if not (is_listed or self.document) and (
            why := traps.hiding(self.job, self.address, self.visible)
        ):
            return ExplainStep(name, REFUSED, why, self.job.source.get_absolute_url())
        if not is_listed and (found := unreached.in_links(self.place, self.profile, self.visible)):
            told, setting = f"{told} {found.text}", found.setting or setting
        if not (is_listed or self.document):
            told += (
                " Not seen are links that scripts make on a page that is not rendered, or only "
                "after a click, those of a page marked nofollow, those that would log a login "
                f"out, and those past {settings.LIMITS.links_per_page:,} on a page."
            )
        return ExplainStep(name, REFUSED, told, self._setting(setting))

    def _not_yet(self, name: str) -> ExplainStep | None:
        job, scope, limits = self.job, self.profile.scope, settings.LIMITS
        if job.known >= limits.documents:
            told = f"The source has reached {limits.documents:,} known addresses"
            return ExplainStep(name, REFUSED, f"{told} ({variable('documents')}).")
        if job.last_crawl_id is None or scope.is_start(scope.identity.key(self.address)):
            told = "The first crawl has not found it yet." if job.crawl else "No crawl has run yet."
            return ExplainStep(name, WAITS, told, job.source.get_absolute_url())
        return None

    def _robots(self) -> ExplainStep:
        name, setting, token = (
            "robots.txt",
            self._setting("obey_robots_txt"),
            self.profile.reading.token,
        )
        if not self.profile.obey_robots_txt:
            return ExplainStep(name, PASSED, "The source ignores it.", setting)
        if not (self.host and (self.host.robots_read_at or self.host.robots_txt)):
            return ExplainStep(name, INFO, "It has not been read yet.")
        robots = Robots(self.host.robots_txt)
        line = robots.deciding_line(self.address, token)
        by = f"Line {line[0]} of robots.txt, “{line[1][:200]}”," if line else "robots.txt"
        if not robots.allows(self.address, token):
            return ExplainStep(name, REFUSED, f"{by} forbids it for {token}.", setting)
        return ExplainStep(
            name, PASSED, f"{by} allows it." if line else f"No line forbids it for {token}."
        )

    def _quotas(self) -> Iterator[ExplainStep]:
        usages = quotas.of_address(self.address, self.now)
        for quota, used, _, is_free, free_at in usages:
            setting = reverse("quota_edit", args=[quota.pk])
            told = (
                f"The quota of {quota.site} has {used:,} of {quota.per_hour or 0:,} fetches used."
            )
            if refusal := disallowed([quota.line]):
                yield ExplainStep("Quota", REFUSED, refusal, setting)
            elif is_free:
                yield ExplainStep("Quota", PASSED, told, setting)
            else:
                then = "The next is free" if free_at else ""
                yield ExplainStep("Quota", WAITS, told, setting, free_at, then)
        if not usages:
            yield ExplainStep("Quota", PASSED, "No quota matches it.")

    def _answer(self, document: Document) -> ExplainStep:
        is_paced = self.profile.traits.is_paced
        name, host = "Last answer", self.host.get_absolute_url() if self.host and is_paced else ""
        if document.error:
            stays = document.indexed and document.answer != Answer.GIVEN_UP
            setting = self._setting("login") if document.lacks_login else host
            setting = (
                self._setting("failure_crawls") if document.answer == Answer.GIVEN_UP else setting
            )
            kept = " A failure removes nothing, so it keeps its text." if stays else ""
            told = document.error + kept
            return ExplainStep(name, WAITS if stays else REFUSED, told, setting)
        if document.answer in (Answer.GONE, Answer.DISALLOWED):
            return ExplainStep(name, REFUSED, document.answer_reason)
        if document.answer == Answer.NONE and document.new_redirect is None:
            wait = wait_reasons.reasons(self.job, [document], self.now)[0]
            return ExplainStep(
                name,
                WAITS,
                f"It has not been fetched yet. {wait.text}",
                wait.path,
                wait.at,
                wait.then,
            )
        at = freshness.last_checks([document], self.job)[document.pk]
        told = "It answered" if at == document.checked_at else "Its folder listed it as unchanged"
        return ExplainStep(name, PASSED, told, at=at)

    def _rendering(self, document: Document) -> Iterator[ExplainStep]:
        if not (found := explain_rendering.account_of(document, self.profile)):
            return
        yield ExplainStep("Rendering", INFO, found.text, self._setting("rendering"))
        # What a page loads may be a part of a hidden document's address, or quote one.
        if self.visible.sees_all_of(self.job.pk):
            if found.loads:
                yield ExplainStep("Loaded", INFO, "Its scripts and data:", items=found.loads)
            if found.problems:
                yield ExplainStep("Problems", INFO, "What went wrong:", items=found.problems)

    def _chain(self, document: Document) -> Iterator[ExplainStep]:
        name = "Redirect or canonical"
        key = document.new_redirect or document.copy_of or document.points_to
        other = Document.objects.filter(job=self.job, key=key).first() if key else None
        is_shown = other and self.visible.sees(other)
        there = reverse("explain", query={"address": other.address}) if other and is_shown else ""
        if other and (document.new_redirect or document.answer == Answer.REDIRECT):
            told = f"It redirects, and only a redirect’s target is indexed: {other.address}"
            yield ExplainStep(name, REFUSED, told, there)
        elif document.is_copy:
            yield ExplainStep(name, REFUSED, document.answer_reason, there)
        elif document.indexable and not document.indexed:
            yield ExplainStep(name, WAITS, copy_sentences.UNDECIDED, there)
        elif document.answer in READABLE:
            yield ExplainStep(name, PASSED, copy_sentences.of_an_original(document, other), there)
        if told := copy_sentences.of_its_copies(document, self.visible):
            listed = reverse("documents", args=[self.job.source_id], query={"copy_of": document.pk})
            yield ExplainStep("Copies", INFO, told, listed)

    def _extraction(self, document: Document) -> Iterator[ExplainStep]:
        settings_by_answer = {
            Answer.NOINDEX: "obey_robots_tags",
            Answer.OTHER_TYPE: "file_types",
            Answer.OBSTACLE: "login" if document.obstacle == Obstacle.LOGIN_PAGE else "rendering",
            Answer.EXPIRED: "expiry",
        }
        if (setting := settings_by_answer.get(Answer(document.answer))) is not None:
            yield ExplainStep("Extraction", REFUSED, document.answer_reason, self._setting(setting))
        elif document.answer in LISTINGS:
            told = f"{document.answer_reason} It gives links, and is not indexed itself."
            yield ExplainStep("Extraction", REFUSED, told)
        elif content := DocumentText.objects.filter(document=document).first():
            note = (
                "" if document.is_copy or document.answer != Answer.PAGE else document.answer_reason
            )
            told = (
                f"{len(content.text):,} characters, under the title “{content.title[:200]}”. {note}"
            )
            yield ExplainStep("Extraction", PASSED, told.strip(), self._setting("content_selector"))
            for of_ocr in status.sentences([document.pk], self.now).values():
                yield ExplainStep("OCR", PASSED, of_ocr)

    def _outputs(self, document: Document) -> Iterator[ExplainStep]:
        job = self.job
        if not document.indexed:
            return
        if document.held:
            told = "Its removal is held, and waits for approval."
            yield ExplainStep("Removal", WAITS, told, reverse("held", args=[job.source_id]))
        elif document.is_copy or not document.indexable:
            yield ExplainStep(
                "Removal", WAITS, "It leaves the index when the crawl applies its removals."
            )
        if not (outputs := list(job.outputs.all())):
            told = "The job has no output, so its text is only stored."
            yield ExplainStep("Outputs", REFUSED, told, self._setting("outputs"))
        key = output_key(job.source.uuid, document.lasting_key)
        deliveries = {d.output_id: d for d in Delivery.objects.filter(output__in=outputs, key=key)}
        is_public = self.profile.audience.access_key(document.rule_id) == EVERYONE_KEY
        for output in outputs:
            name, page = f"Output “{output}”", output.get_absolute_url()
            delivery = deliveries.get(output.pk)
            if not (is_public or output.gets_restricted):
                yield _withheld_from(name, output, delivery)
            elif delivery and delivery.refusal:
                yield ExplainStep(name, REFUSED, f"“{output}” refused it: {delivery.refusal}", page)
            elif output.pk in job.emptied_outputs and not (delivery and delivery.document_id):
                yield ExplainStep(
                    name, REFUSED, f"“{output}” was reset. Resend brings it back.", page
                )
            elif delivery and delivery.awaits_vectors and not output.is_built_in:
                yield ExplainStep(name, WAITS, "It waits for its passages to be embedded.", page)
            elif delivery is None or delivery.pending or delivery.held:
                error = self.visible.of_output(output.pk, output.error)
                down = f" That output is down: {error}" if output.trouble else ""
                yield ExplainStep(name, WAITS, f"It waits to be sent to “{output}”.{down}", page)
            else:
                yield ExplainStep(
                    name, PASSED, f"It has confirmed this version, under the id {key}.", page
                )

    def _next_check(self, document: Document) -> ExplainStep:
        name, job, setting = "Next check", self.job, self._setting("continuous")
        if not document.in_scope:
            return ExplainStep(name, INFO, "None, as it is out of scope.")
        if job.state == JobState.PAUSED:
            return ExplainStep(
                name, INFO, "Once the job is resumed.", job.source.get_absolute_url()
            )
        if document.due_at or (job.continuous and (document.next_check_at or self.now) < self.now):
            wait = wait_reasons.reasons(job, [document], self.now)[0]
            return ExplainStep(name, INFO, wait.text, wait.path, wait.at, wait.then)
        if job.continuous:
            at, why = freshness.next_check(document, job, job.intervals, self.profile)
            return ExplainStep(
                name, INFO, f"{why[:1].upper()}{why[1:]}:" if at else f"None: {why}.", setting, at
            )
        at = min(filter(None, job.schedules.values_list("next_at", flat=True)), default=None)
        told = (
            "With the next crawl, which starts" if at else "With the next crawl. None is scheduled."
        )
        return ExplainStep(name, INFO, told, setting, at)


def _withheld_from(name: str, output: Output, delivery: Delivery | None) -> ExplainStep:
    told = f"Not everyone may find it, and “{output}” gets no restricted documents."
    if delivery and delivery.held and output.restricted == Restricted.UNDECIDED:
        told += " The version that it got before the upgrade stays until an administrator decides."
        return ExplainStep(name, WAITS, told, reverse("output_decision", args=[output.pk]))
    told += " Its removal from there is under way." if delivery else ""
    setting = reverse("output_edit", args=[output.pk])
    return ExplainStep(name, REFUSED, told, f"{setting}#field-restricted")
