from tests.site import error, fan


def test_the_errors_are_those_of_the_last_day(crawled, visit, clock):
    crawler = crawled(fan(3) | {"/1": error(403), "/2": error(403)})
    assert "2 failures in the last day" in visit("/").text("#errors")
    clock.skip(days=2)
    screen = visit("/")
    assert (screen.text("#errors p"), screen.text("#errors li")) == (
        "0 failures in the last day.",
        "",
    )
    crawler.crawl(fan(3) | {"/2": error(403)})
    screen = visit("/")
    assert (screen.text("#errors p a"), screen.text("#errors li")[:4]) == ("1 failure", "1 × ")


def test_a_failure_counts_though_the_crawl_then_removed_its_document(crawled, visit):
    crawler = crawled(fan(3), failure_crawls=1, failure_days=0)
    assert crawler.crawl({"/1": error(403)}).removed == 1
    screen = visit("/")
    assert (screen.text("#errors p a"), screen.text("#errors li")[:4]) == ("1 failure", "1 × ")


def test_a_source_whose_documents_mostly_fail_needs_attention(crawled, visit):
    crawler = crawled(fan(6), name="Legal")
    assert visit("/sources/?attention=1").text("#no-match")
    crawler.crawl({f"/{n}": error(403) for n in range(1, 7)})
    assert "Most documents of Legal fail" in visit("/").text()
    assert "Most documents fail" in visit("/sources/?attention=1").text("#sources")
