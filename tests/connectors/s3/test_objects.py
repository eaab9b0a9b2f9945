import gzip

import pytest

from jobs.policy.content.results import Answer as Verdict
from jobs.policy.content.results import ErrorCause, Failed
from tests.connectors.contract import DOCUMENTS
from tests.connectors.s3.scripted import BucketSource, s3_error
from tests.site import Answer, prose

pytestmark = pytest.mark.slow


def test_keys_that_no_file_system_could_hold(store):
    keys = ["a//b", "/a", "a/../b", "../up", "..", ".", "a", "a/b", "b", "a/.", " ", "n\n\x00"]
    documents = {key: prose(number) for number, key in enumerate([*keys, "ä" * 509])}
    for marker in ("", "a/", "a_$folder$", ".git/config", "a/~$b.docx"):
        store.put(marker, "x")
    store.put("folder", "", Content_Type="application/x-directory")
    (source := BucketSource(store, documents)).crawl()
    hidden = dict.fromkeys([".", "..", "a/."], "")  # like .netrc, these are found by name only
    assert source.by_key() == documents | hidden
    assert set(store.downloads) == {*documents, "folder"}
    store.put("new", prose(99))
    source.crawl()
    assert store.downloads == ["new"]


def test_a_store_that_takes_a_key_for_a_path_gives_no_other_object(store):
    store.script = lambda asked: asked.key and Answer("Pay", headers={"ETag": '"other"'})
    (source := BucketSource(store, {"../pay.txt": prose(1)})).crawl()
    assert not source.by_key() and "file’s path" in source.reason("../pay.txt")


@pytest.mark.parametrize(
    "address", ["s3://bucket/docs2/a.txt", "s3://other/docs/a.txt", "s3://bucket/docs/..%2Fa.txt"]
)
def test_nothing_outside_the_start_addresses_is_asked_for(store, address):
    source = BucketSource(store, {}, rules=[("include", "s3://other/*")])
    assert source.read(address).answer == Verdict.DISALLOWED and not store.asked


def test_metadata_becomes_properties(store):
    metadata = {"title": "=?UTF-8?B?TMO2aG5l?=", "team": "hr", "odd": "=?none?Q?x?="}
    store.put("a.txt", prose(1)).headers = {f"X-Amz-Meta-{n}": v for n, v in metadata.items()}
    page = BucketSource(store, {}).read("a.txt").page
    assert page.title == "Löhne"
    assert (page.crawled["field:team"], page.crawled["field:odd"]) == (["hr"], ["=?none?Q?x?="])
    assert not [name for name in page.crawled if "amz" in name]


def test_file_types_and_files_that_are_found_by_name(store, limit):
    limit(body_mb=0.001)
    store.put("wrong.html", "<p>Quay", Content_Type="application/pdf")
    store.put("page", "<p>Crane", Content_Type="text/html")
    store.put("greek.txt", "Λιμάνι".encode("cp1253"), Content_Type="text/plain; charset=cp1253")
    store.put("packed.txt", gzip.compress(b"Dock"), Content_Encoding="gzip")
    store.put("film", "Not text", Content_Type="video/mp4")
    store.put("setup.exe", "Not text")
    store.put("large.txt", "word " * 1000)
    for number in range(10):  # a listing may be larger than a document
        store.put(f"{number}/", "")
    (source := BucketSource(store, {})).crawl()
    texts = {"wrong.html": "Quay", "page": "Crane", "greek.txt": "Λιμάνι", "packed.txt": "Dock"}
    assert source.by_key() == texts | {"film": "", "setup.exe": "", "large.txt": ""}
    assert "setup.exe" not in store.downloads and "larger than" in source.reason("large.txt")
    assert source.document("large.txt").size == 5000


@pytest.mark.parametrize("name", ["a.txt", "a.exe"])
def test_only_no_such_key_means_gone(store, name):
    source = BucketSource(store, {})
    assert source.read(name).answer == Verdict.GONE
    for answer in (s3_error(404, "NoSuchBucket"), Answer("<h1>Not found", 404), Answer(status=304)):
        store.script = lambda asked, answer=answer: answer
        assert isinstance(source.read(name), Failed)


def test_a_page_in_place_of_the_object_is_a_failure(store):
    store.script = lambda asked: Answer(lambda: [b"<h1>Maintenance"])
    assert "no ETag" in BucketSource(store, {}).read("a.txt").reason


def test_an_object_is_denied_only_while_the_bucket_is_not(store):
    source = BucketSource(store, DOCUMENTS)
    store.script = lambda asked: asked.key and s3_error(403, "AccessDenied")
    assert source.read("a.txt").cause == ErrorCause.DENIED
    store.script = lambda asked: s3_error(403, "AccessDenied")
    assert source.read("a.txt").cause == ErrorCause.OTHER


def test_a_signature_that_fails_for_one_key_does_not_pause_the_job(store):
    store.script = lambda asked: asked.key and s3_error(403, "SignatureDoesNotMatch")
    assert not BucketSource(store, {}).read("a.txt").refused


def test_a_download_is_conditional_and_has_its_own_stamp(bucket):
    """The object is put back between the listing and the download."""
    store = bucket.place
    store.put("a.txt", prose(4))
    store.script = lambda asked: asked.key and store.put("a.txt", DOCUMENTS["a.txt"]) and None
    bucket.crawl()
    assert store.site.asked(304) == ["/bucket/docs/a.txt"] and bucket.texts() == DOCUMENTS
    store.put("a.txt", prose(4))
    store.put("b.txt", prose(6))
    store.script = lambda asked: asked.key and store.put("a.txt", prose(5)) and None
    bucket.crawl()
    assert bucket.document("a.txt").etag == store.objects["a.txt"].etag.strip('"')


def test_an_object_that_is_archived_keeps_its_text(bucket):
    bucket.place.objects["a.txt"].archive("DEEP_ARCHIVE")
    for full in (False, True):
        assert not bucket.crawl(full=full).counts["failed"]
        assert bucket.texts() == DOCUMENTS and "GET a.txt" not in bucket.place.take_requests()


def test_an_archived_object_is_found_by_name_until_it_is_restored(store):
    (stored := store.put("a.txt", prose(1), x_amz_meta_title="Old plans")).archive()
    (source := BucketSource(store, {})).crawl()
    assert source.texts() == {"a.txt": ""} and "archived" in source.reason("a.txt")
    assert source.document("a.txt").content.title == "Old plans"
    store.asked.clear()
    stored.archive(restoring=True)
    for full in (False, True):
        source.crawl(full=full)
        assert not store.take_requests() and source.texts() == {"a.txt": ""}
    stored.restore()
    source.crawl()
    assert store.take_requests() == ["GET a.txt"] and source.texts() == {"a.txt": prose(1)}
    stored.archive()
    for full in (False, True):
        source.crawl(full=full)
        assert not store.take_requests() and source.texts() == {"a.txt": prose(1)}


def test_an_archive_tier_that_the_listing_does_not_show(bucket):
    store = bucket.place
    store.objects["a.txt"].archive("INTELLIGENT_TIERING")
    (new := store.put("new.txt", prose(4))).archive("INTELLIGENT_TIERING")
    assert not bucket.crawl(full=True).counts["failed"]
    assert bucket.texts() == DOCUMENTS | {"new.txt": ""}
    new.is_offline = False
    bucket.crawl(full=True)
    assert bucket.texts() == DOCUMENTS | {"new.txt": prose(4)}


def test_an_object_that_is_replaced_by_an_archived_one_loses_its_text(bucket, clock):
    """As with any document that has become empty, a second look must confirm it."""
    bucket.place.put("a.txt", prose(4)).archive()
    bucket.crawl()
    clock.skip(hours=2)
    bucket.crawl()
    assert bucket.texts() == DOCUMENTS | {"a.txt": ""}
