"""A new source made from an old one. The form shows what it can, and the rest is carried over."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from jobs.config import connector_settings
from jobs.config.source_validation import unsaved_copy
from jobs.config.values import fields_of
from jobs.engine.lifecycle import schedules
from jobs.engine.manage import sources as live_sources
from jobs.forms.crawl_rules import RULE_KEYS, RuleFormSet
from jobs.forms.properties import set_properties
from jobs.forms.source_fields import JOB_KEYS
from jobs.models import ContentSource, Login
from jobs.policy.access.audience import Audience
from jobs.policy.addresses.urls import origin_of
from jobs.policy.common.roles import Role
from jobs.views.access import role_of, visible_to
from jobs.views.shared import job_or_404
from jobs.views.source_settings.source_editor import SourceEditor

_HAS_HIDDEN_RULES = (
    "Some of its crawl rules name restricted documents, and a copy without them would index those. "
    "Ask an administrator to duplicate it."
)
_OTHER_SERVER = "The login was not copied, since it was stored for another server."


class OriginalSource:
    def __init__(self, request: HttpRequest, source_id: int) -> None:
        self._request, self.job = request, job_or_404(source_id)
        self.source = source = self.job.source
        if visible_to(request).rows(source.rules.all()).count() < source.rules.count():
            raise PermissionDenied(_HAS_HIDDEN_RULES)
        self.login = Login.objects.filter(source=source).first()
        self.offers_login = self.login is not None and role_of(request) == Role.ADMINISTRATOR
        self.copies_login = self.offers_login and "copy-login" in request.POST

    @property
    def secrets(self) -> list[str]:
        """The labels of the settings that must be typed again."""
        stored, declared = (
            connector_settings.secrets_of(self.source),
            self.source.connector.settings,
        )
        return [str(field.label or name) for name, field in declared.items() if name in stored]

    def editor(self) -> SourceEditor:
        """The add form, filled in."""
        old, secrets = self.source, connector_settings.secrets_of(self.source)
        name = live_sources.free_name(f"{old.name[:180]} (copy)")
        copy, _ = unsaved_copy(old, old.kind, {"name": name, "audience": self._audience()})
        copy.settings = {key: value for key, value in old.settings.items() if key not in secrets}
        starts = [] if old.connector.address_setting else old.start_addresses.all()
        opening = {"kind": old.kind, "addresses": "\n".join(map(str, starts))}
        editor = SourceEditor(None, copy, initial=opening, request=self._request)
        of_job: dict[str, Any] = {key: getattr(self.job, key) for key in JOB_KEYS}
        of_job["outputs"] = [output.pk for output in self.job.outputs.all()]
        editor.form.initial.update(of_job)
        rules = [fields_of(rule, *RULE_KEYS) for rule in old.rules.all()]
        editor.rules = RuleFormSet(None, prefix="rules", initial=rules)
        return editor

    def _audience(self) -> str:
        """Without the credentials that made it restricted, the default would be everyone."""
        is_restricted = self.source.audience_in_force.kind == Audience.ADMINISTRATORS
        return Audience.ADMINISTRATORS.value if is_restricted else self.source.audience

    def carry_to(self, source: ContentSource, now: datetime) -> None:
        """Gives the saved copy what its form has no fields for."""
        with live_sources.editing(source, now) as work:
            source.property_selectors = self.source.property_selectors
            source.save(update_fields=["property_selectors"])
            set_properties(source, [row.mapping() for row in self.source.properties.all()])
            if self.login and self.copies_login:
                self._copy_login(self.login, source)
        for schedule in self.job.schedules.all():
            schedule.pk, schedule.job = None, work.job
            schedules.save(schedule, now)

    def _copy_login(self, login: Login, source: ContentSource) -> None:
        """Its secrets go only to the servers that they were stored for."""
        origins = {origin_of(start.address) for start in source.start_addresses.all()}
        if source.kind != self.source.kind or not origins <= set(login.origins):
            messages.info(self._request, _OTHER_SERVER)
            return
        stored = Login.objects.filter(pk=login.pk).values().get()
        own = {"id": None, "source_id": source.pk, "origins": sorted(origins)}
        Login.objects.create(**{**stored, **own, "variables": {}})
