"""What is saved for a page that was given to the browser, for each way in which that ends."""

from dataclasses import replace

from jobs.policy.addresses.identity import digest, digest_of_bytes
from jobs.policy.addresses.urls import route_of, without_route
from jobs.policy.content.results import (
    Content,
    ErrorCause,
    Failed,
    NotModified,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.judging.script_effects import Rendered
from jobs.policy.rendering.parts import Part
from jobs.policy.rendering.record import RenderCause, Rendering, RenderOutcome
from jobs.policy.rendering.shells import SCANT, THIN, Scripts

_MOST_PROBLEMS = 10


class Attempt:
    """One page on its way through the browser, and the result for each way in which that ends."""

    def __init__(
        self, shell: Content, plain: Read, known: Validators, before: Rendering | None, part: Part
    ) -> None:
        self.shell, self.plain, self.known, self.before, self.part = (
            shell,
            plain,
            known,
            before,
            part,
        )

    def may_redirect(self, rendered: Page) -> bool:
        """A page with content of its own stays a document, wherever its script sends the reader."""
        return max(len(self.plain.page.text), len(rendered.text)) < THIN

    @property
    def is_like_before(self) -> bool:
        """Whether the page as served has the text, links and scripts of its last rendering."""
        now = (_plain_key(self.plain.page), self._scripts.sources)
        return self.before is not None and (self.before.plain, self.before.sources) == now

    @property
    def _scripts(self) -> Scripts:
        assert self.plain.page.scripts
        return self.plain.page.scripts

    def not_repeated(self) -> Read:
        """For a page whose scripts added nothing, and would do the same again."""
        assert self.before
        record = replace(self.before, shell=shell_key(self.shell))
        return replace(self.plain, validators=self._validators(record))

    def failed(self, cause: RenderCause, failure: Failed) -> Result:
        page, before = self.plain.page, self.before
        had_more = before is not None and before.outcome == RenderOutcome.ADDED
        lacks_browser = failure.cause == ErrorCause.NO_BROWSER
        has_a_gap = self._scripts.has_a_gap and not lacks_browser
        is_scant = len(page.text) < SCANT and (had_more or has_a_gap or self.part.needs_rendering)
        is_lost_route = had_more and route_of(self.plain.address)
        if failure.refused or page.obstacle or is_scant or is_lost_route:
            return self._as_failure(failure)
        if before and had_more:
            if before.plain == _plain_key(page):
                return as_before(before, self.known)  # it keeps what its scripts once added
            is_a_frame = self._scripts.has_a_gap or len(page.text) < THIN
            if is_a_frame and len(page.text) < before.text_length / 2:
                return self._as_failure(failure)
        is_absent = lacks_browser and failure.final
        outcome = RenderOutcome.NO_BROWSER if is_absent else RenderOutcome.FAILED
        keeps_links = had_more or bool(before and before.keeps_links)
        record = Rendering(cause, outcome, problems=(failure.reason,), keeps_links=keeps_links)
        page = replace(page, has_all_links=not keeps_links)
        return replace(self.plain, page=page, validators=self._validators(record))

    def _as_failure(self, failure: Failed) -> Failed:
        needs = "It needs JavaScript. " if failure.cause == ErrorCause.NO_BROWSER else ""
        cause = failure.cause if failure.refused else failure.cause or ErrorCause.RENDERING
        links = tuple(self.plain.page.links)
        return replace(failure, reason=needs + failure.reason, cause=cause, links=links)

    def succeeded(self, cause: RenderCause, rendered: Rendered, page: Page | None) -> Result:
        """`page` is the rendered one, if it has added content."""
        plain, text = self.plain, (page or self.plain.page).text
        # The site's scripts and data that add nothing today may do so tomorrow.
        loads = tuple(load for load in rendered.loads if page or load.is_own)
        problems = [*(fault.reason for fault in rendered.faults), *rendered.error_reasons]
        record = Rendering(
            cause,
            RenderOutcome.ADDED if page else RenderOutcome.ADDED_NOTHING,
            shell_key(self.shell),
            _plain_key(plain.page),
            digest(text),
            len(text),
            loads,
            rendered.is_repeatable or not (page or rendered.has_own_data),
            rendered.redirect
            or (without_route(plain.address) if not page and route_of(plain.address) else ""),
            tuple(problems[:_MOST_PROBLEMS]),
            errors=len(rendered.errors),
            sources=self._scripts.sources,
        )
        validators = self._validators(record)
        if record.redirect:
            return Redirected(record.redirect, False, validators)
        if page is None:
            return replace(plain, validators=validators)
        page = replace(
            page,
            is_closed=plain.page.is_closed,
            is_damaged=plain.page.is_damaged,
            noindex=page.noindex or plain.page.noindex,
        )
        if (
            rendered.address.partition("?")[0] != plain.address.partition("?")[0]
            and not page.canonical
        ):
            # A router has moved on without a request. The server may not know that address, so this
            # page stays, as its copy if it does.
            page.canonical = rendered.address
            page.links = list(dict.fromkeys([*page.links, rendered.address]))
        return replace(plain, page=page, validators=validators)

    def _validators(self, record: Rendering) -> Validators:
        """How long the shell stays fresh says nothing of what it loads."""
        given = self.plain.validators
        fresh_until = None if record.loads else given.fresh_until
        return replace(given, fresh_until=fresh_until, rendering=record.stored())


def is_rendered(read: Read) -> bool:
    """Whether the result's page is the one that the browser made."""
    record = Rendering.from_stored(read.validators.rendering)
    return record is not None and record.outcome == RenderOutcome.ADDED


def as_before(before: Rendering, known: Validators) -> NotModified | Redirected:
    if before.redirect:
        return Redirected(before.redirect, False, known)
    return NotModified()


def _plain_key(page: Page) -> int:
    facts = page.fingerprint, page.links, page.link_texts, page.noindex, page.canonical
    return digest(repr(facts))


def shell_key(shell: Content) -> int:
    """The headers that extraction reads count too."""
    headers = [shell.header(name) for name in ("content-type", "x-robots-tag", "link")]
    return digest_of_bytes(repr(headers).encode(errors="replace") + shell.body)
