"""Sitemaps, managed properties and the metadata of files agree on what a date means."""

import pytest

from jobs.extract.documents.metadata import clean
from jobs.extract.listings import read_listing
from jobs.policy.common.limits import Limits
from jobs.policy.content.properties import PropertyMapping, managed


def in_a_sitemap(text):
    body = f"<urlset><url><loc>/a</loc><lastmod>{text}</lastmod></url></urlset>".encode()
    (entry,) = read_listing(body, "https://a.example/", "", Limits()).entries
    return entry.changed_at and f"{entry.changed_at:%Y-%m-%dT%H:%M:%SZ}"


def as_a_property(text):
    values, _ = managed({"given": [text]}, [PropertyMapping("day", "date", ("given",))])
    return values.get("day")


def as_metadata(text):
    """A file's date is cleaned first, and becomes a property after that."""
    return as_a_property(clean([("created", text)]).get("created", [""])[0])


@pytest.mark.parametrize(
    "text",
    [
        "2024-06-19T10:00:00+02:00",
        "2024-06-19 10:00:00 +0200",
        "2024-06-19 10:00 CEST",
        "Wed, 19 Jun 2024 10:00:00 CEST",
        "Wed,19 Jun 2024 08:00:00 -0000",
        "Wed Jun 19 10:00:00 CEST 2024",
        "Wed Jun 19 2024 10:00:00 GMT+0200 (Central European Summer Time)",
        "19 Jun 24 10:00 GMT+2",
        "June 18, 2024 at 11:00 PM -0900",
        "19.06.2024 04:00 EDT",
        "Wed., 19th of June 2024 10 a.m. CEST+2",
    ],
)
def test_a_time_with_a_zone(text):
    assert in_a_sitemap(text) == as_a_property(text) == as_metadata(text) == "2024-06-19T08:00:00Z"


@pytest.mark.parametrize(
    "text", ["2024-06-19", "2024-06-19+02:00", "June 19, 2024", "2024 Jun 19", "2024年6月19日"]
)
def test_a_day(text):
    assert in_a_sitemap(text) == "2024-06-19T00:00:00Z"
    assert as_a_property(text) == as_metadata(text) == "2024-06-19"


@pytest.mark.parametrize("text", ["2024-06-19T23:30", "20240619233000", "Wed Jun 19 23:30:00 2024"])
def test_a_time_without_a_zone_keeps_its_day(text):
    assert in_a_sitemap(text) == "2024-06-19T23:30:00Z"
    assert as_a_property(text) == as_metadata(text) == "2024-06-19"


@pytest.mark.parametrize("text", ["2024-03", "2011-12", "2024", "March 2024", "01/02/2024"])
def test_what_names_no_single_day_is_left_out(text):
    assert [in_a_sitemap(text), as_a_property(text), as_metadata(text)] == [None] * 3


def test_a_zone_with_several_meanings_gives_a_day_but_no_time():
    text = "19 Jun 2024 10:00 IST"
    assert in_a_sitemap(text) is None
    assert as_a_property(text) == as_metadata(text) == "2024-06-19"


@pytest.mark.parametrize(
    "text",
    [
        "1718784000",
        "/Date(1718784000000+0200)/",
        "2024-06-19 08:00:00 +0000 UTC",
        "2024-06-19T10:00:00+02:00[Europe/Paris]",
        "2024-06-19CEST10:00:00+02:00",
        "Mittwoch, 19. Juni 2024 10:00 CEST",
    ],
)
def test_a_time_as_a_content_management_system_writes_it(text):
    assert as_a_property(text) == "2024-06-19T08:00:00Z"


@pytest.mark.parametrize(
    "text",
    [
        "Wed, 06/19/2024 - 10:00",
        "10:00, 19 June 2024",
        "Posted on June 19, 2024",
        "mercredi 19 juin 2024",
        "miércoles, 19 de junio de 2024",
        "19 июня 2024 г.",
        "2024. 6. 19.",
    ],
)
def test_a_day_as_a_page_shows_it(text):
    assert as_a_property(text) == "2024-06-19"


@pytest.mark.parametrize(
    "text", ["bis 19. Juni 2024", "19 juin 2024 - 2 juillet 2024", "1. 2. 2024"]
)
def test_a_span_or_an_ambiguous_day_in_another_language_is_left_out(text):
    assert as_a_property(text) is None
