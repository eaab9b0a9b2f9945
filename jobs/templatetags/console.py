"""Filters and tags for the screens. The settings make them built-in."""

from datetime import datetime, timedelta

from django import template
from django.template.defaultfilters import stringfilter
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator

from crawladmin.referrer import referring_page
from jobs.engine.access import audiences
from jobs.engine.core import workers
from jobs.models import ContentSource, Job
from jobs.policy.addresses.readable import readable
from jobs.policy.common.durations import exactly, roughly
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.store import db_clock
from jobs.store.trimming import Trimming

register = template.Library()
register.filter(exactly)
register.filter(stringfilter(readable))
register.filter("audience", audiences.label_of)

_MAIN_LINKS = {
    "dashboard": "Dashboard",
    "sources": "Content sources",
    "week": "Schedules",
    "hosts": "Hosts",
    "quotas": "Quota sites",
    "outputs": "Outputs",
    "log": "Crawl log",
    "search": "Search",
    "workers": "System",
}


@register.simple_tag(takes_context=True)
def main_links(context: template.RequestContext) -> list[dict[str, object]]:
    paths = {reverse(name): label for name, label in _MAIN_LINKS.items()}
    shown = context.request.path
    shown = reverse("sources") if context.get("job") else shown
    here = max((path for path in paths if shown.startswith(path)), key=len)
    here = "" if here == reverse("dashboard") != shown else here
    return [
        {"path": path, "label": label, "current": path == here} for path, label in paths.items()
    ]


@register.simple_tag(takes_context=True)
def role(context: template.RequestContext, in_any_team: bool = False) -> str:
    """On a source's page, the role for that source. The stylesheet hides controls by it."""
    if not ((user := context.get("user")) and user.is_authenticated):
        return ""
    privileges, job = context["privileges"], context.get("job")
    if job:
        return privileges.label([job.source.team_id])
    return privileges.label(privileges.teams if in_any_team else ())


@register.filter
def may_operate(privileges: Privileges, source: ContentSource) -> bool:
    return privileges.allows(TeamRole.OPERATOR, source.team_id)


@register.simple_tag(takes_context=True)
def open_addresses(
    context: template.RequestContext, job_id: int, addresses: list[str]
) -> list[str]:
    hidden = context["trimming"].hidden_among(job_id, addresses)
    return [address for address in addresses if address not in hidden]


@register.simple_tag(takes_context=True)
def came_from(context: template.RequestContext) -> str:
    return referring_page(context.request)


@register.simple_tag(takes_context=True)
def of_job(context: template.RequestContext, job: Job, text: str, most: int = 0) -> str:
    """A stored sentence about the job, trimmed for the reader, and cut to `most` characters."""
    return _shown(context["trimming"].of_job(job.pk, text), most)


@register.simple_tag(takes_context=True)
def of_output(context: template.RequestContext, output_id: int, text: str, most: int = 0) -> str:
    return _shown(context["trimming"].of_output(output_id, text), most)


def _shown(text: str, most: int) -> str:
    return Truncator(readable(text)).chars(most) if most else readable(text)


@register.filter
def sees_all_of(trimming: Trimming, job: Job) -> bool:
    return trimming.sees_all_of(job.pk)


@register.simple_tag
def lack_of_workers() -> workers.Lack | None:
    return workers.lack(db_clock.now())


@register.simple_tag
def explain_url(address: str, source_id: int) -> str:
    return reverse("explain", query={"address": address, "source": source_id})


@register.filter
def duration(seconds: float) -> str:
    return roughly(timedelta(seconds=seconds))


@register.filter
def listed(value: object) -> str:
    return ", ".join(value) if isinstance(value, list) else str(value)


@register.filter
def seconds(value: float) -> str:
    """To the millisecond."""
    return f"{round(value, 3):,.7g} s"


@register.filter
def seconds_until(start: datetime, end: datetime | None) -> float:
    return ((end or db_clock.now()) - start).total_seconds()


@register.filter
def when(moment: datetime | None) -> str:
    """Both how long ago, or how soon, and the local time."""
    return _time(moment, _relative(moment), _local(moment)) if moment else ""


@register.filter
def until(moment: datetime) -> str:
    """Like `when`, with the local time first."""
    return _time(moment, _local(moment), _relative(moment))


def _relative(moment: datetime) -> str:
    ahead = (moment - db_clock.now()).total_seconds()
    rough = " ".join(duration(abs(ahead)).split()[:2])
    return f"in {rough}" if ahead >= 1 else "just now" if ahead > -60 else f"{rough} ago"


def _local(moment: datetime) -> str:
    now, local = timezone.localtime(), timezone.localtime(moment)
    day = "" if local.date() == now.date() else f"{local.day} {local:%b} "
    year = "" if local.year == now.year else f"{local.year} "
    return f"{day}{year}{local:%H:%M}"


def _time(moment: datetime, first: str, second: str) -> str:
    return format_html(
        '<time datetime="{}" title="{}">{} <span class="muted">({})</span></time>',
        moment.isoformat(),
        f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}",
        first,
        second,
    )
