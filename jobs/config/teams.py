"""A team as plain values. Its members are typed as an audience's readers are."""

from jobs.config import audiences
from jobs.config.values import Given, Problems, Values
from jobs.engine.access import identity_names
from jobs.models import Team
from jobs.policy.common.text import one_line

MEMBER_KEYS = ("editors", "operators")
LONGEST_NAME = 100


def describe(team: Team, with_ids: bool = True) -> Values:
    members = {key: identity_names.as_typed(getattr(team, key), with_ids) for key in MEMBER_KEYS}
    return {"name": team.name, **members}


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
