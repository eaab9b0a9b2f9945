from tests.crawler import counts
from tests.extract.containers.builders import archive
from tests.site import Answer, html


def test_an_archive_past_the_size_limit_is_found_by_name_and_not_downloaded(crawled):
    sent = []

    def endless():
        while len(sent) < 1000:
            sent.append(1)
            yield bytes(2**20)

    zipped = {"Content-Type": "application/zip"}
    named = {"Content-Type": "application/octet-stream"}
    named["Content-Disposition"] = 'attachment; filename="kit.zip"'
    crawler = crawled(
        {
            "/": html("home", "/big.zip", "/get.php"),
            "/big.zip": Answer(endless, headers=zipped | {"Content-Length": str(1000 * 2**20)}),
            "/get.php": Answer(archive({"a.txt": "words"}), headers=named),
        }
    )
    assert counts(crawler.job.last_crawl) == {"added": 3}
    assert (crawler.text("/big.zip"), crawler.text("/get.php")) == ("", "a.txt\nwords")
    assert len(sent) < 32
