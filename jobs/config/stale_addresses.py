"""Refusing settings from before a move, as a YAML file that nobody has updated holds them.

They would put the start addresses back and leave the documents where they are. The next crawl would
then add each page a second time.
"""

from collections.abc import Collection, Iterable

from jobs.config.values import Invalid, Problem, Values
from jobs.engine.moving import moves
from jobs.models import ContentSource
from jobs.policy.addresses.moves import Move, after_all
from jobs.policy.addresses.readable import readable
from jobs.policy.scope.moved_rules import patterns_after


def _moves_of(stored: ContentSource) -> list[Move]:
    return moves.of_job(stored.job) if stored.pk else []


def _refusal(given: str, stored: str) -> Invalid:
    told = (
        f"The source has moved, and {readable(given)} became {readable(stored)}. Write that in "
        "its place. To take the source back with its documents, move it again."
    )
    return Invalid(Problem((), told))


def check_addresses(stored: ContentSource, saved: Collection[str], given: Iterable[str]) -> None:
    """Raises Invalid if an address would take the place of the one that a move made of it."""
    made, wanted = _moves_of(stored), dict.fromkeys(given)
    dropped = set(saved) - wanted.keys()
    for address in (a for a in wanted if a not in saved) if made and dropped else ():
        for first in range(len(made)):
            if (there := after_all(made[first:], address)) in dropped:
                raise _refusal(address, there)


def check_rules(stored: ContentSource, given: Collection[Values]) -> None:
    """`check_addresses`, for valid crawl rules."""
    if not (made := _moves_of(stored)):
        return
    dropped = set(stored.rules.values_list("action", "pattern"))
    dropped -= {(rule["action"], rule["pattern"]) for rule in given}
    saved = set(stored.rules.values_list("pattern", flat=True))
    for rule in (rule for rule in given if dropped and rule["pattern"] not in saved):
        patterns = {rule["pattern"]}
        for move in made:
            for one in list(patterns):
                patterns.update(patterns_after(move, one, rule["match_case"], leaves_some=False))
        if there := sorted(one for one in patterns if (rule["action"], one) in dropped):
            raise _refusal(rule["pattern"], there[0])
