import re
import uuid
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from jobs.connectors import DEFAULT_KIND, guarded, kind_named, kinds
from jobs.connectors.base import Connector, Traits
from jobs.extract.selectors import selector_error
from jobs.policy.access.audience import Audience, SourceAudience, in_force
from jobs.policy.addresses.identity import Identity, NeedlessPart
from jobs.policy.addresses.patterns import LONGEST_PATTERN, PatternError, parse_pattern
from jobs.policy.addresses.urls import DEFAULT_DROPPED_PARAMETERS
from jobs.policy.content.properties import named_selectors
from jobs.policy.politeness.rate_limit import (
    DEFAULT_CONNECTIONS,
    DEFAULT_DELAY,
    LONGEST_DELAY,
    MOST_CONNECTIONS,
)
from jobs.policy.scope.crawl_rules import Action, CrawlSetting
from jobs.policy.scope.file_types import FILE_TYPES, OFFERED_TYPES
from jobs.policy.scope.hops import HopLimits
from jobs.sealing import unsealed

MOST_HOPS = 1_000_000


def all_file_types() -> list[str]:
    return list(FILE_TYPES)


def known_file_types(value: object) -> None:
    if not isinstance(value, list) or not all(str(name) in OFFERED_TYPES for name in value):
        raise ValidationError(f"Give a list out of: {', '.join(OFFERED_TYPES)}.")


def css_selector(value: str) -> None:
    if error := selector_error(value):
        raise ValidationError(error)


def named_css_selectors(text: str) -> None:
    try:
        for _, selector in named_selectors(text):
            css_selector(selector)
    except ValueError as error:
        raise ValidationError(str(error)) from None


def has_own_credentials(kind: str, settings: dict[str, Any], sealed_secrets: str) -> bool:
    """Those of the source's kind, as against a `Login`."""
    return bool(sealed_secrets) or kind_named(kind).borrows_credentials(settings)


def _hop_limit(name: str, help_text: str) -> "models.PositiveIntegerField[int | None, int | None]":
    return models.PositiveIntegerField(
        name, null=True, blank=True, validators=[MaxValueValidator(MOST_HOPS)], help_text=help_text
    )


class ContentSource(models.Model):
    """What to crawl. Change one only inside `engine.manage.sources.editing`."""

    uuid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    name = models.CharField(max_length=200, unique=True)
    is_sample = models.BooleanField(default=False, editable=False)
    team = models.ForeignKey(
        "Team",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="sources",
        help_text="Its operators may run the source’s crawls, and its editors change its settings.",
    )
    # In lower case and in order: see `forms.tags`.
    tags = models.JSONField(default=list, blank=True)
    # The name of its connector, and the values of the settings which that connector declares.
    kind = models.CharField(max_length=100, default=DEFAULT_KIND, editable=False)
    settings = models.JSONField(default=dict, editable=False)
    sealed_secrets = models.TextField(blank=True, editable=False)
    # By secret, the environment variable that `apply` read it from.
    variables = models.JSONField(default=dict, editable=False)

    # Empty until an administrator chooses: see `audience_in_force`.
    audience = models.CharField(
        "who may find its documents",
        max_length=15,
        blank=True,
        default="",
        choices=[
            (Audience.PERMISSIONS.value, "Whoever can open each document at its source"),
            (Audience.EVERYONE.value, "Everyone who may search"),
            (Audience.CHOSEN.value, "Chosen groups and people"),
            (Audience.ADMINISTRATORS.value, "Administrators only"),
        ],
    )
    # The chosen groups and people, as identities: see `policy.access.identities`.
    readers = models.JSONField(default=list, blank=True)

    crawl_setting = models.CharField(
        "crawl settings",
        max_length=10,
        default=CrawlSetting.SERVER.value,
        choices=[
            (CrawlSetting.SERVER.value, "Only the start address’s server"),
            (CrawlSetting.FOLDER.value, "Only under its folder"),
            (CrawlSetting.PAGE.value, "Only the first page"),
            (CrawlSetting.FEED.value, "A feed’s items, on any server"),
            (CrawlSetting.CUSTOM.value, "Custom page depth and server hops"),
        ],
    )
    # The folder above all start addresses, for a kind that does not follow links.
    root = models.TextField(blank=True, editable=False)
    subfolders = models.BooleanField("with subfolders", default=True)
    max_depth = _hop_limit(
        "page depth", "Links followed from a start address. Empty: no limit, or 1 for a feed."
    )
    max_server_hops = _hop_limit("server hops", "Changes of server on the way. Empty: no limit.")
    max_redirects = _hop_limit("redirect hops", "Redirects on the whole way. Empty: no limit.")
    file_types = models.JSONField(default=all_file_types, validators=[known_file_types])

    connections = models.PositiveSmallIntegerField(
        default=DEFAULT_CONNECTIONS,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_CONNECTIONS)],
        help_text="Requests under way at once, for each host.",
    )
    delay = models.FloatField(
        default=DEFAULT_DELAY,
        validators=[MinValueValidator(0), MaxValueValidator(LONGEST_DELAY)],
        help_text="Seconds between request starts. A host rule wins over both, and so does a "
        "longer Crawl-delay in robots.txt.",
    )
    obey_robots_tags = models.BooleanField(
        "obey noindex and nofollow", default=True, help_text="Switch off only for your own servers."
    )
    trust_dates = models.BooleanField(
        "trust the site’s dates",
        default=False,
        help_text="An incremental crawl skips a document until its Expires or max-age has passed.",
    )

    content_selector = models.CharField(
        max_length=1000,
        blank=True,
        validators=[css_selector],
        help_text="CSS selectors for the text to index. Empty: the page’s main content.",
    )
    ignore_selector = models.CharField(
        max_length=1000,
        blank=True,
        validators=[css_selector],
        help_text="CSS selectors for parts to leave out, such as .cookie-banner, .comments",
    )
    property_selectors = models.TextField(
        "named CSS selectors",
        blank=True,
        validators=[named_css_selectors],
        help_text="One a line, such as price = .product .price, which gives the crawled property "
        "css:price.",
    )
    dropped_parameters = models.TextField(
        blank=True,
        default=DEFAULT_DROPPED_PARAMETERS,
        help_text="Addresses that differ only in these are one document. A name may end in *.",
    )
    ignore_path_case = models.BooleanField(
        "ignore the case of paths", default=False, help_text="For Windows servers such as IIS."
    )
    # The servers that only a team's editor has named: see `engine.core.named_servers`.
    public_only = models.JSONField(default=list, editable=False)
    # What crawls have learnt: see `engine.traps.dropping`.
    needless_parts = models.JSONField(default=list, editable=False)
    failure_crawls = models.PositiveSmallIntegerField(
        "failed crawls in a row",
        default=10,
        validators=[MinValueValidator(1)],
        help_text="A failing document stays in the index until it has used up both.",
    )
    failure_days = models.PositiveSmallIntegerField("days of failing", default=10)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def team_name(self) -> str:
        return self.team.name if self.team else ""

    @property
    def connector(self) -> Connector:
        """Not opened. It lacks the secrets if they were sealed under another secret key."""
        secrets = unsealed(self.sealed_secrets) or {}
        return kind_named(self.kind)(self.settings | secrets, self.root)

    @property
    def traits(self) -> Traits:
        return kind_named(self.kind).traits

    @property
    def has_credentials(self) -> bool:
        login = getattr(self, "login", None)
        has_login = bool(login and login.has_credentials)
        return has_login or has_own_credentials(self.kind, self.settings, self.sealed_secrets)

    @property
    def audience_in_force(self) -> SourceAudience:
        has_permissions = self.traits.has_permissions
        return in_force(self.audience, self.readers, has_permissions, self.has_credentials)

    @property
    def is_installed(self) -> bool:
        """False once the package that provides the source's kind has been removed."""
        return self.kind in kinds()

    @property
    def displayed_root(self) -> str:
        return self.root and guarded.display_address(self.connector, self.root)

    @property
    def setting(self) -> CrawlSetting:
        """The crawl setting in force."""
        if not self.traits.follows_links:
            return CrawlSetting.FOLDER if self.subfolders else CrawlSetting.PAGE
        return CrawlSetting(self.crawl_setting)

    @property
    def hop_limits(self) -> HopLimits:
        if not self.traits.follows_links:
            return HopLimits(depth=self.max_depth)
        depth = (
            1 if self.max_depth is None and self.setting == CrawlSetting.FEED else self.max_depth
        )
        return HopLimits(
            depth=0 if self.setting == CrawlSetting.PAGE else depth,
            redirects=self.max_redirects,
            server_hops=self.max_server_hops if self.crawl_setting == CrawlSetting.CUSTOM else None,
        )

    @property
    def identity(self) -> Identity:
        names = re.findall(r"[^\s,;]+", self.dropped_parameters.lower())
        needless = tuple(map(NeedlessPart.from_json, self.needless_parts))
        return Identity(tuple(sorted(set(names))), self.ignore_path_case, needless)


class StartAddress(models.Model):
    source = models.ForeignKey(ContentSource, models.CASCADE, related_name="start_addresses")
    address = models.TextField()

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "start addresses"

    def __str__(self) -> str:
        return self.address


class CrawlRule(models.Model):
    source = models.ForeignKey(ContentSource, models.CASCADE, related_name="rules")
    position = models.PositiveIntegerField(default=0)
    action = models.CharField(
        max_length=10,
        default=Action.EXCLUDE.value,
        choices=[
            (Action.EXCLUDE.value, "Exclude"),
            (Action.INCLUDE.value, "Include"),
            (Action.FOLLOW.value, "Follow links, do not index"),
        ],
    )
    pattern = models.CharField(max_length=LONGEST_PATTERN)
    match_case = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return f"{self.action} {self.pattern}"

    def clean(self) -> None:
        try:
            if self.pattern:
                parse_pattern(self.pattern, self.match_case)
        except PatternError as error:
            raise ValidationError({"pattern": str(error)}) from None
