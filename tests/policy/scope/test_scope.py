import pytest

from jobs.policy.addresses.identity import Identity
from jobs.policy.addresses.patterns import PatternError, parse_pattern
from jobs.policy.scope.crawl_rules import Action, CrawlSetting, Scope, ScopeRule, trap_in


def scope(setting="server", rules=(), start="http://a.test/docs/"):
    rules = [ScopeRule(Action(action), parse_pattern(pattern)) for action, pattern in rules]
    return Scope(CrawlSetting(setting), [start], rules, Identity())


@pytest.mark.parametrize(
    ("pattern", "address", "matches"),
    [
        ("http://example.com/docs", "https://www.example.com/DOCS/a", True),
        ("WWW.example.com", "http://example.com/", True),
        ("example.com", "http://example.com.evil.test/", False),
        ("example.com/docs", "http://other.test/example.com/docs", False),
        ("127.0.0.1:81", "http://127.0.0.1:8100/", False),
        ("example.com/a$", "http://example.com/ab", False),
        ("*.txt$", "http://a.test/b/c.txt", True),
        ("*.txt$", "http://a.test/c.txt.html", False),
        ("http://*/print/*", "https://a.test/x/print/y", True),
        ("/hr/", "http://a.test/hr/x", True),
        ("/hr/", "http://a.test/old/hr/x", False),
        ("*?page=", "http://a.test/x?page=2", True),
        ("a.test/büro plan", "http://a.test/b%C3%BCro%20plan", True),
        ("domain:example.com", "https://a.b.example.com:81/", True),
        ("domain:example.com", "https://notexample.com/", False),
        ("domain:example.com", "https://a.test/x.example.com/", False),
        (r"regex:/\d{4}/", "http://a.test/2024/x", True),
    ],
)
def test_patterns(pattern, address, matches):
    assert parse_pattern(pattern).matches(address) is matches


def test_match_case():
    pattern = parse_pattern("a.test/Docs", match_case=True)
    assert pattern.matches("http://a.test/Docs")
    assert not pattern.matches("http://a.test/docs")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("regex:(a", "not valid"),
        ("regex:a(?!b)", "Look-around"),
        ("domain:a.test/x", "not a domain"),
        ("regex:", "empty"),
        ("?page=", r"write \*\?page="),
        (".pdf", r"write \*\.pdf"),
    ],
)
def test_bad_patterns_say_why(pattern, cause):
    with pytest.raises(PatternError, match=cause):
        parse_pattern(pattern)


@pytest.mark.parametrize(
    ("setting", "address", "action"),
    [
        ("server", "https://www.a.test/other", "include"),
        ("server", "http://sub.a.test/", "exclude"),
        ("server", "http://a.test/logo.PNG", "exclude"),
        ("folder", "http://a.test/docs/deep/x", "include"),
        ("folder", "http://a.test/docs", "include"),
        ("folder", "http://a.test/docs-old/", "exclude"),
        ("custom", "http://b.test/", "include"),
    ],
)
def test_crawl_settings(setting, address, action):
    assert scope(setting).judge(address).action == action


def test_the_first_matching_rule_decides_and_is_named():
    judged = scope(rules=[("follow", "*/tags/*"), ("exclude", "*/tags/old")]).judge
    assert judged("http://a.test/tags/old")[:3] == (
        "follow",
        "Crawl rule 1 (*/tags/*) follows its links without indexing it.",
        "rules",
    )


def test_a_rule_adds_only_a_server_that_it_names():
    judged = scope(rules=[("include", "*/docs/*"), ("include", "domain:b.test")]).judge
    assert judged("http://wiki.b.test/x").action == "include"
    assert judged("http://c.test/docs/x").action == "exclude"


def test_only_spelled_out_servers_count_as_named():
    rules = [("include", "b.test:81/"), ("include", "regex:c"), ("exclude", "d.test")]
    named = scope(rules=rules).names
    hosts = ["www.a.test", "a.test:81", "b.test:81", "b.test", "c.test", "d.test"]
    assert [host for host in hosts if named(f"https://{host}/")] == ["www.a.test", "b.test:81"]


@pytest.mark.parametrize(
    ("path", "is_trap"),
    [
        ("/a/b/a/b/a/b/", False),
        ("/a/b/a/b/a/b/a", True),
        ("/?x=1&x=2&x=3", False),
        ("/?x&x&x=&x=4", True),
    ],
)
def test_more_than_three_repeats_are_a_trap(path, is_trap):
    assert bool(trap_in(f"http://a.test{path}")) is is_trap


def test_a_start_address_is_no_trap():
    start = "http://a.test/1/1/1/1/"
    assert scope(start=start).judge(start).action == "include"
