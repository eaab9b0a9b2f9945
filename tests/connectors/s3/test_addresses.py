import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jobs.connectors import kind_for
from jobs.connectors.base import AddressError
from jobs.connectors.results import escaped_path
from jobs.connectors.s3.addresses import key_of
from jobs.connectors.s3.calls import BucketCall, listing_call
from jobs.connectors.s3.connector import S3Connector


@pytest.mark.parametrize(
    ("typed", "prefix"),
    [
        (" S3://bucket ", ""),
        ("s3://bucket/a/b", "a/b/"),
        ("s3://bucket/Q1 #2?/50% a+b/", "Q1 #2?/50% a+b/"),
        ("s3://bucket/at=10%3A30", "at=10%3A30/"),
        ("s3://bucket/%41", "%41/"),
        ("s3://bucket/a%20b", "a b/"),
        ("s3://bucket/a%2520b", "a%20b/"),
        ("s3://bucket/Plan ä %282%29", "Plan ä (2)/"),  # as the screens show it
        ("s3://bucket//a//b/../c", "/a//b/../c/"),
        ("s3://bucket/a/?shard-3a/", "a/?shard-3a/"),
    ],
)
def test_a_typed_prefix_is_taken_whole(typed, prefix):
    stored = kind_for(typed).start_address(typed)
    assert key_of(stored) == prefix and S3Connector.start_address(stored) == stored


@pytest.mark.parametrize(
    "rest",
    [
        *("", "ab", "Bucket", "a..b", "-abc", "a b c", "abc?x", "minio:9000/b"),
        *("abc//", "abc/a\nb", "key:sec/ret@abc", "key:secret@abc", "abc/" + "ä" * 513),
    ],
    ids=lambda rest: ascii(rest[:20]),
)
def test_a_bad_address_is_refused(rest):
    with pytest.raises(AddressError) as refused:
        S3Connector.start_address(f"s3://{rest}")
    assert "sec" not in str(refused.value)


@given(st.text("a/.%2E ?#+\x01ä", min_size=1, max_size=8))
@example("..")
def test_a_stored_address_reads_as_itself_and_gives_its_key(path):
    address = f"s3://bucket/p/{escaped_path(path)}"
    assert key_of(address) == f"p/{path}"
    folder = address[: address.rindex("/") + 1]
    for stored in (address, folder, f"{folder}?shard-3a/"):
        assert S3Connector.read_address(stored) == stored


@pytest.mark.parametrize(
    ("bucket", "endpoint", "region", "url"),
    [
        ("abc", "", "eu-west-1", "https://abc.s3.eu-west-1.amazonaws.com/"),
        ("a.c", "", "eu-west-1", "https://s3.eu-west-1.amazonaws.com/a.c"),
        ("abc", "", "cn-north-1", "https://abc.s3.cn-north-1.amazonaws.com.cn/"),
        ("abc", "http://store.test/s3", "eu-west-1", "http://store.test/s3/abc"),
    ],
)
def test_where_a_request_goes(bucket, endpoint, region, url):
    listing = listing_call(f"s3://{bucket}/a%20b/", {}).url(endpoint, region)
    assert listing == f"{url}?list-type=2&encoding-type=url&prefix=a%20b%2F"
    download = BucketCall(f"s3://{bucket}/a/..%2Fb%2B").url(endpoint, region)
    assert download == f"{url.removesuffix('/')}/a/../b%2B"


def test_the_address_that_people_open():
    connector = S3Connector({"open_as": "https://files.test/"}, "s3://bucket/p/")
    assert connector.display_address("s3://bucket/p/a%20b") == "https://files.test/a%20b"
    assert connector.stored_address("https://files.test/a%20b") == "s3://bucket/p/a%20b"
    assert connector.stored_address("https://other.test/a") == "https://other.test/a"
