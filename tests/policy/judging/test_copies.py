import pytest

from jobs.policy.content.results import Page
from jobs.policy.judging.copies import says_much_the_same
from jobs.policy.judging.not_found import echo_key, probe_addresses
from jobs.policy.judging.text_comparison import Version
from tests.site import prose

SITE = "https://example.com"
ARTICLE = prose(1, 100)


def rooms(first):
    return "\n".join(f"Room {n} is free" for n in range(first, first + 20))


@pytest.mark.parametrize(
    ("text", "canonical", "holds"),
    [
        (f"Print this page\n{ARTICLE}", f"{ARTICLE}\nShare it with a friend", True),
        (
            "请在北京办公室提交报销申请，并附上发票。打印",
            "请在北京办公室提交报销申请，并附上发票。",
            True,
        ),
        ("", ARTICLE, True),
        (ARTICLE, "", False),
        (f"{ARTICLE} {prose(2, 100)}", ARTICLE, False),
        (ARTICLE, f"{ARTICLE} {prose(2, 300)}", False),
        (rooms(21), rooms(1), False),
    ],
    ids=["print", "Chinese", "empty", "an empty one", "all parts", "a home page", "page two"],
)
def test_when_a_canonical_address_holds(text, canonical, holds):
    assert says_much_the_same(Version("Title", text), Version("Title", canonical)) == holds


@pytest.mark.parametrize(
    ("path", "quoted", "of_probe"),
    [
        ("/a/b?c=1", f"{SITE}/a/b?c=1", f"{SITE}/no-such"),
        ("/a/b?c=1", "/a/b", "/no-such"),
        ("/caf%C3%A9/", "/café", "/no-such"),
        ("/a/fees", "“fees”", "“no-such”"),
        ("/a/old-fees.html", "old-fees.html", "no-such"),
    ],
)
def test_a_quoted_address_makes_no_difference(path, quoted, of_probe):
    def key(address, said):
        return echo_key(Page("Sorry", f"We have no page {said}."), SITE + address)

    assert key(path, quoted) == key("/no-such", of_probe) is not None


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Request 9f2c41d7ab", "Request 1234567890", True),
        (
            "Id 12345678-0a1b-4c2d-8e3f-abcdefabcdef",
            "Id f3b0c442-98fc-1c14-9afb-4c8996fb9242",
            True,
        ),
        ("At 2024-03-05T09:15:02.123Z", "At 2024-03-06T23:00:41.9Z", True),
        ("Tue, 5 Mar 2024 9:15 AM", "Wed, 06 Mar 2024 11:00 PM", True),
        ("Made in 0.023 seconds", "Made in 1.2 seconds", True),
        ("At 10:00 it was 21 degrees", "At 11:00 it was 23 degrees", False),
        ("Closed on 2024-03-05\nAt 10:00", "Closed on 2024-03-06\nAt 10:00", False),
    ],
)
def test_the_time_and_id_of_a_request_make_no_difference(one, other, is_same):
    own, its = (
        echo_key(Page("Sorry", f"No such page.\n{said}"), f"{SITE}/x") for said in (one, other)
    )
    assert (own is not None, own == its) == (True, is_same)


def test_a_pages_own_subject_is_no_quotation():
    assert echo_key(Page("fees", "Our fees, and/fees or /feesch"), f"{SITE}/fees") is None
    assert echo_key(Page("Photo", "Photo /2024/a.jpg"), f"{SITE}/2024/a.jpg") is None


@pytest.mark.parametrize(
    ("paths", "probe"),
    [
        ("/a /b/c", "/X"),
        ("/d/e/a /d/e/b /404", "/d/e/X"),
        ("/d/a.aspx /d/b.aspx", "/d/X.aspx"),
        ("/d/a/ /d/b/", "/d/X/"),
        ("/d/ /d/a /d/b", "/X"),
        ("/d/2019/a /d/2019/b", "/d/X"),
        ("/d/a /d/a/ /d/a/index.html /d/a?b=1 /d/A.html", "/X"),
    ],
)
def test_where_the_probe_goes(paths, probe):
    assert probe_addresses([SITE + path for path in paths.split()], "X")[0] == SITE + probe
