import pytest

from jobs.connectors.s3.pages import read_page
from tests.connectors.s3.scripted import bucket_listing

LAST = "<IsTruncated>false</IsTruncated>"
ENTRY = "<Contents><Key>p/a+b%2B</Key><ETag>&quot;1&quot;</ETag></Contents>"


def read(body):
    return read_page(body.encode(), "p/")


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("", "no listing"),
        ("<html><body>Sign in</body></html>", "web page"),
        ("<ListAllMyBucketsResult/>", "no listing"),
        ("<Error><Code>InternalError</Code></Error>", "sent an error"),
        (bucket_listing(LAST + ENTRY)[:-5], "cut off"),
        ('<!DOCTYPE x [<!ENTITY e "p/a">]>' + bucket_listing(LAST), "not valid"),
        (bucket_listing(ENTRY), "no IsTruncated"),
        (bucket_listing("<IsTruncated>true</IsTruncated>" + ENTRY), "no token"),
        (bucket_listing(LAST + ENTRY.replace("p/", "q/")), "outside the prefix"),
        (bucket_listing(LAST + ENTRY + "<Contents><ETag>2</ETag></Contents>"), "without a key"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_page_that_is_not_whole_is_a_failure(body, told):
    assert told in read(body).reason


def test_keys_are_decoded_only_if_the_answer_says_so():
    assert read(f"<ListBucketResult>{LAST}{ENTRY}</ListBucketResult>") == (["a+b%2B"], ["1"], "")
    assert read(bucket_listing(f"{LAST}{ENTRY}<EncodingType>url</EncodingType>")).paths == ["a b+"]


def test_only_a_class_that_must_be_restored_counts_as_archived():
    classes = ("GLACIER_IR", "GLACIER", "DEEP_ARCHIVE")
    entries = (ENTRY.replace("<ETag>", f"<StorageClass>{c}</StorageClass><ETag>") for c in classes)
    assert read(bucket_listing(LAST + "".join(entries))).stamps == ["1", "1 archived", "1 archived"]
