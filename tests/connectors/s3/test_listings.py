from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.connectors.s3 import inventory
from jobs.models import Host
from tests.connectors.contract import DOCUMENTS
from tests.connectors.s3.scripted import BucketSource, bucket_listing, s3_error
from tests.crawler import counts, set_quotas
from tests.site import Answer, moved, prose

pytestmark = pytest.mark.slow


def empty_page(token):
    more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>"
    return Answer(bucket_listing(more))


@pytest.mark.parametrize(
    ("second_page", "told"),
    [
        (lambda asked: s3_error(403, "AccessDenied"), "may not list"),
        (lambda asked: empty_page(asked.token), "repeated"),
        (lambda asked: empty_page(asked.token + "x"), "does not end"),
    ],
)
def test_a_listing_that_fails_half_way_removes_nothing(bucket, monkeypatch, second_page, told):
    monkeypatch.setattr(inventory, "MOST_EMPTY_PAGES", 3)
    bucket.place.page_size = 1
    bucket.place.script = lambda asked: asked.token and second_page(asked)
    assert counts(bucket.crawl()).keys() <= {"failed", "unchanged"}
    assert told in bucket.reason("") and bucket.texts() == DOCUMENTS


def test_a_page_is_tried_again_without_starting_over(bucket):
    store = bucket.place
    troubles = [s3_error(503, "SlowDown"), s3_error(500, "InternalError"), *[Answer(status=0)] * 2]
    store.page_size = 1
    store.script = lambda asked: asked.token == "a+/=2" and troubles and troubles.pop()
    store.put("z.txt", prose(4))
    assert not bucket.crawl().counts["failed"] and "z.txt" in bucket.texts()
    tokens = [asked.token[-1:] for asked in store.asked if asked.key is None]
    assert tokens == ["", "1", "2", "2", "2", "2", "2", "3"]


def test_throttling_slows_the_bucket_down(bucket):
    bucket.place.script = lambda asked: s3_error(503, "SlowDown", Retry_After="600")
    bucket.start()
    bucket.work()
    host = Host.objects.get()
    assert host.slowdown and host.retry_after > timezone.now() + timedelta(minutes=9)
    assert len(bucket.place.asked) == 1


def test_a_listing_goes_on_where_a_quota_stopped_it(store, clock):
    store.page_size = 1
    set_quotas("bucket/docs/#2")
    (source := BucketSource(store, DOCUMENTS)).start()
    for _ in range(4):
        before = len(store.asked)
        source.work()
        assert len(store.asked) - before <= 2
        clock.skip(hours=25)
    assert source.texts() == DOCUMENTS
    assert [asked.token[-1:] for asked in store.asked if asked.key is None] == ["", "1", "2"]


def test_without_subfolders_they_are_not_listed(store):
    (source := BucketSource(store, DOCUMENTS, subfolders=False)).crawl()
    assert source.texts().keys() == {"a.txt"} and store.asked[0].query["delimiter"] == "/"
    source.edit(subfolders=True)
    source.crawl()
    assert source.texts() == DOCUMENTS


def test_the_buckets_region_is_followed_and_remembered(store):
    elsewhere = s3_error(301, "PermanentRedirect", x_amz_bucket_region="eu-west-1")
    store.script = lambda asked: (
        "/eu-west-1/s3/" not in asked.headers["Authorization"] and elsewhere
    )
    (source := BucketSource(store, DOCUMENTS)).crawl()
    source.crawl()
    assert source.texts() == DOCUMENTS and len(store.site.asked(301)) == 1


@pytest.mark.parametrize(("regions", "requests"), [(["x.test/"], 1), (["one", "two"], 2)])
def test_a_region_is_followed_once_and_only_if_it_is_one(store, regions, requests):
    store.script = lambda _: s3_error(301, "PermanentRedirect", x_amz_bucket_region=regions.pop())
    assert "another region" in BucketSource(store, {}).read().reason
    assert len(store.asked) == requests


def test_a_redirect_is_not_followed(store):
    store.script = lambda asked: moved(f"{store.site.origin}/elsewhere", 307)
    assert "not followed" in BucketSource(store, {}).read().reason and len(store.asked) == 1


def test_a_prefix_without_objects_says_so(store):
    assert "No object lies under" in BucketSource(store, {}).crawl().problems[0]
