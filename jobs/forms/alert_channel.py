"""An alert channel. Its address is never shown: the field is empty, and empty keeps it."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.http import apprise_messages
from jobs.models import AlertChannel
from jobs.outputs.fields import Secret
from jobs.policy.common.text import one_line
from jobs.sealing import sealed


class AlertChannelForm(forms.ModelForm):  # type: ignore[type-arg]
    url = Secret("Address", "It is stored encrypted, and never shown again.", strip=True)

    class Meta:
        model = AlertChannel
        fields = ["name", "team"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["team"].empty_label = "None: it gets all alerts"  # type: ignore[attr-defined]
        self.fields["url"].required = self.instance.pk is None
        if self.instance.pk:
            self.fields["url"].widget.attrs["placeholder"] = "Stored. Type to replace."

    def clean_name(self) -> str:
        return one_line(self.cleaned_data["name"])

    def clean_url(self) -> None:
        if url := self.cleaned_data["url"]:
            try:
                self.instance.service = apprise_messages.service_of(url)
            except ValueError as error:
                raise ValidationError(str(error)) from None
            self.instance.sealed_secrets = sealed({"url": url})
            self.instance.retry_at = None
