import pytest
from django.utils import timezone

from jobs.engine.run import advance
from tests.crawler import counts
from tests.site import Answer, chain, error, html, moved

LOGIN = Answer("<form>Sign in <input type=password></form>")


def canonical(text, target, *links):
    return html(text, *links, head=f'<link rel="canonical" href="{target}">')


def test_only_a_redirects_final_target_is_indexed(crawled):
    refresh = Answer('<meta http-equiv="Refresh" content="0; URL=\'/c\'">')
    crawler = crawled({"/": moved("/a"), "/a": moved("/b", 301), "/b": refresh, "/c": html("c")})
    assert crawler.index() == {"/c"}
    assert crawler.document("/c").distances == (0, 3, 0)
    assert crawler.reason("/a") == f"It redirects to {crawler.address('/b')}"
    assert counts(crawler.crawl()) == {"unchanged": 1}


def test_a_page_that_becomes_a_redirect_is_replaced_by_its_target(crawled):
    crawler = crawled(chain(3))
    crawler.crawl({"/1": moved("/new"), "/new": html("new")})
    assert crawler.index() == {"/", "/new"}


@pytest.mark.parametrize(
    ("target", "answer", "reason"),
    [
        ("/x", error(500), "500 Internal Server Error"),
        ("/x", LOGIN, "login page"),
        ("/x", moved("/1"), "Redirect loop"),
        ("http://sso.test/adfs/ls?x=1", None, "login page"),
    ],
)
def test_a_new_redirect_that_leads_nowhere_is_a_failure(crawled, target, answer, reason):
    crawler = crawled(chain(3))
    assert crawler.crawl({"/1": moved(target), "/x": answer}).removed == 0
    assert crawler.index() == {"/", "/1", "/2"}
    assert reason in crawler.reason("/1")
    assert counts(crawler.crawl(chain(3))) == {"unchanged": 3}


def test_a_redirect_that_turns_to_a_failing_page_keeps_what_it_led_to(crawled):
    crawler = crawled({"/": moved("/en"), "/en": html("en"), "/down": error(500)})
    crawler.crawl({"/": moved("/down")})
    assert crawler.index() == {"/en"}


@pytest.mark.parametrize("loop", [{"/a": moved("/a")}, {"/a": moved("/b"), "/b": moved("/a")}])
def test_a_redirect_loop_fails_one_document(crawled, loop):
    crawler = crawled({"/": html("home", "/a"), **loop})
    assert counts(crawler.first) == {"added": 1, "failed": 1}
    assert "Redirect loop" in crawler.reason("/a")
    assert counts(crawler.crawl()) == {"unchanged": 1, "failed": 1}


def test_redirects_that_never_repeat_end_at_the_limit(crawled, limit):
    limit(redirects_in_a_row=5)
    crawler = crawled({"/": html("home", "/x"), "*": lambda request: moved(request.path + "x")})
    assert counts(crawler.first) == {"added": 1, "failed": 1}
    assert "CRAWLADMIN_MAX_REDIRECTS_IN_A_ROW" in crawler.reason("/xxxxxx")


@pytest.mark.parametrize("by_way_of", ["/", "/gate"])
def test_a_redirect_that_sets_a_cookie_and_returns_works(crawled, by_way_of):
    gate = moved("/", **{"Set-Cookie": "seen=1; Path=/"})

    def home(request):
        if request.headers["Cookie"] == "seen=1":
            return html("home")
        return gate if by_way_of == "/" else moved("/gate")

    crawler = crawled({"/": home, "/gate": gate})
    assert (crawler.index(), counts(crawler.first)) == ({"/"}, {"added": 1})
    crawler.crawl()
    assert crawler.site.asked() == ["/"]


def test_a_redirect_to_another_spelling_is_the_same_document(crawled):
    crawler = crawled({"/": html("home", "/a?gclid=1"), "/a?gclid=1": moved("/a"), "/a": html("a")})
    assert crawler.index() == {"/", "/a"}


def test_a_location_that_is_not_utf_8_is_requested_as_sent(crawled):
    assert crawled({"/": moved("/caf\xe9"), "/caf%E9": html("café")}).index() == {"/caf%E9"}


def test_the_canonical_choice_is_made_again_from_stored_text(crawled):
    pages = {"/": html("home", "/c"), "/c": canonical("real", "/old")}
    crawler = crawled({**pages, "/old": moved("/real"), "/real": html("real")})
    assert (crawler.index(), counts(crawler.first)) == ({"/", "/real"}, {"added": 2})
    assert crawler.address("/real") in crawler.reason("/c")

    crawler.crawl({"/real": error(404)})
    assert (crawler.index(), crawler.site.asked(200)) == ({"/", "/c"}, [])
    assert crawler.reason("/c") == "It is in scope, and was read."
    crawler.crawl({"/real": html("real")})
    assert crawler.index() == {"/", "/real"}


def test_a_canonical_cycle_indexes_its_lowest_address(crawled):
    crawler = crawled(
        {"/": html("home", "/b"), "/b": canonical("a", "/a"), "/a": canonical("a", "/b")}
    )
    assert crawler.index() == {"/", "/a"}


def test_a_canonical_address_out_of_scope_leaves_the_page_indexed(crawled):
    assert crawled({"/": canonical("staging", "http://live.test/")}).index() == {"/"}


def test_a_canonical_header_counts_too(crawled):
    pages = {
        "/": html("a", Link='</style>; rel=preload, </a>; rel="canonical"'),
        "/a": html("a"),
    }
    assert crawled(pages).index() == {"/a"}


def test_the_end_of_a_crawl_starts_over_after_a_turn_in_its_middle(crawled):
    crawler = crawled(chain(3))
    crawler.site.pages |= {"/1": moved("/loop"), "/loop": moved("/1")}
    crawler.start()
    while crawler.job.crawl:
        crawler.fetch_until(lambda: False)
        advance.step(crawler.job_id, timezone.now())
    assert (crawler.job.last_crawl.failed, crawler.job.indexed) == (1, 3)


def test_a_page_that_has_moved_often_is_not_taken_for_a_long_chain(crawled, limit):
    limit(redirects_in_a_row=2)
    crawler = crawled({"/": html("home", "/0"), "/0": html("page")})
    for n in range(4):
        crawler.crawl(
            {"/": html("home", f"/{n}"), f"/{n}": moved(f"/{n + 1}"), f"/{n + 1}": html("page")}
        )
    assert crawler.index() == {"/", "/4"}
