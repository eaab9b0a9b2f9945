"""Holding an edit of a source to the limits of a team's editor.

The edit is made and then judged, in one transaction. So the limits hold for every way of editing.
`policy.access.editor_limits` has the rules.
"""

import hashlib
import socket
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from urllib.parse import unquote

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from jobs import blocking
from jobs.config import audiences, connector_settings, sources
from jobs.config.values import Problem, Values, fields_of
from jobs.connectors import kind_for, kind_named
from jobs.connectors.folder.connector import FolderConnector
from jobs.engine.core import named_servers
from jobs.engine.manage import sources as live_sources
from jobs.forms.crawl_rules import RULE_KEYS
from jobs.forms.stored_secrets import destination
from jobs.models import ContentSource, Job, Login, StartAddress, Team
from jobs.models.output import Restricted
from jobs.policy.access import editor_limits
from jobs.policy.access.editor_limits import Reach
from jobs.policy.addresses import ip_guard, server_names
from jobs.policy.addresses.urls import AddressError
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges, TeamRole
from jobs.policy.scope.crawl_rules import Action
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


def check_folders(privileges: Privileges, typed: Iterable[str]) -> None:
    """For start addresses that are yet to be validated. Raises NotForEditors.

    Validating a folder tells whether it exists, which an editor may learn only of the team's.
    """
    if privileges.role == Role.ADMINISTRATOR:
        return
    of_teams = StartAddress.objects.filter(source__team__in=privileges.teams_with(TeamRole.EDITOR))
    own = tuple(of_teams.filter(address__startswith="file:").values_list("address", flat=True))
    for text in (text for text in typed if text.strip() and kind_for(text) is FolderConnector):
        with suppress(AddressError):
            address = FolderConnector.read_address(text)
            if ".." in unquote(address).split("/") or not f"{address}/".startswith(own):
                told = "None of the team’s sources reads that folder. Ask an administrator."
                raise NotForEditors(Problem(("start_addresses",), told))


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
        known = {server_names.host_of(server.name) for one in team for server in one.servers}
        checked = {server.name for server in after.public_only}
        # A rule may name a host without its port. It is given the ports that the team had.
        new = {
            name: key
            for key, name in unvouched
            if name not in checked
            and not (
                key == "rules" and name != (bare := server_names.in_words(name)) and bare in known
            )
        }
        found += [
            editor_limits.Overstep(new[name], editor_limits.new_private_server(name))
            for name in _private_among(new)
        ]
    if found:
        raise NotForEditors(*(Problem((key,), message) for key, message in found))
    if set(unvouched) != after.public_only:
        ContentSource.objects.filter(pk=source.pk).update(public_only=unvouched)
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
            ip_guard.refusal(str(ip), named=False, allowed=()) for *_, (ip, *_) in lookup.result()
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
    accounts = (
        [f"account {values[kind.account_setting]}"] if own_secrets and kind.account_setting else []
    )
    outputs = source.job.outputs.all()
    return Reach(
        kind=source.kind,
        audience=source.audience_in_force,
        has_permissions=source.traits.has_permissions,
        start_addresses=starts,
        has_subfolders=source.subfolders,
        opening_rules=frozenset(
            r.pattern for r in source.rules.all() if r.action != Action.EXCLUDE
        ),
        servers=named_servers.of(source),
        public_only=named_servers.public_only(source),
        is_guarded=kind.guards_addresses,
        reserved={key: values[key] for key in kind.settings if key not in kind.editor_settings},
        proxy=login.proxy,
        logins=frozenset({*audiences.credentials_of(source), *accounts}),
        secrets=frozenset(map(_digest, filter(None, (*secrets, *own_secrets.values())))),
        recipients=frozenset(recipients),
        outputs=frozenset(output.name for output in outputs),
        unfiltered=frozenset(o.name for o in outputs if o.restricted == Restricted.UNFILTERED),
    )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
