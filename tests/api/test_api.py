import pytest

from tests.site import error, fan, html

pytestmark = pytest.mark.django_db


def test_a_source_reads_as_it_was_written_less_its_secret(api):
    login = {"method": "basic", "user": "ada", "secret": "sesame"}
    given = {"start_addresses": ["a.test"], "max_depth": 2, "login": login}
    made = api("POST", "/sources", given, 201)
    assert (made["start_addresses"], made["login"]["secret"]) == (["https://a.test/"], "(stored)")
    path = f"/sources/{made.pop('id')}"
    del made["follows"]
    assert api("PATCH", path, made)["follows"] == []
    changed = api("PATCH", path, {"rules": [{"action": "exclude", "pattern": "/old/"}]})
    assert (changed["max_depth"], "crawl rules changed" in changed["follows"][0]) == (2, True)
    api("DELETE", path, status=204)
    api("GET", path, status=404)


def test_an_edit_of_what_has_changed_since_is_refused(api, crawler_of):
    path = f"/sources/{crawler_of({}).source.pk}"
    api("GET", path)
    seen = {"If-Match": api.response["ETag"]}
    api("PATCH", path, {"delay": 1}, **seen)
    api("PATCH", path, {"delay": 2}, 412, **seen)


@pytest.mark.parametrize(
    ("path", "body", "key"),
    [
        ("/sources", {"start_addresses": ["a.test"], "max_dept": 1}, "max_dept"),
        ("/sources", {"start_addresses": ["a.test", "ftp://b.test"]}, "start_addresses[1]"),
        ("/sources", {"start_addresses": ["/usr/share"]}, "start_addresses[0]"),
        ("/quotas", {"site": "a.test", "per_hour": -1}, "per_hour"),
        ("/host-rules", {"pattern": "*", "delay_expression": "1 +"}, "delay_expression"),
        ("/outputs", {"name": "o", "kind": "folder", "path": "/usr/share"}, "path"),
        ("/changes", {"addresses": ["ftp://a.test"]}, "addresses[0]"),
    ],
)
def test_a_refusal_names_the_key(api, path, body, key):
    assert [problem["key"] for problem in api("POST", path, body, 422)["problems"]] == [key]


def test_a_job_is_run_and_its_results_are_paged(api, crawler_of):
    crawler = crawler_of(fan(4))
    job = f"/jobs/{crawler.source.pk}"
    api("POST", f"{job}/pause", status=409)
    crawl = api("POST", f"{job}/full")["crawl"]["id"]
    crawler.work()
    assert api("GET", job)["last_crawl"]["added"] == 5
    for path in (
        f"/sources/{crawler.source.pk}/documents?",
        f"/crawls/{crawl}/log?",
        "/search?q=is&",
    ):
        pages = [api("GET", f"{path}limit=2")]
        while cursor := pages[-1]["next"]:
            pages.append(api("GET", f"{path}limit=2&cursor={cursor}"))
        items = [str(item) for page in pages for item in page["items"]]
        assert (len(pages), len(items), len(set(items))) == (3, 5, 5), path
    assert api("GET", f"/documents/{crawler.document('/1').pk}")["text"] == "This is leaf 1."
    assert api("GET", f"/explain?address={crawler.address('/1')}")["sources"][0]["indexed"]


def test_an_approval_that_gives_an_old_count_removes_nothing(api, crawled):
    crawler = crawled(fan(6))
    crawler.crawl({"/": fan(0)["/"]})
    approve = f"/jobs/{crawler.source.pk}/approve-removals"
    for held, status, indexed in ((5, 409, 7), (6, 200, 1)):
        api("POST", f"{approve}?held={held}", status=status)
        crawler.settle()
        assert len(crawler.index()) == indexed


def test_a_cms_reports_an_edited_a_deleted_and_a_new_page(api, crawled):
    crawler = crawled(fan(3))
    home = html("home", "/1", "/2", "/3", "/new")
    crawler.site.pages |= {"/": home, "/1": html("edited"), "/2": error(404), "/new": html("new")}
    crawler.site.requests.clear()
    addresses = [*map(crawler.address, ("/1", "/2", "/new")), "elsewhere.test"]
    receipts = api("POST", "/changes", {"addresses": addresses}, 202)
    assert [one["checks"] for one in receipts] == [1, 1, 1, 0]
    crawler.work()
    assert (crawler.index(), crawler.text("/1")) == ({"/", "/1", "/3", "/new"}, "This is edited.")
    assert "/3" not in crawler.site.asked()


def test_schedules_quotas_and_host_rules(api, crawler_of):
    schedules = f"/sources/{crawler_of({}).source.pk}/schedules"
    for path, given, method, change in [
        (schedules, {"kind": "full", "weekdays": ["sun"]}, "PATCH", {"start": "04:30"}),
        ("/quotas", {"site": "a.test", "per_hour": 5}, "PUT", {"site": "a.test", "per_hour": 9}),
        ("/host-rules", {"pattern": "a.test", "delay": 2}, "PATCH", {"connections": 1}),
    ]:
        one = f"{path}/{api('POST', path, given, 201)['id']}"
        api(method, one, change)
        assert api("GET", path)["items"][0].items() >= (given | change).items()
        api("DELETE", one, status=204)
        assert api("GET", path)["items"] == []


def test_an_output_is_added_filled_and_audited(api, crawled, settings, tmp_path):
    settings.HOME, crawler = tmp_path, crawled(fan(2))
    given = {"name": "files", "kind": "folder", "path": "files"}
    path = f"/outputs/{api('POST', '/outputs', given, 201)['id']}"
    assert api("POST", f"{path}/test")["works"]
    api("PATCH", f"/sources/{crawler.source.pk}", {"outputs": ["files"]})
    crawler.settle()
    audit = api("POST", f"{path}/audits", status=202)["id"]
    crawler.settle()
    assert (api("GET", path)["sent"], api("GET", f"/audits/{audit}")["matching"]) == (3, 3)


def test_a_browser_is_sent_to_the_login_for_the_docs(client):
    assert client.get("/api/v1/docs", headers={"Accept": "text/html"}).url.startswith("/login/")


def test_a_crawl_rule_that_would_be_read_as_a_server_is_refused(api):
    given = {"start_addresses": ["a.test"], "rules": [{"action": "exclude", "pattern": "a.pdf"}]}
    assert "write */a.pdf$" in str(api("POST", "/sources", given, 422))


def test_a_host_rule_says_when_it_is_hidden(api):
    api("POST", "/host-rules", {"pattern": "*"}, 201)
    made = api("POST", "/host-rules", {"pattern": "docs*"}, 201)
    assert (made["position"], made.get("hidden")) == (0, None)
    assert "host rule 1 (*)" in api("PATCH", f"/host-rules/{made['id']}", {"position": 1})["hidden"]
