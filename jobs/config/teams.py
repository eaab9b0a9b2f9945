"""A team as plain values. Its members are typed as an audience's readers are."""

from collections.abc import Sequence

from jobs.config import audiences
from jobs.config.values import Given, Problems, Values
from jobs.engine.access import identity_names
from jobs.models import Team
from jobs.policy.common.text import one_line

MEMBER_KEYS = ("editors", "operators")
LONGEST_NAME = 100


def describe(team: Team, with_ids: bool = True) -> Values:
    return describe_all([team], with_ids)[0]


def describe_all(some: Sequence[Team], with_ids: bool = True) -> list[Values]:
    everyone = {member for team in some for member in (*team.editors, *team.operators)}
    typed = identity_names.typed_forms(everyone, with_ids)

    def of(members: list[str]) -> list[str]:
        return sorted(typed[member] for member in members if member in typed)

    return [{"name": t.name, "editors": of(t.editors), "operators": of(t.operators)} for t in some]


def save(team: Team, given: Given) -> list[str]:
    """A key that is left out stays as it is. Returns remarks on its groups. Raises Invalid."""
    problems, name = Problems(), one_line(given.get("name", team.name))
    if not 0 < len(name) <= LONGEST_NAME:
        problems.add("name", f"Give it a name, of at most {LONGEST_NAME} characters.")
    elif Team.objects.filter(name__iexact=name).exclude(pk=team.pk).exists():
        problems.add("name", "Another team has this name.")
    members = {key: getattr(team, key) for key in MEMBER_KEYS}
    for key in MEMBER_KEYS:
        if key in given:
            with problems.under(key):
                removed = identity_names.removed_people(members[key])
                members[key] = sorted(audiences.identities_typed(given[key], removed))
    problems.raise_if_any()
    before = {*team.editors, *team.operators}
    team.name, team.editors, team.operators = name, members["editors"], members["operators"]
    team.save()
    return audiences.remarks_on_groups({*team.editors, *team.operators} - before)
