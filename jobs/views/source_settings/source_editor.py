"""The source form with its crawl rules, laid out as the add and edit screens show them."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from jobs.config import connector_settings, editors, start_addresses
from jobs.config.editors import NotForEditors
from jobs.config.source_validation import CleanSource, unsaved_copy, validate
from jobs.config.sources import store
from jobs.config.values import Invalid, fields_of
from jobs.connectors import UninstalledConnector, kind_for, kinds
from jobs.connectors.common_settings import COMMON_SETTINGS, ROBOTS_SECTION, trait_names
from jobs.fields import Secret
from jobs.forms.crawl_rules import RULE_KEYS, RuleFormSet, misread_rules
from jobs.forms.source import FORM_KEYS, SourceForm
from jobs.forms.source_settings import SettingsForm
from jobs.models import ContentSource
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.urls import AddressError, folder_of, path_of, resolve_route
from jobs.policy.common.roles import Role
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule, Verdict
from jobs.store import db_clock
from jobs.store.trimming import UNTRIMMED
from jobs.views.access import privileges_of, visible_to

_SCRIPT_KEYS = ("rendering", "wait_for")
_LISTING = re.compile(r"(?i)sitemap|/(feed|rss|atom)s?/?$|\.(xml|gz|txt|rss|atom|json)$")


def suggested_setting(addresses: list[str]) -> CrawlSetting:
    """What a sitemap or a feed lists seldom lies in its own folder."""
    in_folders = addresses and all(
        folder_of(address) != "/" and not _LISTING.search(path_of(address)) for address in addresses
    )
    return CrawlSetting.FOLDER if in_folders else CrawlSetting.SERVER


def validate_page(
    form: SettingsForm,
    request: HttpRequest | None,
    rule_rows: Sequence[forms.BaseForm] | None = None,
) -> CleanSource | None:
    """Validates a form's values and its rows of crawl rules. Each problem is put by its field.

    `request`: that of the person who would save them, if anyone would.
    """
    values = form.values()
    if rule_rows is not None:
        rules = [{key: row.cleaned_data[key] for key in RULE_KEYS} for row in rule_rows]
        values = {**values, "rules": rules}
    try:
        if request:
            editors.check_folders(privileges_of(request), values.get("start_addresses", ()))
        clean = validate(form.source, values)
        if request and not form.errors:
            clean = _within_limits(request, form.source, clean)
    except (Invalid, NotForEditors) as error:
        others = []
        for problem in error.problems:
            if rule_rows and problem.path[:1] == ("rules",) and problem.path[1:]:
                _, number, key = problem.path
                rule_rows[int(number)].add_error(str(key), problem.message)
            else:
                others.append(problem)
        form.show(others)
        return None
    return clean if form.accepts(clean.columns) else None


def _within_limits(request: HttpRequest, source: ContentSource, clean: CleanSource) -> CleanSource:
    """Raises NotForEditors."""
    if clean.rules is not None:
        rules = editors.with_hidden_rules(visible_to(request), source, clean.rules)
        clean = replace(clean, rules=rules)
    editors.rehearse(
        privileges_of(request), source, lambda copy: store(copy, clean, db_clock.now())
    )
    return clean


def offer_own_teams(form: SettingsForm, request: HttpRequest) -> None:
    """An editor's new source belongs to one of their teams."""
    privileges = privileges_of(request)
    if privileges.role != Role.ADMINISTRATOR and "team" in form.fields:
        field: Any = form.fields["team"]
        if teams := editors.teams_to_choose(privileges, form.source):
            field.queryset, field.empty_label = teams, None
            form.initial["team"] = form.initial["team"] or teams[0].name


class ScreenSourceForm(SourceForm, forms.Form):
    # The page's script sets this until a person has picked a crawl setting.
    setting_is_suggested = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, source: ContentSource, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.add_source(source, FORM_KEYS, connector_settings.secrets_of(source))
        self.offer_audiences()

    @property
    def kind_choices(self) -> list[tuple[str, str, str]]:
        return [(name, kind.label, kind.summary) for name, kind in kinds().items()]

    @property
    def trial_label(self) -> str:
        return self.kind.trial_label

    @property
    def script_data(self) -> dict[str, str]:
        """What source_form.js needs to know of the kind."""
        settings = self.kind.settings.items()
        return {
            "delay": str(self.kind.default_delay),
            "setting": self.kind.address_setting,
            "schemes": " ".join(self.kind.schemes),
            "secrets": " ".join(name for name, field in settings if isinstance(field, Secret)),
        }

    def values(self) -> dict[str, Any]:
        values = super().values()
        if self.cleaned_data.get("setting_is_suggested") and self.offers("crawl_setting"):
            with contextlib.suppress(Invalid):  # `validate` reports it
                addresses = start_addresses.read(values.get("start_addresses", ()))
                values["crawl_setting"] = suggested_setting(addresses).value
        return values

    @property
    def notices(self) -> list[str]:
        is_missing = self.kind is UninstalledConnector
        return [UninstalledConnector.PROBLEM] if is_missing else self.kind.notices()

    @property
    def traits(self) -> str:
        """For the stylesheet, which hides each part of the page that needs another trait."""
        offered = {place.trait for key, place in COMMON_SETTINGS.items() if self.offers(key)}
        names = {*trait_names(self.kind.traits), *offered, "has_start_addresses"} - {""}
        if self.kind.address_setting:
            names = names - {"has_start_addresses", "has_subfolders"} | {"has_address_setting"}
        return " ".join(sorted(names))

    @property
    def folded_fields(self) -> list[forms.BoundField]:
        """The kind's settings that fold away. To a web server, they say who is crawling."""
        declared = self.kind.settings.items() if self.kind.traits.has_robots_txt else ()
        folded = (self[name] for name, field in declared if field.initial is not None)
        return [field for field in folded if field not in self.script_fields]

    @property
    def script_fields(self) -> list[forms.BoundField]:
        """A web site's settings for rendering, which fold away in a section of their own."""
        keys = _SCRIPT_KEYS if self.kind.traits.has_robots_txt else ()
        return [self[key] for key in keys if key in self.kind.settings]

    @property
    def has_script_errors(self) -> bool:
        return any(field.errors for field in self.script_fields)

    @property
    def own_fields(self) -> list[forms.BoundField]:
        """The kind's other settings, which stand under the addresses."""
        fields = (self[name] for name in (*self.kind.settings, "forget") if name in self.fields)
        elsewhere = (*self.folded_fields, *self.script_fields, *self.rare_fields)
        return [field for field in fields if field not in elsewhere]

    @property
    def has_credentials(self) -> bool:
        return any(isinstance(field, Secret) for field in self.kind.settings.values())

    @property
    def rare_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.kind.settings if name in self.kind.rare_settings]

    @property
    def has_rare_errors(self) -> bool:
        return any(field.errors for field in self.rare_fields)


@dataclass(frozen=True)
class FormSection:
    """A part of the form that folds away. `fields`: each with the trait that it needs, or ""."""

    title: str
    fields: list[tuple[forms.BoundField, str]]
    holds_kind_settings: bool
    is_open: bool

    @property
    def needs(self) -> str:
        """The trait without which the section would be empty."""
        traits = {trait for _, trait in self.fields}
        return traits.pop() if len(traits) == 1 else ""


class SourceEditor:
    def __init__(
        self,
        data: Any,
        source: ContentSource,
        files: Any = None,
        initial: dict[str, str] | None = None,
        request: HttpRequest | None = None,
    ) -> None:
        """`initial`: what a new source's form opens with. `request`: of whoever is shown it."""
        self.source, self._request = source, request
        self.form = ScreenSourceForm(source, data, files or None, initial=initial)
        visible = visible_to(request) if request else UNTRIMMED
        if request:
            offer_own_teams(self.form, request)
        self._stored_rules = list(visible.rows(source.rules.all())) if source.pk else []
        initial_rules = [fields_of(rule, *RULE_KEYS) for rule in self._stored_rules]
        self.rules = RuleFormSet(data, prefix="rules", initial=initial_rules)

    @cached_property
    def clean(self) -> CleanSource | None:
        """None if nothing was sent, or if the page now shows errors."""
        if not self.form.is_bound:
            return None
        self.form.full_clean()
        are_rules_read = self.rules.is_valid()
        rows = [row for row in self.rules if row.is_valid() and row.cleaned_data.get("pattern")]
        clean = validate_page(self.form, self._request, rows)
        self.form.keep_typing()
        return clean if are_rules_read and not self.form.errors else None

    @property
    def misread_rules(self) -> list[str]:
        return misread_rules(self.source, self._stored_rules) if self.source.pk else []

    @property
    def sections(self) -> list[FormSection]:
        titles = dict.fromkeys(place.section for place in COMMON_SETTINGS.values() if place.section)
        return [self._section(title) for title in titles]

    def _section(self, title: str) -> FormSection:
        places = COMMON_SETTINGS.items()
        fields = [(self.form[key], place.trait) for key, place in places if place.section == title]
        own = self.form.folded_fields if title == ROBOTS_SECTION else []
        has_errors = any(field.errors for field in (*own, *(field for field, _ in fields)))
        return FormSection(title, fields, title == ROBOTS_SECTION, has_errors)

    def judge(self, typed: str) -> Verdict:
        """By what is on the page, saved or not. Raises ValidationError."""
        if (clean := self.clean) is None:
            fields = (field for form in (self.form, *self.rules) for field in form)
            first = next((f"{f.label}: {f.errors[0]}" for f in fields if f.errors), "The rules.")
            raise ValidationError(f"First correct this. {first}")
        source, _ = unsaved_copy(self.source, clean.kind, clean.columns)
        starts = clean.start_addresses
        try:
            if source.traits.follows_links and typed.strip().startswith(("/", "#/", "#!")):
                address = resolve_route(starts[0], typed.strip()) or starts[0]
            else:
                address = kind_for(typed).read_address(typed)
        except AddressError as error:
            raise ValidationError(str(error)) from None
        rules = [
            ScopeRule(Action(rule["action"]), parse_pattern(rule["pattern"], rule["match_case"]))
            for rule in clean.rules or ()
        ]
        return Scope(
            source.setting,
            starts,
            rules,
            source.identity,
            frozenset(source.file_types),
            None,
            source.traits.follows_links,
        ).judge(address)
