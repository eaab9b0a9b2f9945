"""Holding an edit of a source to the limits of a team's editor.

The edit is made and then judged, in one transaction. So the limits hold for every way of editing.
`policy.access.editor_limits` has the rules.
"""

import hashlib
import socket
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from itertools import islice

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from jobs import blocking
from jobs.config import audiences, connector_settings, sources
from jobs.config.values import Problem, Values, fields_of
from jobs.connectors import kind_named
from jobs.engine.core import named_servers
from jobs.engine.manage import sources as live_sources
from jobs.forms.crawl_rules import RULE_KEYS
from jobs.forms.stored_secrets import destination
from jobs.models import ContentSource, Job, Login, Team
from jobs.policy.access import editor_limits
from jobs.policy.access.audience import in_force
from jobs.policy.access.editor_limits import Reach
from jobs.policy.addresses import ip_guard, server_names
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.store.trimming import NOT_SHOWN, Trimming

_MOST_LOOKED_UP = 20
_LOOKUP_SECONDS = 2


class NotForEditors(PermissionDenied):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(" ".join(problem.message for problem in problems))
        self.problems = problems


@contextmanager
def limited(privileges: Privileges, source: ContentSource) -> Iterator[None]:
    """Around an edit, an adding or a deleting. Raises NotForEditors, and undoes the block."""
    if privileges.role == Role.ADMINISTRATOR:
        yield
        return
    with transaction.atomic():
        stored = _stored(source.pk)
        if stored and (told := privileges.refusal(TeamRole.EDITOR, stored.team_id)):
            raise NotForEditors(Problem((), told))
        own = [stored.team_id] if stored else privileges.teams_with(TeamRole.EDITOR)
        earlier = live_sources.living().filter(team__in=own).prefetch_related(*sources.RELATED)
        reaches = {one: _reach(one) for one in earlier}
        yield
        if (edited := _stored(source.pk)) is None:
            return
        if edited.team_id not in own:
            told = "Only an administrator can change its team." if stored else "Choose your team."
            raise NotForEditors(Problem(("team",), told))
        team = [reach for one, reach in reaches.items() if one.team_id == edited.team_id]
        _judge(edited, reaches.get(edited), team)


def rehearse(
    privileges: Privileges, source: ContentSource, edit: Callable[[ContentSource], object]
) -> None:
    """Raises NotForEditors if the edit would. It is made on a copy, and undone."""
    if privileges.role != Role.ADMINISTRATOR:
        copy = audiences.as_stored(source)
        with transaction.atomic():
            with limited(privileges, copy):
                edit(copy)
            transaction.set_rollback(True)


def with_hidden_rules(
    visible: Trimming, source: ContentSource, rules: list[Values]
) -> list[Values]:
    """`rules` as an editor has sent them, with those that were hidden from them back in place."""
    if source.pk is None or visible.reader.sees_everything:
        return rules
    shown = set(visible.rows(source.rules.all()).values_list("pk", flat=True))
    whole = [rule for rule in rules if rule["pattern"] != NOT_SHOWN]
    for position, rule in enumerate(source.rules.all()):
        if rule.pk not in shown:
            whole.insert(position, fields_of(rule, *RULE_KEYS))
    return whole


def teams_to_choose(privileges: Privileges, source: ContentSource) -> QuerySet[Team]:
    """For an editor, who cannot change a source's team."""
    own = [source.team_id] if source.pk else privileges.teams_with(TeamRole.EDITOR)
    return Team.objects.filter(pk__in=own)


def _stored(pk: int | None) -> ContentSource | None:
    return live_sources.living().filter(pk=pk or 0).first()


def _judge(source: ContentSource, before: Reach | None, team: Collection[Reach]) -> None:
    after = _reach(source)
    defaults = [output.name for output in live_sources.default_outputs()]
    found = list(editor_limits.oversteps(before, after, team, defaults))
    unvouched = editor_limits.unvouched(after, team)
    if not found:
        known = {server_names.host_of(name) for one in team for name in one.servers}
        # A rule may name a host without its port. It is given the ports that the team had.
        new = {
            name: key
            for name, key in unvouched.items()
            if name not in after.public_only
            and not (key == "rules" and server_names.in_words(name) in known)
        }
        found += [
            editor_limits.Overstep(new[name], editor_limits.new_private_server(name))
            for name in _private_among(new)
        ]
    if found:
        raise NotForEditors(*(Problem((key,), message) for key, message in found))
    if unvouched.keys() != after.public_only:
        ContentSource.objects.filter(pk=source.pk).update(public_only=sorted(unvouched))
        Job.objects.filter(source=source).update(revision=uuid.uuid4())


def _private_among(names: Collection[str]) -> list[str]:
    """This only tells the editor early. Whatever a name leads to later, the address guard holds."""
    lookups = {
        name: blocking.begin(
            partial(socket.getaddrinfo, server_names.host_of(name).strip("[]"), None)
        )
        for name in islice(names, _MOST_LOOKED_UP)
    }
    wait(lookups.values(), _LOOKUP_SECONDS)
    return [
        name
        for name, lookup in lookups.items()
        if lookup.done()
        and not lookup.exception()
        and any(
            ip_guard.refusal(str(ip), False, settings.ALLOWED_NETWORKS)
            for *_, (ip, *_) in lookup.result()
        )
    ]


def _reach(source: ContentSource) -> Reach:
    kind, starts = kind_named(source.kind), [one.address for one in source.start_addresses.all()]
    login = getattr(source, "login", None) or Login()
    own_secrets, access = connector_settings.secrets_of(source), login.access()
    sent = access.credentials
    secrets = (sent.secret, sent.certificate, *sent.headers.values(), *sent.cookies.values())
    # Whoever stands in between, or is trusted to be the server, gets the secrets too.
    recipients = {
        *sent.origins,
        *(map(destination, starts) if own_secrets else ()),
        *(f"whoever has the certificate {pin[:16]}… of {at}" for at, pin in login.trusted.items()),
        *([f"the proxy {login.proxy}"] if login.proxy else ()),
        *(
            [f"whomever the CA {_digest(login.authority).hex()[:8]} trusts"]
            if login.authority
            else ()
        ),
    }
    values: Mapping[str, object] = source.connector.values
    return Reach(
        kind=source.kind,
        audience=source.audience_in_force,
        default_audience=in_force("", (), source.traits.has_permissions, source.has_credentials),
        start_addresses=starts,
        has_subfolders=source.subfolders,
        servers=named_servers.of(source),
        public_only=frozenset(source.public_only),
        is_guarded=kind.guards_addresses,
        reserved={key: values[key] for key in kind.settings if key not in kind.editor_settings},
        proxy=login.proxy,
        logins=frozenset(audiences.credentials_of(source)),
        secrets=frozenset(map(_digest, filter(None, (*secrets, *own_secrets.values())))),
        recipients=frozenset(recipients),
        outputs=frozenset(output.name for output in source.job.outputs.all()),
    )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
