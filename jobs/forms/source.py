"""Adding and editing a content source, with its job's settings and its crawl rules."""

import re
from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from jobs.connectors import kind_for, kind_name_for
from jobs.engine.manage import sources
from jobs.forms.crawl_rules import check_patterns, misread_rules
from jobs.forms.fields import length_field
from jobs.forms.rows import RowSet
from jobs.models import ContentSource, CrawlRule, Job
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.urls import (
    AddressError,
    folder_of,
    path_of,
    resolve,
)
from jobs.policy.common.decoding import decode
from jobs.policy.common.text import one_line
from jobs.policy.imports.address_list import address_lines
from jobs.policy.imports.quota_list import ListError, numbered
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule, Verdict
from jobs.policy.scope.file_types import FILE_TYPES

# The parts that fold away, in order. Crawl rules and schedules come before them.
SECTIONS = {
    "Pace and priority": ["connections", "delay", "priority"],
    "File types and text": ["file_types", "content_selector", "ignore_selector"],
    "Robots and identification": ["obey_robots_tags"],
    "Telling addresses apart": ["dropped_parameters", "ignore_path_case"],
    "Hop counts and removal": [
        "max_redirects",
        "hop_mode",
        "store_links",
        "failure_crawls",
        "failure_days",
    ],
    "Incremental crawls and outputs": ["trust_dates", "outputs"],
}
_LARGEST_LIST_MB = 100
_MOST_SHOWN = 2000
JOB_SETTINGS = [
    *("continuous", "min_interval", "max_interval", "checks_a_day", "reseed_interval", "expiry"),
    *("priority", "hop_mode", "store_links"),
]


_LISTING = re.compile(r"(?i)sitemap|/(feed|rss|atom)s?/?$|\.(xml|gz|txt|rss|atom|json)$")


def suggested_setting(addresses: list[str]) -> CrawlSetting:
    """What a sitemap or a feed lists seldom lies in its own folder."""
    in_folders = addresses and all(
        folder_of(address) != "/" and not _LISTING.search(path_of(address)) for address in addresses
    )
    return CrawlSetting.FOLDER if in_folders else CrawlSetting.SERVER


class SourceForm(forms.ModelForm):  # type: ignore[type-arg]
    addresses = forms.CharField(
        label="Start addresses",
        required=False,
        strip=False,
        help_text="One a line: a site such as intranet.example.com, a sitemap, a feed, or a folder "
        "such as /srv/share",
        widget=forms.Textarea({"rows": 2, "spellcheck": "false", "autocapitalize": "off"}),
    )
    upload = forms.FileField(
        label="Upload a list, in place of the addresses above",
        required=False,
        help_text="Text or CSV.",
    )
    # The page's script sets this until a person has picked a crawl setting.
    setting_is_suggested = forms.BooleanField(required=False, widget=forms.HiddenInput)
    file_types = forms.MultipleChoiceField(
        choices=FILE_TYPES.items(), widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = ContentSource
        fields = [
            *("name", "crawl_setting", "max_depth", "max_server_hops", "max_redirects"),
            *("subfolders",),
            *("connections", "delay", "file_types", "content_selector", "ignore_selector"),
            *("obey_robots_tags", "trust_dates"),
            *("dropped_parameters", "ignore_path_case", "failure_crawls", "failure_days"),
        ]
        widgets = {
            "crawl_setting": forms.RadioSelect,
            "dropped_parameters": forms.Textarea({"rows": 2, "spellcheck": "false"}),
        }
        help_texts = {"name": "Empty: it is named after its first address."}

    def __init__(self, *args: Any, is_trusted: bool = False, **kwargs: Any) -> None:
        """`is_trusted`: it comes from someone with a shell."""
        super().__init__(*args, **kwargs)
        source, self._is_trusted = self.instance, is_trusted
        self._saved = (
            list(source.start_addresses.values_list("address", flat=True)) if source.pk else []
        )
        self._uploaded: list[str] = []
        self.has_many = len(self._saved) > _MOST_SHOWN  # for a browser to edit
        if self.has_many:
            told = f"{len(self._saved):,} addresses are saved. Leave this empty to keep them."
            self.fields["addresses"].widget.attrs["placeholder"] = told
        else:
            self.initial["addresses"] = "\n".join(self._saved)
        if source.crawl_setting != CrawlSetting.CUSTOM:
            self.initial["max_server_hops"] = 0  # so that choosing "custom" does not open the web
        self.fields["name"].required = False

    def clean_addresses(self) -> list[str]:
        typed = self.cleaned_data["addresses"]
        if self.files.get("upload") or (self.has_many and not typed.strip()):
            return self._saved
        return self._read(numbered(typed))

    def clean_upload(self) -> None:
        if file := self.cleaned_data["upload"]:
            self._uploaded = self._read(_uploaded(file))
            self.data = self.data.copy()  # type: ignore[attr-defined]
            # A page that is shown again cannot keep a file.
            self.data["addresses"] = "\r\n".join(self._uploaded)  # type: ignore[index]

    def _read(self, lines: list[tuple[int, str]]) -> list[str]:
        saved = set(self._saved)
        if not (addresses := sources.read_addresses(lines, saved)):
            raise ValidationError("Give at least one address.")
        if not self._is_trusted:
            for address in set(addresses) - saved:
                try:
                    kind_for(address).check_permitted(address)
                except AddressError as error:
                    raise ValidationError(str(error)) from None
        return addresses

    @property
    def has_folders(self) -> bool:
        return bool(re.match(r"\s*(/|~/|file:)", self["addresses"].value() or self.instance.root))

    def clean_name(self) -> str:
        return one_line(self.cleaned_data["name"]) or self.instance.name

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self._uploaded:
            data["addresses"] = self._uploaded
        if data.get("setting_is_suggested") and "addresses" in data:
            data["crawl_setting"] = suggested_setting(data["addresses"]).value
        return super().clean() or data


def _uploaded(file: Any) -> list[tuple[int, str]]:
    if file.size > _LARGEST_LIST_MB * 2**20:
        raise ValidationError(f"The file is larger than {_LARGEST_LIST_MB} MB.")
    if "\x00" in (text := decode(file.read()).text):
        raise ValidationError("That is not a text file. Save the list as text or CSV, in UTF-8.")
    try:
        return address_lines(text)
    except ListError as error:
        raise ValidationError(list(error.args)) from None


class JobForm(forms.ModelForm):  # type: ignore[type-arg]
    min_interval = length_field(Job, "min_interval", "minutes")
    max_interval = length_field(Job, "max_interval", "days")
    reseed_interval = length_field(Job, "reseed_interval", "minutes")
    expiry = length_field(Job, "expiry", "days")

    class Meta:
        model = Job
        fields = [*JOB_SETTINGS, "outputs"]
        widgets = {"hop_mode": forms.RadioSelect, "outputs": forms.CheckboxSelectMultiple}
        help_texts = {
            "hop_mode": "What happens to a document when the links to it disappear.",
            "outputs": "With none, text is still extracted and stored.",
        }

    def apply_to(self, job: Job) -> None:
        """Writes these fields alone: the rest of the job's row is live state."""
        data = self.cleaned_data
        Job.objects.filter(pk=job.pk).update(**{name: data[name] for name in JOB_SETTINGS})
        job.outputs.set(data["outputs"])


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    """A row with no pattern is left out."""

    class Meta:
        model = CrawlRule
        fields = ["action", "pattern", "match_case"]
        widgets = {
            "action": forms.Select({"aria-label": "Action"}),
            "pattern": forms.TextInput(
                {"aria-label": "Pattern", "placeholder": "*/archive/*", "spellcheck": "false"}
            ),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["pattern"].required = False


RuleFormSet = forms.formset_factory(RuleForm, RowSet, extra=1)


class SourceEditor:
    """The three forms of the page, as one."""

    def __init__(
        self, data: Any, source: ContentSource, files: Any = None, is_trusted: bool = False
    ) -> None:
        saved = source.pk is not None
        rules = source.rules.values("action", "pattern", "match_case") if saved else []
        self.source = SourceForm(data, files or None, instance=source, is_trusted=is_trusted)
        self.job = JobForm(
            data,
            instance=Job.objects.get(source=source) if saved else None,
            initial={} if saved else {"outputs": sources.default_outputs()},
        )
        self.rules = RuleFormSet(data, prefix="rules", initial=[dict(rule) for rule in rules])

    def is_valid(self) -> bool:
        if not all([self.source.is_valid(), self.job.is_valid(), self.rules.is_valid()]):
            return False
        if not self._patterns_fit():
            return False
        job = self.job.cleaned_data
        try:
            limits = self.source.instance.hop_limits
            has_folders = kind_for(self.source.cleaned_data["addresses"][0]).traits
            sources.check_link_storage(job["hop_mode"], job["store_links"], limits, has_folders)
        except ValidationError as error:
            self.job.add_error("store_links", error)
            return False
        return True

    def _patterns_fit(self) -> bool:
        starts = self.source.cleaned_data["addresses"]
        return check_patterns(self.rules, self.source.instance, starts)

    @property
    def misread_rules(self) -> list[str]:
        return misread_rules(self.source.instance) if self.source.instance.pk else []

    def create(self, now: datetime) -> Job:
        job = sources.create(self.source.instance, self.source.cleaned_data["addresses"], now)
        with sources.editing(job.source, now) as work:
            self.apply()
        return work.job

    def apply(self) -> None:
        """For use inside `sources.editing`."""
        source = self.source.save()
        sources.set_start_addresses(source, self.source.cleaned_data["addresses"])
        self.job.apply_to(source.job)
        source.rules.all().delete()
        CrawlRule.objects.bulk_create(
            CrawlRule(source=source, position=position, **rule)
            for position, rule in enumerate(self._typed_rules)
        )

    @property
    def _typed_rules(self) -> list[dict[str, Any]]:
        return [form.cleaned_data for form in self.rules if form.cleaned_data.get("pattern")]

    def judge(self, typed: str) -> Verdict:
        """By what is on the page, saved or not. Raises ValidationError."""
        if not (self.source.is_valid() and self.rules.is_valid() and self._patterns_fit()):
            errors = [
                *self.source.errors.values(),
                *(e for row in self.rules for e in row.errors.values()),
            ]
            raise ValidationError(f"First correct this: {errors[0][0] if errors else 'the rules'}")
        source, starts = self.source.instance, self.source.cleaned_data["addresses"]
        source.kind = kind_name_for(starts[0])
        try:
            if source.traits.follows_links and typed.strip().startswith("/"):
                address = resolve(starts[0], typed.strip()) or starts[0]
            else:
                address = kind_for(typed).read_address(typed)
        except AddressError as error:
            raise ValidationError(str(error)) from None
        rules = [
            ScopeRule(Action(r["action"]), parse_pattern(r["pattern"], r["match_case"]))
            for r in self._typed_rules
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

    @property
    def sections(self) -> list[dict[str, Any]]:
        fields = {field.name: field for form in (self.source, self.job) for field in form}
        return [
            {
                "title": title,
                "fields": [fields[name] for name in names],
                "open": any(fields[name].errors for name in names),
            }
            for title, names in SECTIONS.items()
        ]
