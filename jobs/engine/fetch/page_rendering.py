"""The pipeline's step for pages with scripts: whether to render one, and what then to save."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from jobs.connectors.base import Fetched
from jobs.connectors.rendering import PageAccess, PageRenderer
from jobs.policy.addresses.identity import digest, digest_of_bytes
from jobs.policy.addresses.urls import route_of, without_route
from jobs.policy.common.decoding import UTF_8_HTML
from jobs.policy.content.results import (
    Content,
    Download,
    ErrorCause,
    Failed,
    NotModified,
    Obstacle,
    Page,
    Read,
    Redirected,
    Result,
    Validators,
)
from jobs.policy.profile import Profile
from jobs.policy.rendering.parts import Part, Parts
from jobs.policy.rendering.record import RenderCause, Rendering, RenderingMode, RenderOutcome
from jobs.policy.rendering.shells import SCANT, THIN
from jobs.policy.rendering.verdict import Rendered, adds_content, why_failed
from jobs.policy.scope.crawl_rules import Action

Extract = Callable[[Download], Awaitable[Result]]

# With more pages than this waiting for the browser, the source's hosts start no further fetch.
_MOST_WAITING = 12
_MOST_PROBLEMS = 10


class PageRendering:
    """One source's rendering in a turn. It owns what the job has learnt of its sites' parts."""

    def __init__(
        self, profile: Profile, renderer: PageRenderer, parts: Parts, extract: Extract
    ) -> None:
        self._profile, self.renderer, self._parts, self._extract = profile, renderer, parts, extract
        self._sampling = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._waiting = self._renderings = 0

    @property
    def is_behind(self) -> bool:
        return self._waiting > _MOST_WAITING

    def take_count(self) -> int:
        """How many pages have been rendered since the last call."""
        count, self._renderings = self._renderings, 0
        return count

    async def recheck(
        self,
        address: str,
        known: Validators,
        access: PageAccess,
        fetch: Callable[[Validators], Awaitable[Fetched]],
    ) -> Fetched:
        """Fetches a page that was given to the browser before.

        It is unchanged only if its shell is, and all that it loaded.
        """
        before = Rendering.from_stored(known.rendering)
        assert before
        if before.outcome == RenderOutcome.NO_BROWSER:
            return await fetch(known if self.renderer.problem else Validators())
        can_tell = before.is_repeatable and not known.is_outdated
        if not (can_tell and await self.renderer.are_unchanged(address, before.loads, access)):
            return await fetch(Validators())
        fetched = await fetch(known)
        if isinstance(fetched, NotModified) or (
            isinstance(fetched, Download) and _shell_key(fetched.content) == before.shell
        ):
            return _as_before(before, known)
        return fetched

    async def finish(
        self, shell: Content, plain: Read, known: Validators, access: PageAccess
    ) -> Result:
        """The result for a page with scripts. `plain` is what it gives without them."""
        page, scripts = plain.page, plain.page.scripts
        assert scripts
        before = Rendering.from_stored(known.rendering)
        cause = self._cause(page, before)
        if page.obstacle == Obstacle.LOGIN_PAGE or not (cause or scripts.may_add):
            return plain
        part = self._parts.of(plain.address, scripts, len(page.text) < THIN)
        attempt = _Attempt(shell, plain, known, before, part)
        if self.renderer.problem:
            failure = Failed(self.renderer.problem, final=True, cause=ErrorCause.NO_BROWSER)
            return attempt.failed(cause or RenderCause.SAMPLE, failure)
        self._waiting += 1
        try:
            # While a sample is rendered, the part's other pages wait for what it will show.
            async with self._sampling[part.key]:
                cause = cause or self._parts.choose(part)
                if cause == RenderCause.SAMPLE:
                    return await self._render(attempt, cause, access)
            if cause:
                return await self._render(attempt, cause, access)
        finally:
            self._waiting -= 1
        return replace(plain, validators=replace(plain.validators, skipped_part=part.key))

    def _cause(self, page: Page, before: Rendering | None) -> RenderCause | None:
        """A cause that holds whatever the page's part has shown."""
        if self._profile.rendering == RenderingMode.ALWAYS:
            return RenderCause.ALWAYS
        if page.obstacle == Obstacle.NEEDS_JAVASCRIPT:
            return RenderCause.SHELL
        if before and before.outcome == RenderOutcome.ADDED:
            return RenderCause.BEFORE
        return RenderCause.SAMPLE if before and before.outcome == RenderOutcome.FAILED else None

    async def _render(self, attempt: "_Attempt", cause: RenderCause, access: PageAccess) -> Result:
        shell, plain = attempt.shell, attempt.plain
        assert plain.page.scripts
        rendered = await self.renderer.render(shell, plain.page.scripts.encoding, access)
        if isinstance(rendered, Failed) and rendered.cause == ErrorCause.NO_BROWSER:
            return attempt.failed(cause, rendered)
        self._renderings += 1
        if isinstance(rendered, Failed):
            return self._failed(attempt, cause, rendered)
        content = replace(shell, body=rendered.markup, content_type=UTF_8_HTML)
        read = await self._extract(Download(content, Validators()))
        if isinstance(read, Redirected):  # a script has added a refresh
            rendered, read = replace(rendered, redirect=read.target), plain
        if not isinstance(read, Read):
            failure = read if isinstance(read, Failed) else Failed("Its scripts left no web page.")
            return self._failed(attempt, cause, failure)
        if rendered.redirect and not attempt.may_redirect:
            links = list(dict.fromkeys([*read.page.links, rendered.redirect]))
            read = replace(read, page=replace(read.page, links=links))
            rendered = replace(rendered, redirect="")
        is_full = attempt.known.is_outdated
        if why := why_failed(plain.address, rendered, read.page.text, attempt.before, is_full):
            return self._failed(attempt, cause, Failed(why))
        rendered.accept()
        has_added = bool(rendered.redirect) or self._adds(plain, read.page, rendered, cause)
        self._parts.learn(attempt.part, has_added)
        return attempt.succeeded(cause, rendered, read.page if has_added else None)

    def _failed(self, attempt: "_Attempt", cause: RenderCause, failure: Failed) -> Result:
        result = attempt.failed(cause, failure)
        if cause == RenderCause.SAMPLE:  # or a broken script would have every page rendered
            self._parts.learn(attempt.part, has_added=False)
        return result

    def _adds(self, plain: Read, page: Page, rendered: Rendered, cause: RenderCause) -> bool:
        if cause == RenderCause.SHELL or (cause == RenderCause.ALWAYS and page.text):
            return True
        scope = self._profile.scope
        known = {scope.identity.of(link) for link in (plain.address, *plain.page.links)}
        new_links = [
            link
            for link in page.links
            if scope.identity.of(link) not in known and scope.judge(link).action != Action.EXCLUDE
        ]
        if page.noindex and not plain.page.noindex:
            return True
        return adds_content(plain.page.text, page.text, new_links, rendered.has_own_data)


class _Attempt:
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

    @property
    def may_redirect(self) -> bool:
        """A page with content of its own stays a document, wherever its script sends the reader."""
        return len(self.plain.page.text) < THIN

    def failed(self, cause: RenderCause, failure: Failed) -> Result:
        page, before = self.plain.page, self.before
        had_more = before is not None and before.outcome == RenderOutcome.ADDED
        is_scant = len(page.text) < SCANT and (had_more or self.part.needs_rendering)
        lacks_browser = failure.cause == ErrorCause.NO_BROWSER
        is_lost_route = had_more and route_of(self.plain.address)
        if failure.refused or page.obstacle or is_scant or is_lost_route:
            needs = "It needs JavaScript. " if lacks_browser else ""
            return replace(failure, reason=needs + failure.reason, links=tuple(page.links))
        if before and had_more and before.shell == _shell_key(self.shell):
            return _as_before(before, self.known)  # it keeps what its scripts once added
        is_absent = lacks_browser and failure.final
        outcome = RenderOutcome.NO_BROWSER if is_absent else RenderOutcome.FAILED
        record = Rendering(cause, outcome, problems=(failure.reason,))
        return replace(self.plain, validators=self._validators(record))

    def succeeded(self, cause: RenderCause, rendered: Rendered, page: Page | None) -> Result:
        """`page` is the rendered one, if it has added content."""
        plain, text = self.plain, (page or self.plain.page).text
        # Data that adds nothing today may do so tomorrow.
        is_watched = page is not None or rendered.has_own_data
        problems = [fault.reason for fault in rendered.faults]
        problems += [f"A script failed: {error}" for error in rendered.errors]
        record = Rendering(
            cause,
            RenderOutcome.ADDED if page else RenderOutcome.ADDED_NOTHING,
            _shell_key(self.shell),
            digest(text),
            len(text),
            rendered.loads if is_watched else (),
            rendered.is_repeatable or not is_watched,
            rendered.redirect
            or (without_route(plain.address) if not page and route_of(plain.address) else ""),
            tuple(problems[:_MOST_PROBLEMS]),
        )
        validators = self._validators(record)
        if record.redirect:
            return Redirected(record.redirect, page is None, validators)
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


def _as_before(before: Rendering, known: Validators) -> NotModified | Redirected:
    if before.redirect:
        return Redirected(before.redirect, before.outcome != RenderOutcome.ADDED, known)
    return NotModified()


def _shell_key(shell: Content) -> int:
    """The headers that extraction reads count too."""
    headers = [shell.header(name) for name in ("content-type", "x-robots-tag", "link")]
    return digest_of_bytes(repr(headers).encode(errors="replace") + shell.body)
