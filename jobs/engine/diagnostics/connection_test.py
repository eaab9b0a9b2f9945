"""“Test connection”, which shows whether a source's login works, and “Read robots.txt again”."""

from dataclasses import dataclass, replace
from datetime import datetime
from html import escape
from typing import NamedTuple

from jobs.connectors.trace import Trace
from jobs.engine.core import rulebook
from jobs.engine.core.profiles import profile_of
from jobs.engine.diagnostics.interactive_fetch import Visit, visiting
from jobs.engine.fetch.pipeline import Pipeline
from jobs.engine.manage import hosts
from jobs.http.auth import login_forms, page_text
from jobs.models import Host, Job
from jobs.policy.access.rules import AccessRule
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.decoding import decode
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.results import Absent, Content, Failed, Missing, Read, Redirected
from jobs.policy.judging.rendered_pages import is_rendered
from jobs.policy.judging.script_effects import FaultKind
from jobs.policy.logins.credentials import Method
from jobs.policy.logins.login_pages import looks_like_login
from jobs.policy.profile import Profile
from jobs.policy.scope.file_types import TEXT_TYPES

_MOST_REDIRECTS = 5
_REFUSALS = (400, 401, 403, 404, 495, 496)  # nginx has the last two for client certificates


def read_robots_again(host: Host, now: datetime) -> Failed | None:
    """Fetches the host's robots.txt now. Raises NotNow.

    If the fetch fails, robots.txt is read again before the host's next document.
    """
    with rulebook.changing(now):
        Host.objects.filter(pk=host.pk).update(robots_read_at=None)
    (status,) = hosts.statuses([host], now)
    if not (jobs := [job for job in status.jobs if job.source.traits.has_robots_txt]):
        raise NotNow("No job crawls this host.")
    profile = profile_of(jobs[0])
    with visiting(f"{host.origin}/", profile) as visit:
        return visit.read_robots(visit.pipeline(profile, Trace()))


@dataclass
class ConnectionTest(Trace):
    """`is_undecided`: the address could be read, but nothing shows that the login worked."""

    works: bool = False
    is_undecided: bool = False
    verdict: str = ""


def try_connection(job: Job, address: str) -> ConnectionTest:
    """Logs in afresh and reads one address as a crawl would. No document is saved."""
    test, profile = ConnectionTest(), profile_of(job)
    try:
        with visiting(address, profile) as visit:
            _Tester(test, visit, profile, address).run()
    except NotNow as error:
        test.verdict = str(error)
    return test


def try_start_address(job: Job, address: str) -> ConnectionTest:
    """For a kind whose credentials are among its settings. No document is saved."""
    test, profile = ConnectionTest(), profile_of(job)
    try:
        with visiting(address, profile) as visit:
            result = visit.read(visit.pipeline(profile, test), address).result
    except NotNow as error:
        test.verdict = str(error)
        return test
    match result:
        case Read(rule=AccessRule(problem=problem)) if problem:
            test.is_undecided = True
            test.verdict = f"{address} can be read, but its permissions cannot. {problem}"
        case Failed(reason) | Absent(reason=reason) | Missing(reason):
            test.verdict = f"The test of {address} failed. {reason}"
        case _:
            test.works, test.verdict = True, f"It works: {address} can be read."
    return test


class _Unread(NamedTuple):
    """A failed read. `is_turned_away`: the site is working, but refused the visitor."""

    reason: str
    is_turned_away: bool


class _Shown(NamedTuple):
    """A page that was read. `refused`: the site's addresses that denied its scripts access."""

    content: Content
    words: set[str]
    is_rendered: bool
    refused: set[str]


class _Tester:
    """Reads the address with the login and without, and compares the two."""

    def __init__(self, test: ConnectionTest, visit: Visit, profile: Profile, address: str) -> None:
        self._test, self._visit, self._profile, self._address = test, visit, profile, address
        self._credentials = profile.access.credentials
        self._logged_in = visit.pipeline(profile, test)

    def run(self) -> None:
        test, given = self._test, self._credentials
        if isinstance(page := self._read(self._logged_in), _Unread):
            test.verdict = page.reason
            return
        read, no_proof = f"{page.content.address} gave {len(page.content.body):,} bytes", ""
        read += ", and was read in the browser." if page.is_rendered else "."
        if given and not (given.method == Method.FORM and given.success_text):
            try:
                no_proof = self._why_no_proof(page)
            except NotNow as error:
                no_proof = f"It could not be compared with a visit without the login. {error}"
        if no_proof:
            test.is_undecided = True
            test.verdict = f"Nothing shows whether the login is right. {read} {no_proof}"
        else:
            test.works, test.verdict = True, f"It works: {read}"

    def _why_no_proof(self, page: _Shown) -> str:
        """Why reading the page does not prove that the login works, or "". Raises NotNow."""
        given = self._credentials
        if not given.are_for(page.content.address):
            return f"The credentials are not sent to {origin_of(page.content.address)}."
        public = self._read_without_login()
        # An application's shell is often public, and only its data needs the login.
        if page.is_rendered and self._refused() - page.refused:
            return ""
        if isinstance(public, _Unread):
            # A server that wants a client certificate may hang up without an answer.
            lacks_certificate = given.certificate != given.less_the_login().certificate
            if public.is_turned_away or (lacks_certificate and self._test.status is None):
                return ""
            raise NotNow(public.reason)
        if page.content.file_type != public.content.file_type:
            return ""
        if more := page.words - public.words:
            again, other = self._read(self._logged_in), self._read_without_login()
            if isinstance(again, _Unread) or isinstance(other, _Unread):
                raise NotNow("It could not be read a second time.")
            # Tokens and dates differ between any two visits. So extra words count only if both
            # logged-in visits showed them, and if they outnumber the words that differ between the
            # two anonymous visits.
            if len(more & again.words - other.words) > len(other.words - public.words):
                # A login form reports a wrong password at once. With other logins, the extra words
                # may be a failure notice on every page, so some public words must have gone too.
                replaced = public.words & other.words - page.words - again.words
                if replaced or given.method == Method.FORM:
                    return ""
                return "It only adds some words, as a notice of a failed login would."
        return "It shows as much without the login, so test an address that needs it."

    def _read_without_login(self) -> _Shown | _Unread:
        access = replace(self._profile.access, credentials=self._credentials.less_the_login())
        first = len(self._test.steps)
        try:
            return self._read(
                self._visit.pipeline(replace(self._profile, access=access), self._test)
            )
        finally:
            steps = self._test.steps
            steps[first:] = [step._replace(purpose="without the login") for step in steps[first:]]

    def _read(self, pipeline: Pipeline) -> _Shown | _Unread:
        address = self._address
        for _ in range(_MOST_REDIRECTS):
            result, content = self._visit.read(pipeline, address)
            self._test.steps += self._test.browser.requests
            match result:
                case Redirected(target) if self._profile.names(target):
                    address = target
                case Redirected(target):
                    is_login = looks_like_login(target)
                    what = "what looks like a login page" if is_login else "another server"
                    told = f"It redirects to {what}, which gets no credentials: {target}"
                    return _Unread(told, True)
                case Read(page=page) if page.obstacle:
                    return _Unread(page.answer()[1], True)
                case Read(page=page) as read if content:
                    rendered = (
                        page_text.plain_words(escape(page.text)) if is_rendered(read) else set()
                    )
                    words = _words(content) | rendered
                    return _Shown(content, words, is_rendered(read), self._refused())
                case Failed(reason, refused=True):
                    return _Unread(reason, True)
                case Failed(reason) | Absent(reason=reason):
                    return _Unread(reason, self._test.status in _REFUSALS)
        return _Unread(f"It redirects more than {_MOST_REDIRECTS} times.", True)

    def _refused(self) -> set[str]:
        """The site's addresses that denied access to the scripts of the page that was read last."""
        faults = (fault for fault in self._test.browser.faults if fault.kind == FaultKind.REFUSED)
        return {fault.load.address.partition("?")[0] for fault in faults if fault.load.is_own}


def _words(page: Content) -> set[str]:
    if page.file_type not in TEXT_TYPES:
        return set()
    markup = decode(page.body[: login_forms.MOST_BYTES], page.content_type).text
    return page_text.plain_words(markup)
