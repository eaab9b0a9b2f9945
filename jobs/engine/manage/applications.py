"""Offering the rules and selectors of known applications, and adding them to a source."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from django.core.exceptions import ValidationError

from jobs.extract.applications import known
from jobs.models import ContentSource, CrawlRule
from jobs.policy.addresses.patterns import LONGEST_PATTERN, MOST_RULES
from jobs.policy.common.job_states import NotNow
from jobs.policy.content.results import Page
from jobs.policy.profile import Profile
from jobs.policy.scope.applications import (
    Application,
    ReadingSettings,
    RuleOffer,
    Sighting,
    fitted,
    outermost,
)


class Offers(NamedTuple):
    """For one installation. `with_option` is None if the application's option would add nothing."""

    application: Application
    sighting: Sighting
    usual: RuleOffer
    with_option: RuleOffer | None

    @property
    def are_new(self) -> bool:
        """Whether there is something to add, and no rule shows that it has been added before."""
        each = [self.usual, *filter(None, [self.with_option])]
        return any(each) and not any(offer.is_taken for offer in each)


def offers_for(
    sighting: Sighting,
    profile: Profile,
    titles: Iterable[tuple[str, str]] = (),
    most_starts: int | None = None,
) -> Offers:
    """`titles` are those of `policy.scope.applications.fitted`."""
    application, options = known()[sighting.key], profile.reading
    reading = ReadingSettings(options.content_selector, options.ignore_selector, options.obey_tags)
    starts = list(islice(profile.start_addresses, most_starts))
    fit = partial(fitted, application, sighting, profile.scope, starts, reading)
    usual, wider = fit(), fit(with_option=True, titles=titles)
    adds_more = (wider.rules, wider.settings) != (usual.rules, usual.settings)
    return Offers(application, sighting, usual, wider if adds_more else None)


def new_offers(pages: Mapping[str, Page], profile: Profile) -> list[Offers]:
    """For a trial, which has read these pages, given by their addresses."""
    sightings = (page.sighting for page in pages.values() if page.sighting)
    titles = [(address, page.title) for address, page in pages.items()]
    found = outermost(one for one in sightings if profile.scope.names(one.address))
    return [offers for one in found if (offers := offers_for(one, profile, titles)).are_new]


def accept(source_id: int, offer: RuleOffer) -> None:
    """For use inside `sources.editing`. Raises NotNow."""
    source = ContentSource.objects.get(pk=source_id)
    rules = list(source.rules.all())
    if len(rules) + len(offer.rules) > MOST_RULES:
        raise NotNow(f"A source may have {MOST_RULES:,} crawl rules, and these would be too many.")
    if any(len(pattern) > LONGEST_PATTERN for _, pattern in offer.rules):
        raise NotNow(f"A pattern may have {LONGEST_PATTERN:,} characters, and one would be longer.")
    added = [CrawlRule(source=source, action=a.value, pattern=text) for a, text in offer.rules]
    for position, rule in enumerate([*rules[: offer.position], *added, *rules[offer.position :]]):
        rule.position = position
    CrawlRule.objects.bulk_update(rules, ["position"])
    CrawlRule.objects.bulk_create(added)
    for key, value in offer.settings.items():
        try:
            ContentSource._meta.get_field(key).run_validators(value)  # type: ignore[union-attr]
        except ValidationError as error:
            raise NotNow(f"The source’s {key} cannot take it. {error.messages[0]}") from None
    ContentSource.objects.filter(pk=source_id).update(**offer.settings)
