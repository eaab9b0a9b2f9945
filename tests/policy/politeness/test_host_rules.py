from datetime import timedelta

import pytest

from jobs.models import HostRule
from jobs.policy.addresses.patterns import PatternError
from jobs.policy.politeness.host_rules import (
    PRESET,
    host_pace,
    host_pattern,
    mixes_units,
    read_table,
    rule_for,
)
from jobs.policy.politeness.host_statistics import Statistics
from jobs.policy.politeness.rate_limit import Pace
from jobs.policy.politeness.robots import Robots

SOURCES = [Pace(8, 1.0, "bot", "slow"), Pace(2, 0.1, None, "narrow")]


def rule(pattern="*", **fields):
    return HostRule(pattern=pattern, **fields).as_rule(1)


def pace(rule, robots="", addresses=0, times=()):
    known = Statistics({"unfetched": addresses}, response_times=times)
    return host_pace(SOURCES, rule, Robots(robots), known)


def values(pace):
    return pace.connections.value, pace.delay.value, pace.per_round.value


def test_without_a_rule_the_slowest_of_each_setting_holds_and_there_is_no_cap():
    found = pace(None)
    assert values(found) == (2, 1.0, None)
    assert (found.connections.source, found.delay.source) == ("narrow", "slow")


def test_a_rule_overrides_the_sources_and_a_longer_crawl_delay_overrides_both():
    assert values(pace(rule(delay=0, per_round=5))) == (2, 0, 5)
    assert values(pace(rule(connections=16, delay=3), "User-agent: *\nCrawl-delay: 2")) == (
        16,
        3,
        None,
    )
    found = pace(rule(delay=3), "User-agent: bot\nCrawl-delay: 9000")
    assert found.delay[:2] == (300, "the Crawl-delay in robots.txt")


def test_the_first_rule_that_matches_wins():
    rules = [rule("a.test:81"), rule("domain:a.test"), rule("*")]
    origins = ["http://a.test:81", "https://www.a.test", "http://b.a.test:81", "http://nota.test"]
    assert [rules.index(rule_for(rules, origin)) for origin in origins] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("addresses", "percentile", "count", "delay"),
    [
        (800_001, 250, 960, 0.75),
        (800_001, 700, 600, 1.2),
        (800_001, 1800, 313, 2.3),
        (800_000, 250, 300, 1.0),
    ],
)
def test_the_preset(addresses, percentile, count, delay):
    times = [1] * 94 + [percentile] + [9000] * 5
    assert values(pace(rule(**PRESET), "", addresses, times))[1:] == (delay, count)


def test_the_preset_reads_nutchs_keys():
    table = """fetcher.timelimit.mins = 6
        -Dfetcher.threads.per.queue=3
        generate.max.count: 50  # small hosts
        fetcher.server.delay 2.5"""
    preset = rule(**PRESET, table=table)
    assert values(pace(preset, "", 10**6, [250])) == (3, 0.75, 1440)
    assert values(pace(preset)) == values(pace(rule(table=table))) == (3, 2.5, 50)
    assert pace(preset).round == timedelta(minutes=6)
    assert not mixes_units(preset)
    assert mixes_units(
        rule(delay_expression="conf.getDouble('fetcher.server.delay', 1)", table=table)
    )


def test_nutchs_minus_one_means_no_limit():
    found = pace(rule(table="generate.max.count=-1\nfetcher.timelimit.mins=-1"))
    assert (found.per_round.value, found.round) == (None, timedelta(minutes=12))


def test_an_expression_that_fails_leaves_the_plain_setting_and_says_why():
    found = pace(rule(per_round=9, count_expression="0.49", delay_expression="pct50._rs_"))
    assert values(found) == (2, 1.0, 9)
    assert found.per_round.problem == "The expression gives 0, below 1."
    assert "Line 1, column 1: pct50._rs_ has no value yet" in found.delay.problem


def test_percentiles_are_times_that_occurred():
    times = Statistics(response_times=range(200, 0, -1)).times
    assert list(times.values()) == [1, 100.5, 200, 100, 150, 190, 198]
    assert set(Statistics(response_times=[7]).times.values()) == {7}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.key", "write a key and a number"),
        ("a.key = nan", "not a number"),
        ("a.key = 1,5", "not a number"),
        ("fetcher.threads.per.queue = 0", "between 1 and 256"),
        ("generate.max.count = 1.5", "a whole number"),
        ("first = 2", "another value above"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(line, cause):
    with pytest.raises(ValueError, match=f"Line 2: .*{cause}"):
        read_table(f"first = 1\r\n{line}")


def test_a_rule_for_a_part_of_a_host_is_refused():
    assert host_pattern("https://a.test/*").matches("http://a.test/")
    with pytest.raises(PatternError, match="leave out “/docs/”"):
        host_pattern("a.test/docs/")
