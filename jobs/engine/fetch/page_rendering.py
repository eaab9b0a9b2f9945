"""The pipeline's step for pages with scripts: whether to render one, and what then to save."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from jobs.connectors.base import Fetched
from jobs.connectors.rendering import PageAccess, PageRenderer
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
from jobs.policy.judging.rendered_pages import Attempt, as_before, shell_key
from jobs.policy.judging.script_effects import Rendered, adds_content, why_failed
from jobs.policy.logins.credentials import Method
from jobs.policy.profile import Profile
from jobs.policy.rendering.parts import Parts
from jobs.policy.rendering.record import RenderCause, Rendering, RenderingMode, RenderOutcome
from jobs.policy.rendering.shells import THIN, Scripts
from jobs.policy.scope.crawl_rules import Action

Extract = Callable[[Download], Awaitable[Result]]

# With more pages than this waiting for the browser, the source's hosts start no further fetch.
_MOST_WAITING = 12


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
        if not await self._loads_the_same(address, before, known, access):
            return await fetch(Validators())
        fetched = await fetch(known)
        if isinstance(fetched, NotModified) or (
            isinstance(fetched, Download) and shell_key(fetched.content) == before.shell
        ):
            return as_before(before, known)
        return fetched

    async def _loads_the_same(
        self, address: str, before: Rendering, known: Validators, access: PageAccess
    ) -> bool:
        can_tell = before.is_repeatable and not known.is_outdated
        return can_tell and await self.renderer.are_unchanged(address, before.loads, access)

    async def finish(
        self, shell: Content, plain: Read, known: Validators, access: PageAccess
    ) -> Result:
        """The result for a page with scripts. `plain` is what it gives without them."""
        page, scripts = plain.page, plain.page.scripts
        assert scripts
        before = Rendering.from_stored(known.rendering)
        cause = standing_cause(self._profile.rendering, page, before)
        if page.obstacle == Obstacle.LOGIN_PAGE:
            if self.renderer.problem or not may_hide_its_form(self._profile, scripts):
                return plain
            cause = RenderCause.SHELL
        if not (cause or scripts.may_add):
            return plain
        part = self._parts.of(plain.address, scripts, len(page.text) < THIN)
        attempt = Attempt(shell, plain, known, before, part)
        if self.renderer.problem:
            failure = Failed(self.renderer.problem, final=True, cause=ErrorCause.NO_BROWSER)
            return attempt.failed(cause or RenderCause.SAMPLE, failure)
        if before and before.outcome == RenderOutcome.ADDED_NOTHING and not cause:
            # It stays in the sample, so that its part learns when scripts begin to add content.
            cause = RenderCause.PART if part.needs_rendering else RenderCause.SAMPLE
            may_skip = cause == RenderCause.SAMPLE and attempt.is_like_before
            if may_skip and await self._loads_the_same(plain.address, before, known, access):
                return attempt.not_repeated()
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

    async def _render(self, attempt: Attempt, cause: RenderCause, access: PageAccess) -> Result:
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
        if rendered.redirect and not attempt.may_redirect(read.page):
            links = list(dict.fromkeys([*read.page.links, rendered.redirect]))
            read = replace(read, page=replace(read.page, links=links))
            rendered = replace(rendered, redirect="")
        is_full = attempt.known.is_outdated
        if why := why_failed(plain, rendered, read.page.text, attempt.before, is_full):
            return self._failed(attempt, cause, Failed(why, final=not rendered.may_pass))
        rendered.accept()
        has_added = bool(rendered.redirect) or self._adds(plain, read.page, rendered, cause)
        if cause != RenderCause.ALWAYS:
            self._parts.learn(attempt.part, has_added)
        return attempt.succeeded(cause, rendered, read.page if has_added else None)

    def _failed(self, attempt: Attempt, cause: RenderCause, failure: Failed) -> Result:
        """A sample that does without its scripts counts, or a broken one would have all rendered.

        One that has failed does not, or its next try would be skipped and index its placeholder.
        """
        result = attempt.failed(cause, failure)
        if cause == RenderCause.SAMPLE and not isinstance(result, Failed):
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
        return adds_content(plain.page.text, page.text, new_links, rendered.data)


def may_hide_its_form(profile: Profile, scripts: Scripts) -> bool:
    """Whether what looks like a login page may be an application that holds a form in reserve."""
    has_form_login = profile.access.credentials.method == Method.FORM
    return scripts.may_add and (has_form_login or scripts.has_a_gap)


def standing_cause(mode: RenderingMode, page: Page, before: Rendering | None) -> RenderCause | None:
    """A cause that holds whatever the page's part has shown."""
    if mode == RenderingMode.ALWAYS:
        return RenderCause.ALWAYS
    if page.obstacle == Obstacle.NEEDS_JAVASCRIPT:
        return RenderCause.SHELL
    if before and before.outcome == RenderOutcome.ADDED:
        return RenderCause.BEFORE
    return RenderCause.SAMPLE if before and before.outcome == RenderOutcome.FAILED else None
