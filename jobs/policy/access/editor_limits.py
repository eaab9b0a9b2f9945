"""What a team's editor may not change about a source.

An editor works with what administrators have given the team. So an edit is held against its
*precedents*: the team's sources as they were before, where at least the same people get their
documents.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jobs.policy.access.audience import Audience, SourceAudience, default_audience
from jobs.policy.addresses import server_names
from jobs.policy.addresses.server_names import NamedServer

_ASK = "Ask an administrator."


@dataclass(frozen=True)
class Reach:
    """What a source reads, where its secrets go, and who gets its documents.

    `public_only`: those of its `servers` that no administrator has named.
    `opening_rules`: the patterns of the crawl rules that let something in, such as a subfolder.
    `is_guarded`: the kind can be kept from private addresses, so an editor may name public servers.
    `reserved`: those of the kind's settings that only administrators change.
    `logins`: each thing for which its servers may show more, such as an account.
    `secrets`: digests of those that are stored. `recipients`: where they go, in words.
    `unfiltered`: those of its `outputs` whose users may read every document.
    """

    kind: str
    audience: SourceAudience
    has_permissions: bool
    start_addresses: Sequence[str]
    has_subfolders: bool
    opening_rules: frozenset[str]
    servers: frozenset[NamedServer]
    public_only: frozenset[NamedServer]
    is_guarded: bool
    reserved: Mapping[str, Any] = field(repr=False)
    proxy: str
    logins: frozenset[str]
    secrets: frozenset[bytes] = field(repr=False)
    recipients: frozenset[str]
    outputs: frozenset[str]
    unfiltered: frozenset[str]


class Overstep(NamedTuple):
    key: str
    message: str


def is_within(audience: SourceAudience, other: SourceAudience) -> bool:
    """Whether `other` admits everyone whom `audience` admits."""
    if audience.kind == Audience.ADMINISTRATORS or other.kind == Audience.EVERYONE:
        return True
    return audience.kind == other.kind and set(audience.readers) <= set(other.readers)


def unvouched(after: Reach, team: Collection[Reach]) -> list[NamedServer]:
    """Those of its servers that no administrator has named for a precedent."""
    named = (one.servers - one.public_only for one in _precedents(after, team))
    vouched = {server.name for some in named for server in some}
    return sorted(one for one in after.servers if not server_names.covers(vouched, one.name))


def oversteps(
    before: Reach | None, after: Reach, team: Collection[Reach], open_outputs: Collection[str]
) -> Iterator[Overstep]:
    """`team`: all its sources before the edit. `open_outputs`: those that any source may feed."""
    precedents = _precedents(after, team)
    if before:
        is_wider = not is_within(after.audience, before.audience)
    else:  # it may have the audience of a source that reads the same place
        by_default = SourceAudience(default_audience(after.has_permissions, has_credentials=False))
        is_wider = not (precedents or is_within(after.audience, by_default))
    if is_wider:
        yield Overstep("audience", f"This would let more people find its documents. {_ASK}")
        return  # it would have no precedents, and every server would seem new
    new_logins = after.logins.difference(*(o.logins for o in ([before] if before else precedents)))
    if new_logins and after.audience.kind == Audience.EVERYONE:
        told = f"Everyone would find all that the new credentials can read. {_ASK}"
        yield Overstep("audience", told)
    if not after.is_guarded:
        yield from _of_places(before, after, team)
    if after.proxy not in ("", *(one.proxy for one in precedents)):
        yield Overstep("login", f"None of the team’s sources uses the proxy {after.proxy}. {_ASK}")
    if before and before.secrets & after.secrets and (new := after.recipients - before.recipients):
        advice = "Remove them first, or ask an administrator."
        yield Overstep("login", f"Its stored credentials would go to {min(new)}. {advice}")
    if new := after.outputs.difference(open_outputs, *(one.outputs for one in team)):
        yield Overstep("outputs", f"None of the team’s sources feeds “{min(new)}”. {_ASK}")
    elif before and not _gets_no_more(after, before):
        name = min(after.unfiltered - before.unfiltered)
        yield Overstep("outputs", f"Everyone who uses “{name}” would get its documents. {_ASK}")


def _precedents(after: Reach, team: Collection[Reach]) -> list[Reach]:
    of_its_kind = (one for one in team if one.kind == after.kind and _gets_no_more(after, one))
    return [one for one in of_its_kind if is_within(after.audience, one.audience)]


def _gets_no_more(after: Reach, other: Reach) -> bool:
    """Whether the users of unfiltered outputs would get nothing that `other` keeps from them."""
    return other.audience.kind == Audience.EVERYONE or after.unfiltered <= other.unfiltered


def _of_places(before: Reach | None, after: Reach, team: Collection[Reach]) -> Iterator[Overstep]:
    """For a kind that reads folders, shares, buckets or tables, all of which count as private."""
    alike = [one for one in _precedents(after, team) if one.reserved == after.reserved]
    model = before if before and before.kind == after.kind else None
    if not alike and (model := model or next(iter(_precedents(after, team)), None)):
        for key in (key for key, value in after.reserved.items() if value != model.reserved[key]):
            yield Overstep(key, "Only an administrator can change this.")
        return
    exact = {
        address
        for one in alike
        if not after.has_subfolders and after.opening_rules <= one.opening_rules
        for address in one.start_addresses
    }
    wholly = {address for one in alike if one.has_subfolders for address in one.start_addresses}
    for address in after.start_addresses:
        above = (address[: end + 1] for end, sign in enumerate(address) if sign == "/")
        if address not in exact and wholly.isdisjoint(above):
            told = f"None of the team’s sources reads all of {address} for this audience. {_ASK}"
            yield Overstep("start_addresses", told)
            return
    for key, name in unvouched(after, team):
        yield Overstep(key, new_private_server(name))


def new_private_server(name: str) -> str:
    return (
        f"{server_names.in_words(name)} is private, and none of the team’s sources reads it for "
        f"this audience. {_ASK}"
    )
