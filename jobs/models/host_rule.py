from collections.abc import Callable

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from jobs.policy.expressions.machine import Program
from jobs.policy.politeness.host_rules import MOST_PER_ROUND, PaceRule, host_pattern, read_table
from jobs.policy.politeness.host_statistics import VARIABLES
from jobs.policy.politeness.rate_limit import LONGEST_DELAY, MOST_CONNECTIONS


def _program(text: str) -> Program:
    if not text.strip():
        return ()
    from jobs.policy.expressions.compiler import compile_expression  # lark is slow to import

    return compile_expression(text, VARIABLES)


def _check(read: Callable[[str], object], text: str) -> None:
    try:
        read(text)
    except ValueError as error:
        raise ValidationError(str(error)) from None


def pattern_of_hosts(text: str) -> None:
    _check(host_pattern, text)


def expression(text: str) -> None:
    _check(_program, text)


def table_of_numbers(text: str) -> None:
    _check(read_table, text)


class HostRule(models.Model):
    """The pace for the hosts that match. Change one only through `engine.manage.hosts`."""

    position = models.PositiveIntegerField(default=0, editable=False)
    pattern = models.CharField(
        "hosts",
        max_length=2000,
        validators=[pattern_of_hosts],
        help_text="Such as docs.example.com, domain:example.com, or * for all.",
    )
    connections = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_CONNECTIONS)],
    )
    delay = models.FloatField(
        "delay in seconds",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(LONGEST_DELAY)],
    )
    per_round = models.PositiveIntegerField(
        "documents per round",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_PER_ROUND)],
    )
    delay_expression = models.TextField(
        "expression for the delay, in milliseconds", blank=True, validators=[expression]
    )
    count_expression = models.TextField(
        "expression for the documents per round", blank=True, validators=[expression]
    )
    table = models.TextField(
        blank=True,
        validators=[table_of_numbers],
        help_text="A key = number a line, for conf.getInt and its kin. fetcher.timelimit.mins is "
        "the length of a round. fetcher.threads.per.queue, generate.max.count and "
        "fetcher.server.delay (in seconds) stand in for empty fields above.",
    )

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return self.pattern

    def as_rule(self, number: int) -> PaceRule:
        return PaceRule(
            number,
            host_pattern(self.pattern),
            self.connections,
            self.delay,
            self.per_round,
            _program(self.delay_expression),
            _program(self.count_expression),
            read_table(self.table),
        ).completed()
