"""What a team's editor may not change about a source.

An editor works with what administrators have given the team. So an edit is held against its
*precedents*: the team's sources as they were before, where their audience is at least as wide.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jobs.policy.access.audience import Audience, SourceAudience
from jobs.policy.addresses import server_names

_ASK = "Ask an administrator."


@dataclass(frozen=True)
class Reach:
    """What a source reads, where its secrets go, and who gets its documents.

    `servers`: the names of those that it reads, each with the key of the setting that has it.
    `public_only`: those of them that no administrator has named. See `server_names`.
    `is_guarded`: the kind can be kept from private addresses, so an editor may name public servers.
    `reserved`: those of the kind's settings that only administrators change.
    `logins`: each thing for which its servers may show more, such as an account.
    `secrets`: digests of those that are stored. `recipients`: where they go, in words.
    """

    kind: str
    audience: SourceAudience
    default_audience: SourceAudience
    start_addresses: Sequence[str]
    has_subfolders: bool
    servers: Mapping[str, str]
    public_only: frozenset[str]
    is_guarded: bool
    reserved: Mapping[str, Any] = field(repr=False)
    proxy: str
    logins: frozenset[str]
    secrets: frozenset[bytes] = field(repr=False)
    recipients: frozenset[str]
    outputs: frozenset[str]


class Overstep(NamedTuple):
    key: str
    message: str


def is_within(audience: SourceAudience, other: SourceAudience) -> bool:
    """Whether `other` admits everyone whom `audience` admits."""
    if audience.kind == Audience.ADMINISTRATORS or other.kind == Audience.EVERYONE:
        return True
    return audience.kind == other.kind and set(audience.readers) <= set(other.readers)


def unvouched(after: Reach, team: Collection[Reach]) -> dict[str, str]:
    """Those of `after.servers` that no administrator has named for a precedent."""
    vouched = {
        name for one in _precedents(after, team) for name in one.servers.keys() - one.public_only
    }
    return {n: key for n, key in after.servers.items() if not server_names.covers(vouched, n)}


def oversteps(
    before: Reach | None, after: Reach, team: Collection[Reach], open_outputs: Collection[str]
) -> Iterator[Overstep]:
    """`team`: all its sources before the edit. `open_outputs`: those that any source may feed."""
    precedents = _precedents(after, team)
    # A new source of a kind that reads private places may have the audience of one that reads them.
    has_a_model = not (before or after.is_guarded) and precedents
    widest = before.audience if before else after.default_audience
    if not (has_a_model or is_within(after.audience, widest)):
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


def _precedents(after: Reach, team: Collection[Reach]) -> list[Reach]:
    of_its_kind = (one for one in team if one.kind == after.kind)
    return [one for one in of_its_kind if is_within(after.audience, one.audience)]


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
        if one.has_subfolders or not after.has_subfolders
        for address in one.start_addresses
    }
    wholly = {address for one in alike if one.has_subfolders for address in one.start_addresses}
    for address in after.start_addresses:
        above = (address[: end + 1] for end, sign in enumerate(address) if sign == "/")
        if address not in exact and wholly.isdisjoint(above):
            told = f"None of the team’s sources reads all of {address} for this audience. {_ASK}"
            yield Overstep("start_addresses", told)
            return
    for name, key in unvouched(after, team).items():
        yield Overstep(key, new_private_server(name))


def new_private_server(name: str) -> str:
    return (
        f"{server_names.in_words(name)} is private, and none of the team’s sources reads it for "
        f"this audience. {_ASK}"
    )
