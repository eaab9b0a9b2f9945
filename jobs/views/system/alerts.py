"""Alerts, and the channels that they go to."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from jobs.engine.diagnostics import concerns
from jobs.engine.system import alerts
from jobs.forms.alert_channel import AlertChannelForm
from jobs.models import Alert, AlertChannel
from jobs.views.access import visible_to
from jobs.views.editing import EditLock, note
from jobs.views.shared import number_parameter, page_of


def alert_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Alert.objects.all(), newest_first=True)
    for alert in page.rows:
        alert.text = concerns.text_for(visible_to(request), alert.key, alert.text)
    context = {
        "channels": AlertChannel.objects.select_related("team"),
        "page": page,
        "tab": "alerts",
    }
    context["living_paths"] = alerts.living_paths(page.rows)
    return render(request, "system/alerts.html", context)


@never_cache
@sensitive_post_parameters()
def channel_edit(request: HttpRequest, channel_id: int | None = None) -> HttpResponse:
    channel = (
        AlertChannel() if channel_id is None else get_object_or_404(AlertChannel, pk=channel_id)
    )
    edition = EditLock(request, channel)
    if channel.pk and "delete" in request.POST and not edition.conflicts:
        with edition.saving():
            channel.delete()
        messages.success(request, f"“{channel}” is deleted.")
        return redirect("alerts")
    initial = {} if channel.pk else {"team": number_parameter(request, "team")}
    form = AlertChannelForm(request.POST or None, instance=channel, initial=initial)
    if not form.is_valid() or edition.conflicts:
        context = {"form": form, "edition": edition, "tab": "alerts"}
        return render(request, "system/channel.html", context)
    with edition.saving():
        form.save()
    if "test" not in request.POST:
        messages.success(request, "Saved.")
        return redirect("alerts")
    note(request, channel, "Send a test")
    if error := alerts.send_test(channel):
        messages.error(request, f"Saved, but the test could not be sent. {error}")
        return redirect("channel_edit", channel.pk)
    messages.success(request, "Saved, and the test was sent.")
    return redirect("alerts")
