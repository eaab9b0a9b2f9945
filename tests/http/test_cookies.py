import pytest

from jobs.http.cookies import LOGIN, most_needed, to_store
from tests.site import html


def sent_next_time(crawler, path="/"):
    crawler.crawl({path: html("no cookie")})
    return next(r for r in crawler.site.requests if r.path == path).headers.get("Cookie")


@pytest.mark.parametrize(
    "lifetime", ["Max-Age=100", "max-age = 100; Expires=Fri, 01 Jan 2100 00:00:00 GMT"]
)
def test_max_age_counts_from_when_the_cookie_was_set(crawled, later, lifetime):
    crawler = crawled({"/": html("home", Set_Cookie=f"a=1; {lifetime}")})
    later(60)
    assert sent_next_time(crawler) == "a=1"
    later(120)
    assert sent_next_time(crawler) is None


@pytest.mark.parametrize("end", ["Max-Age=0; Path=/", "expires=Thu, 01 Jan 1970 00:00:00 GMT"])
def test_a_cookie_that_was_deleted_stays_deleted_until_it_is_set_again(crawled, end):
    headers = [f"a=; {end}", "a=1", f"a=; {end}", "a=2"]
    pages = {f"/{n}": html(f"page {n}", f"/{n + 1}", Set_Cookie=h) for n, h in enumerate(headers)}
    crawler = crawled({**pages, "/3": html("last")}, start="/0")
    assert sent_next_time(crawler, "/0") is None
    crawler.crawl({"/0": pages["/3"], "/4": html("end")})
    assert sent_next_time(crawler, "/0") == "a=2"


def test_cookies_of_many_folders_do_not_push_a_login_out():
    cookies = {LOGIN: ["{}"], **to_store("http://a.test/in", ["session=1"])}
    needed = set(cookies)
    for n in range(400):
        cookies |= to_store(f"http://a.test/{n}/page", ["seen=1"])
    assert len(most_needed(cookies)) == 300
    assert needed < most_needed(cookies).keys()


def test_cookies_of_one_name_in_two_folders_are_two(crawled):
    pages = {f"/{name}/x": html(name, Set_Cookie=f"n={name}") for name in "ab"}
    crawler = crawled(pages, starts=list(pages))
    crawler.site.pages = {"*": html("no cookie")}
    assert [sent_next_time(crawler, path) for path in pages] == ["n=a", "n=b"]


def test_of_cookies_that_were_stored_without_their_time_those_with_max_age_are_over(crawled):
    crawler = crawled({"/": html("home")})
    job, address = crawler.job, crawler.address("/")
    job.cookies = {"a": [address, "a=1; Max-Age=3600"], "b": [address, "b=2"]}
    job.save()
    assert sent_next_time(crawler) == "b=2"
