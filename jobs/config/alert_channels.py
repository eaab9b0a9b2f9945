from jobs.config.values import KEPT, Given, SecretValue, Values, check, invalid
from jobs.forms.alert_channel import AlertChannelForm
from jobs.models import AlertChannel, Team
from jobs.sealing import unsealed


def describe(channel: AlertChannel) -> Values:
    url = (unsealed(channel.sealed_secrets) or {}).get("url")
    team = {"team": channel.team.name} if channel.team else {}
    return {"name": channel.name, "url": SecretValue(url) if url else "", **team}


def save(channel: AlertChannel, given: Given) -> None:
    """Raises Invalid."""
    data = {"name": channel.name} | {key: value for key, value in given.items() if value != KEPT}
    data["team"] = channel.team_id if "team" not in given else _team_id(given["team"])
    check(form := AlertChannelForm(data, instance=channel))
    form.save()


def _team_id(name: str | None) -> int | None:
    team = Team.objects.filter(name=name).first() if name else None
    if name and team is None:
        raise invalid("team", f"There is no team “{name}”.")
    return team.pk if team else None
