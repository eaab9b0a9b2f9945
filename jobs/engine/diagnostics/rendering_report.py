"""What “Fetch now” and the trial show of a page's rendering.

They render every page whose scripts could add content. A crawl may not, so the report asks what
the job has learnt of the page's part.
"""

from base64 import b64encode
from dataclasses import dataclass, field

from jobs.connectors.trace import BrowserTrace, Exchange
from jobs.engine.diagnostics import rendering_sentences as sentences
from jobs.engine.fetch.page_rendering import may_hide_its_form, standing_cause
from jobs.models import Document
from jobs.policy.content.results import Failed, Obstacle, Page, Read, Redirected, Result
from jobs.policy.profile import Profile
from jobs.policy.rendering.parts import Parts
from jobs.policy.rendering.record import Rendering, RenderOutcome
from jobs.policy.rendering.shells import THIN
from jobs.store import site_parts


@dataclass
class RenderingReport:
    """`in_a_crawl`: whether a crawl would render the page, and why. `outcome`: what came of it now.

    `plain` and `rendered` are None unless the browser has opened the page.
    """

    in_a_crawl: str
    outcome: str = ""
    plain: Page | None = None
    rendered: Page | None = None
    screenshot: bytes = b""
    requests: list[Exchange] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def screenshot_address(self) -> str:
        return f"data:image/jpeg;base64,{b64encode(self.screenshot).decode()}"


def report_of(
    trace: BrowserTrace,
    result: Result | None,
    address: str,
    profile: Profile,
    stored: Document | None,
    job_id: int | None,
) -> RenderingReport | None:
    """None unless it is a page with scripts. `result` is None if the visit was cut short."""
    if (plain := trace.plain) is None:
        if isinstance(result, Read) and result.page.scripts:
            return RenderingReport(f"A crawl would not render it, since {sentences.SWITCHED_OFF}.")
        return None
    before = Rendering.from_stored(stored.rendering if stored else None)
    report = RenderingReport(_in_a_crawl(plain, address, profile, before, job_id))
    report.problems = [fault.reason for fault in trace.faults]
    report.problems += [f"A script failed: {error}" for error in trace.errors]
    validators = result.validators if isinstance(result, Read | Redirected) else None
    if record := Rendering.from_stored(validators.rendering if validators else None):
        report.outcome = sentences.of_outcome(record)
        report.problems = list(dict.fromkeys([*record.problems, *report.problems]))
        if record.outcome == RenderOutcome.NO_BROWSER:
            report.outcome = f"The console has no browser to try that with. {report.outcome}"
        is_lost = record.outcome in (RenderOutcome.FAILED, RenderOutcome.NO_BROWSER)
        if is_lost and before and before.outcome == RenderOutcome.ADDED:
            report.outcome += " If that is unchanged, a crawl keeps what its scripts added before."
    elif isinstance(result, Failed):
        report.outcome = (
            "The rendering failed." if trace.is_opened else "The console could not render it."
        )
    if trace.is_opened:
        report.plain, report.rendered = plain, trace.rendered
        report.screenshot, report.requests = trace.screenshot, trace.requests
    return report


def _in_a_crawl(
    page: Page, address: str, profile: Profile, before: Rendering | None, job_id: int | None
) -> str:
    assert page.scripts
    if page.obstacle == Obstacle.LOGIN_PAGE:
        if may_hide_its_form(profile, page.scripts):
            return (
                "A crawl would render it, since its scripts may put content in place of its form."
            )
        return "A crawl would not render it, since it is a login page."
    if not (cause := standing_cause(profile.rendering, page, before)):
        if not page.scripts.may_add:
            return f"A crawl would not render it, since {sentences.NO_SCRIPTS}."
        parts = site_parts.read(job_id) if job_id else Parts()
        part = parts.of(address, page.scripts, len(page.text) < THIN)
        if not (cause := parts.choose(part)):
            why = sentences.of_needless_part(part.renderings, part.needless)
            return f"A crawl would not render it, except as a sample, since {why}."
    return f"A crawl would render it, since {sentences.CAUSES[cause]}."
