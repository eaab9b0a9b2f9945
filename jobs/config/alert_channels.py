from jobs.config.values import KEPT, Given, SecretValue, Values, check
from jobs.forms.alert_channel import AlertChannelForm
from jobs.models import AlertChannel
from jobs.sealing import unsealed


def describe(channel: AlertChannel) -> Values:
    url = (unsealed(channel.sealed_secrets) or {}).get("url")
    return {"name": channel.name, "url": SecretValue(url) if url else ""}


def save(channel: AlertChannel, given: Given) -> None:
    """Raises Invalid."""
    data = {"name": channel.name} | {key: value for key, value in given.items() if value != KEPT}
    check(form := AlertChannelForm(data, instance=channel))
    form.save()
