"""Host rules, and how they combine with the sources' settings and robots.txt into a host's pace."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Generic, NamedTuple, TypeVar

from jobs.policy.addresses.patterns import Pattern, PatternError, parse_site
from jobs.policy.expressions.machine import Do, ExpressionError, Program, run
from jobs.policy.politeness.host_statistics import Statistics
from jobs.policy.politeness.rate_limit import LONGEST_DELAY, MOST_CONNECTIONS, Pace
from jobs.policy.politeness.robots import Robots

DEFAULT_ROUND = timedelta(minutes=12)
MOST_PER_ROUND = 1_000_000_000

MINUTES, THREADS = "fetcher.timelimit.mins", "fetcher.threads.per.queue"
COUNT, DELAY = "generate.max.count", "fetcher.server.delay"
# Nutch writes -1 for "none".
_RANGES = {
    MINUTES: (0.01, 525_600),
    THREADS: (1, MOST_CONNECTIONS),
    COUNT: (1, MOST_PER_ROUND),
    DELAY: (0, 1000 * LONGEST_DELAY),
}
KEYS = frozenset(_RANGES)
_ENTRY = re.compile(r"(?:-D\s*)?([\w.-]+)(?:\s*[=:]\s*|\s+)(\S+)")

_IS_LARGE = "var addresses = unfetched + fetched + notModified + redirTemp + redirPerm + gone;"
PRESET = {
    "delay_expression": f"""{_IS_LARGE}
if (addresses > 800000) {{
  return pct95._rs_ + 500;
}}
return 1000 * conf.getDouble("{DELAY}", 1);""",
    "count_expression": f"""{_IS_LARGE}
if (addresses > 800000) {{
  var round = 60000 * conf.getDouble("{MINUTES}", 12);
  return round / (pct95._rs_ + 500) * conf.getInt("{THREADS}", 1);
}}
return conf.getInt("{COUNT}", 300);""",
}

T = TypeVar("T")


@dataclass(frozen=True)
class PaceRule:
    """A host rule. For each field that it leaves empty, the content sources' setting holds."""

    number: int
    pattern: Pattern
    connections: int | None = None
    delay: float | None = None
    per_round: int | None = None
    delay_program: Program = ()
    count_program: Program = ()
    table: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"host rule {self.number} ({self.pattern.text})"

    def completed(self) -> "PaceRule":
        """The rule with its empty fields filled from Nutch's keys in its table.

        With a delay expression, the table's delay is not used, as it may be meant in milliseconds.
        """
        table, delay = self.table, self.delay
        if delay is None and DELAY in table and not self.delay_program:
            delay = min(table[DELAY], LONGEST_DELAY)
        return replace(
            self,
            connections=self.connections or int(table.get(THREADS, 0)) or None,
            delay=delay,
            per_round=self.per_round or int(table.get(COUNT, 0)) or None,
        )

    @property
    def computes(self) -> bool:
        return bool(self.delay_program or self.count_program)

    @property
    def round(self) -> timedelta:
        return timedelta(minutes=self.table[MINUTES]) if MINUTES in self.table else DEFAULT_ROUND


class Setting(NamedTuple, Generic[T]):
    """One value of a host's pace.

    `source` says where the value comes from. `problem` says why the rule's expression gave none.
    """

    value: T
    source: str
    problem: str = ""


class HostPace(NamedTuple):
    connections: Setting[int]
    delay: Setting[float]
    per_round: Setting[int | None]
    round: timedelta
    follows_crawl_delay: bool


def rule_for(rules: Iterable[PaceRule], origin: str) -> PaceRule | None:
    return next((rule for rule in rules if rule.pattern.matches(f"{origin}/")), None)


def host_pace(
    paces: Sequence[Pace], rule: PaceRule | None, robots: Robots, known: Statistics
) -> HostPace:
    """The pace in force on a host. Of `paces`, those of the sources there, the slowest holds."""
    connections = min(Setting(pace.connections, pace.source) for pace in paces or [Pace()])
    delay = max(Setting(pace.delay, pace.source) for pace in paces or [Pace()])
    crawl_delay = max((robots.crawl_delay(pace.token) for pace in paces if pace.token), default=0)
    per_round: Setting[int | None] = Setting(None, "no host rule caps it")
    if rule:
        if rule.connections:
            connections = Setting(rule.connections, str(rule))
        delay, per_round = _delay(rule, delay, known), _per_round(rule, per_round, known)
    if follows_crawl_delay := crawl_delay > delay.value:
        delay = Setting(crawl_delay, "the Crawl-delay in robots.txt", delay.problem)
    round_length = rule.round if rule else DEFAULT_ROUND
    return HostPace(connections, delay, per_round, round_length, follows_crawl_delay)


def _delay(rule: PaceRule, plain: Setting[float], known: Statistics) -> Setting[float]:
    if rule.delay is not None:
        plain = Setting(rule.delay, str(rule))
    if not rule.delay_program:
        return plain
    result = _computed(rule.delay_program, rule, known, least=0)
    if isinstance(result, str):
        return Setting(plain.value, plain.source, result)
    return Setting(min(result / 1000, LONGEST_DELAY), f"the expression of {rule}")


def _per_round(
    rule: PaceRule, plain: Setting[int | None], known: Statistics
) -> Setting[int | None]:
    if rule.per_round:
        plain = Setting(rule.per_round, str(rule))
    if not rule.count_program:
        return plain
    result = _computed(rule.count_program, rule, known, least=1)
    if isinstance(result, str):
        return Setting(plain.value, plain.source, result)
    return Setting(min(result, MOST_PER_ROUND), f"the expression of {rule}")


def _computed(program: Program, rule: PaceRule, known: Statistics, least: int) -> int | str:
    """The expression's result, or a sentence that says why it has none."""
    try:
        result = run(program, known.variables, rule.table)
    except ExpressionError as error:
        return f"The expression fails. {error}"
    return result if result >= least else f"The expression gives {result:.10g}, below {least}."


def mixes_units(rule: PaceRule) -> bool:
    """Whether Nutch's delay in seconds comes out of the expression as that many milliseconds."""
    if not (rule.delay_program and 0 < rule.table.get(DELAY, 0) < 100):
        return False
    result = _computed(rule.delay_program, rule, Statistics(response_times=[100]), least=0)
    return isinstance(result, int) and abs(result - rule.table[DELAY]) <= 0.5


def unread_keys(rule: PaceRule) -> list[str]:
    steps = (*rule.delay_program, *rule.count_program)
    read = {step.argument[0] for step in steps if step.do == Do.CONF}
    return sorted(rule.table.keys() - read - KEYS)


def host_pattern(text: str) -> Pattern:
    """Raises PatternError."""
    pattern = parse_site(text)
    if pattern.path.strip("/"):
        raise PatternError(
            f"A host rule holds for whole hosts, so leave out “{pattern.path[:60]}”. A quota can "
            "limit a part of a site."
        )
    return pattern


def read_table(text: str) -> dict[str, float]:
    """Reads one `key = number` a line. Raises ValueError, which names the line."""
    table: dict[str, float] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (line := line.partition("#")[0].replace("\ufeff", "").strip()):
            continue
        try:
            key, value = _read_entry(line)
        except ValueError as error:
            raise ValueError(f"Line {number}: {error}") from None
        if table.setdefault(key, value) != value:
            raise ValueError(f"Line {number}: {key} has another value above.")
    return {key: value for key, value in table.items() if value != -1 or key not in _RANGES}


def _read_entry(line: str) -> tuple[str, float]:
    if not (entry := _ENTRY.fullmatch(line)):
        raise ValueError(f"write a key and a number, like {MINUTES} = 12.")
    try:
        key, value = entry[1], float(entry[2].strip("\"'"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"“{entry[2][:40]}” is not a number.")
    least, most = _RANGES.get(key, (value, value))
    if not least <= value <= most and not (value == -1 and key in (MINUTES, COUNT)):
        raise ValueError(f"{key} must be between {least:,} and {most:,}.")
    if key in (THREADS, COUNT) and value % 1:
        raise ValueError(f"{key} must be a whole number.")
    return key, value
