"""Alerts: each channel gets one message when a concern begins, and one when it ends.

A message is stored as a `Notice` until it has been sent.
"""

import contextlib
import logging
from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Max, Q
from django.urls import Resolver404, get_script_prefix, resolve

from jobs.engine.core import log_events
from jobs.engine.diagnostics import concerns
from jobs.engine.manage import outputs, sources
from jobs.http import apprise_messages
from jobs.models import Alert, AlertChannel, Audit, Notice
from jobs.models.login import OTHER_KEY
from jobs.policy.access.identities import Reader
from jobs.policy.common.backoff import next_attempt
from jobs.policy.common.durations import roughly
from jobs.sealing import unsealed
from jobs.store import db_clock
from jobs.store.trimming import Trimming

# Other processes leave a channel alone this long, which is longer than one message can take.
_CLAIM = timedelta(minutes=2)


def review(now: datetime, has_server: bool = True, is_last_look: bool = False) -> None:
    """Starts an alert for each concern that has outlasted its grace, and ends those that are over.

    Without `has_server`, as in a command or just after start-up, alerts about workers and lateness
    are left alone. With `is_last_look`, no review follows soon, so no alert waits for its grace.
    """
    open_alerts = {alert.key: alert for alert in Alert.objects.filter(ended_at=None)}
    for concern in concerns.concerns(now, has_server):
        is_new, since = open_alerts.pop(concern.key, None) is None, concern.since
        if is_new and since and (is_last_look or since + concern.grace <= now):
            with contextlib.suppress(IntegrityError), transaction.atomic():
                _queue(_begin(concern, since), is_end=False)
    for alert in open_alerts.values():
        if has_server or not alert.key.startswith(concerns.NEED_A_SERVER):
            with transaction.atomic():
                if Alert.objects.filter(pk=alert.pk, ended_at=None).update(ended_at=now):
                    _queue(alert, is_end=True)


def _begin(concern: concerns.Concern, since: datetime) -> Alert:
    """Creates an alert, dated from when the trouble began or an earlier alert about it ended."""
    covered = Alert.objects.filter(key=concern.key).aggregate(until=Max("ended_at"))["until"]
    hears_of_it = Q(team=None) | Q(team__sources__job=concern.job_id)
    channels = AlertChannel.objects.filter(hears_of_it).distinct()
    return Alert.objects.create(
        key=concern.key,
        title=concern.title,
        text=concern.text,
        path=concern.path,
        started_at=max(since, covered or since),
        channel_ids=list(channels.values_list("pk", flat=True)),
    )


def _arguments_in(path: str) -> dict[str, int] | None:
    """The ids that a page's path names, or None if no page has the path."""
    try:
        return resolve("/" + path.removeprefix(get_script_prefix())).kwargs
    except Resolver404:
        return None


def living_paths(alerts: Collection[Alert]) -> set[str]:
    """The alerts' paths that still lead to a page. A source or output may have been deleted."""
    paths = {alert.path for alert in alerts}
    arguments = {path: found for path in paths if (found := _arguments_in(path)) is not None}
    subjects = {
        "source_id": sources.living().values_list("pk", flat=True),
        "output_id": outputs.living().values_list("pk", flat=True),
        "audit_id": Audit.objects.filter(output__deleting=False).values_list("pk", flat=True),
    }
    living = set(arguments)
    for name, ids in subjects.items():
        named = {path: found[name] for path, found in arguments.items() if name in found}
        present = set(ids.filter(id__among=named.values()))
        living -= {path for path, pk in named.items() if pk not in present}
    return living


def _queue(alert: Alert, is_end: bool) -> None:
    channels = AlertChannel.objects.filter(id__among=alert.channel_ids)
    Notice.objects.bulk_create(Notice(channel=c, alert=alert, is_end=is_end) for c in channels)
    if is_end:
        log_events.tell("alert_ended", f"Over: {alert}", alert=alert.key)
    else:
        log_events.tell("alert_started", f"{alert}. {alert.text}", logging.WARNING, alert=alert.key)


def send_notices() -> None:
    """Sends each channel its waiting messages in order. A failing channel is tried again later."""
    for channel in AlertChannel.objects.filter(pk__in=Notice.objects.values("channel")):
        while _send_next(channel, db_clock.now()):
            pass


def _send_next(channel: AlertChannel, now: datetime) -> bool:
    row = AlertChannel.objects.filter(pk=channel.pk)
    if not row.filter(Q(retry_at=None) | Q(retry_at__lte=now)).update(retry_at=now + _CLAIM):
        return False
    if (notice := channel.notices.select_related("alert").order_by("id").first()) is None:
        row.update(retry_at=None)
        return False
    if error := _send(channel, *_words(notice), notice.is_end):
        failures = channel.failures + 1
        row.update(error=error, failures=failures, retry_at=next_attempt(failures, None, now))
        return False
    with transaction.atomic():
        notice.delete()
        row.update(error="", failures=0, retry_at=None, sent_at=now)
    return True


def _words(notice: Notice) -> tuple[str, str]:
    alert = notice.alert
    has_link = settings.PUBLIC_ORIGIN and living_paths([alert])
    link = f"\n{settings.PUBLIC_ORIGIN}{alert.path}" if has_link else ""
    if notice.is_end and alert.ended_at:
        return f"Over: {alert}", f"It lasted {roughly(alert.ended_at - alert.started_at)}.{link}"
    # Whoever reads a channel has no role, and no identity.
    text = concerns.text_for(Trimming(Reader()), alert.key, alert.text)
    return alert.title, f"{text}\nSince {alert.started_at:%Y-%m-%d %H:%M} UTC.{link}"


def send_test(channel: AlertChannel) -> str:
    """Sends a test message. Returns why it could not be sent, or ""."""
    return _send(
        channel, "A test from crawladmin", f"Alerts will reach “{channel}” like this.", True
    )


def _send(channel: AlertChannel, title: str, text: str, is_good: bool) -> str:
    secrets = unsealed(channel.sealed_secrets)
    return apprise_messages.send(secrets["url"], title, text, is_good) if secrets else OTHER_KEY
