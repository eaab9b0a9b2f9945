"""“This site has moved”, for the screen, the API and the command: its plan, and carrying it out."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from jobs.config import connector_settings, editors, history, logins, move_notes, sources
from jobs.config.differences import ChangedValue, between
from jobs.config.editors import NotForEditors
from jobs.config.source_validation import CleanSource, validate
from jobs.config.values import Invalid, Problem, Problems, Values, invalid, key_of
from jobs.connectors import UninstalledConnector, kind_for, kind_named
from jobs.engine.core import address_lookup
from jobs.engine.core.profiles import read_profile
from jobs.engine.moving import moves, preview
from jobs.engine.moving.preview import MoveCounts
from jobs.forms.crawl_rules import RULE_KEYS
from jobs.models import ContentSource, Job, Login, PromotedResult
from jobs.policy.addresses.moves import Move
from jobs.policy.addresses.patterns import parse_pattern
from jobs.policy.addresses.readable import readable
from jobs.policy.addresses.urls import AddressError, origin_of, parent_of
from jobs.policy.common.job_states import NotNow
from jobs.policy.common.roles import Role
from jobs.policy.common.teams import Privileges
from jobs.policy.scope.crawl_rules import Action, Scope, ScopeRule
from jobs.policy.scope.moved_rules import patterns_after
from jobs.store.trimming import UNTRIMMED, Trimming

ACTION = "Move"
CONFIRMATION = "send_credentials"
_LONGEST_PREFIX = 2000


class Mover(NamedTuple):
    """Who asks. One who is no administrator is an editor of the source's team."""

    privileges: Privileges
    visible: Trimming
    has_a_shell: bool = False

    @property
    def is_administrator(self) -> bool:
        return self.privileges.role == Role.ADMINISTRATOR


SHELL = Mover(Privileges(Role.ADMINISTRATOR), UNTRIMMED, has_a_shell=True)


@dataclass(frozen=True)
class MovePlan:
    """`asks_for`: the origin that would newly get the stored credentials, or ""."""

    source: ContentSource
    move: Move
    clean: CleanSource
    differences: list[ChangedValue]
    counts: MoveCounts
    asks_for: str
    promoted: list[PromotedResult]
    warnings: list[str]
    notes: list[str]


def why_immovable(source: ContentSource) -> str:
    kind = kind_named(source.kind)
    if kind is UninstalledConnector:
        return UninstalledConnector.PROBLEM
    if kind.address_setting:
        return (
            "A source of this kind has no start addresses to move. If its server has moved, "
            f"change its setting “{kind.settings[kind.address_setting].label}”."
        )
    return ""


def plan(source: ContentSource, old: str, new: str, mover: Mover) -> MovePlan:
    """Changes nothing. Raises Invalid, with problems under `old` and `new`, or NotNow."""
    source = ContentSource.objects.select_related("job").get(pk=source.pk)
    if why := why_immovable(source):
        raise Invalid(Problem((), why))
    moves.check_at_rest(source.job)
    move = _read(source, old, new, mover)
    before: Values = {
        "start_addresses": [start.address for start in source.start_addresses.all()],
        "rules": list(source.rules.values(*RULE_KEYS)),
    }
    after = _settings_after(move, before)
    moves_a_start = after["start_addresses"] != before["start_addresses"]
    _check_folder(source, move, moves_a_start)
    asks_for = _new_recipient(source, move, before["start_addresses"])
    clean = _validated(source, after, mover)
    scope = read_profile(source.job).scope
    counts = preview.count(source.job, move, scope, _scope(scope, move, after), mover.visible)
    _check_worth_it(move, counts, moves_a_start, before["start_addresses"][0])
    # A rule that is hidden would not be known for one once it is rewritten.
    before["rules"] = list(mover.visible.rows(source.rules.all()).values(*RULE_KEYS))
    after = _settings_after(move, before)
    if login := Login.objects.filter(source=source).first():
        before["login"] = {"login_page": login.login_page}
        after["login"] = {"login_page": move.of(login.login_page)}
    differences = history.trimmed(mover.visible, source.job.pk, list(between(before, after)))
    promoted, others = _promoted(source.job, move)
    notes = move_notes.of_twins(source, counts, mover.visible)
    notes += move_notes.of_what_stays(source, move, login)
    notes += move_notes.of_promoted(promoted, others, mover.is_administrator)
    return MovePlan(
        *(source, move, clean, list(map(ChangedValue._make, differences)), counts, asks_for),
        *(promoted if mover.is_administrator else [], move_notes.warnings(counts), notes),
    )


def _read(source: ContentSource, old: str, new: str, mover: Mover) -> Move:
    problems, prefixes = Problems(), []
    for key, typed in (("old", old), ("new", new)):
        try:
            prefixes.append(_prefix(source, typed.strip(), key == "new", mover))
        except AddressError as error:
            problems.add(key, str(error))
    problems.raise_if_any()
    move = moves.between(source, *prefixes)
    if move.old == move.new:
        raise invalid("new", "It is the same place as the old one.")
    return move


def _prefix(source: ContentSource, typed: str, is_new: bool, mover: Mover) -> str:
    """The old place need not be there any more. Raises AddressError."""
    kind = kind_named(source.kind)
    if not typed or len(typed) > _LONGEST_PREFIX:
        raise AddressError(f"Give the start of the addresses, such as {kind.example}.")
    if (other := kind_for(typed)) is not kind:
        raise AddressError(
            f"That is an address of the kind “{other.label}”, and the source’s is “{kind.label}”. "
            "A source cannot move to another kind. Give the whole address, or add a new source."
        )
    address = kind.read_address(typed)
    if is_new and not mover.has_a_shell:
        kind.check_permitted(address)
    if "?" in address or "#" in address:
        raise AddressError("Give a server, a folder or a page, without any ? or # part.")
    return address


def _settings_after(move: Move, before: Values) -> Values:
    starts = before["start_addresses"]
    leaves_some = not all(move.takes(one) or move.new.holds(one) for one in starts)
    rules: dict[tuple[object, ...], Values] = {}
    for rule in before["rules"]:
        for pattern in patterns_after(move, rule["pattern"], rule["match_case"], leaves_some):
            moved = rule | {"pattern": pattern}
            rules.setdefault(tuple(moved.values()), moved)
    return {"start_addresses": [*dict.fromkeys(map(move.of, starts))], "rules": [*rules.values()]}


def _check_folder(source: ContentSource, move: Move, moves_a_start: bool) -> None:
    """A subfolder's old parent would report it as deleted."""
    is_renamed = parent_of(move.old.folder) == parent_of(move.new.folder)
    if not (source.traits.follows_links or moves_a_start or is_renamed):
        raise invalid(
            "old",
            "No start address lies under it. A folder within a source can be given a new name "
            "only, in the folder where it is.",
        )


def _new_recipient(source: ContentSource, move: Move, starts: list[str]) -> str:
    if not source.has_credentials:
        return ""
    login = Login.objects.filter(source=source).first()
    origins = logins.recipients(login) if login else set(map(origin_of, starts))
    had_them = not origins.isdisjoint(
        [move.old.origin, move.old.origin.replace("https:", "http:", 1)]
    )
    return move.new.origin if had_them and move.new.origin not in origins else ""


def _validated(source: ContentSource, after: Values, mover: Mover) -> CleanSource:
    """The secrets are given again, as for any new server. `carry_out` asks for the permission."""
    declared = kind_named(source.kind).settings
    secrets = {k: v for k, v in connector_settings.secrets_of(source).items() if k in declared}
    try:
        editors.check_folders(mover.privileges, after["start_addresses"])
        clean = validate(source, after | secrets, mover.has_a_shell, is_a_move=True)
        editors.rehearse(mover.privileges, source, lambda copy: sources.write(copy, clean))
    except (Invalid, NotForEditors) as error:
        raise Invalid(*map(_of_the_new_prefix, error.problems)) from None
    if others := set(clean.start_addresses) - set(after["start_addresses"]):
        told = f"It leads to {readable(min(others))}, as a symbolic link does. Give the real place."
        raise invalid("new", told)
    return clean


def _of_the_new_prefix(problem: Problem) -> Problem:
    path, message = problem
    is_plain = not path or path[0] == "start_addresses"
    return Problem(("new",), message if is_plain else f"After the move, {key_of(path)}: {message}")


def _scope(before: Scope, move: Move, after: Values) -> Scope:
    rules = [
        ScopeRule(Action(rule["action"]), parse_pattern(rule["pattern"], rule["match_case"]))
        for rule in after["rules"]
    ]
    return Scope(
        *(before.setting, after["start_addresses"], rules, before.identity, before.file_types),
        *(before.login_page and move.of(before.login_page), before.follows_links),
    )


def _check_worth_it(move: Move, counts: MoveCounts, moves_a_start: bool, start: str) -> None:
    if not (moves_a_start or counts.addresses):
        done = " It has been moved already." if move.new.holds(start) else ""
        told = f"The source has no address under it.{done} It starts at {readable(start)}"
        raise invalid("old", told)
    if counts.leaving == counts.judged > 0:
        raise invalid(
            "new",
            f"The documents would be out of scope there. {counts.why_leaving} First add the new "
            "place as a start address, or change the crawl rules.",
        )


def _promoted(job: Job, move: Move) -> tuple[list[PromotedResult], int]:
    """Those that follow the move, and how many others name the old place."""
    results = {result.address: result for result in PromotedResult.objects.all()}
    named = [result for address, result in results.items() if move.takes(address)]
    following = [
        result
        for result in named
        if move.of(result.address) not in results
        and len(move.of(result.address)) <= (PromotedResult.address.field.max_length or 0)
        and {
            place.job
            for place in address_lookup.find(result.address.partition("#")[0])
            if place.document and (place.document.in_scope or place.document.indexed)
        }
        == {job}
    ]
    return following, len(named) - len(following)


def refusal_for(found: MovePlan, mover: Mover) -> str:
    """Why this person may not make the move, or ""."""
    if not found.asks_for or mover.is_administrator:
        return ""
    return (
        f"The source’s stored credentials would be sent to {found.asks_for}, which needs an "
        "administrator. Ask one to make this move."
    )


def carry_out(
    found: MovePlan, mover: Mover, actor: history.Actor, sends_credentials: bool, now: datetime
) -> None:
    """Rewrites the settings, and leaves the documents to a worker.

    Call it inside `history.recording`. Raises Invalid, NotNow or NotForEditors.
    """
    source, move = found.source, found.move
    if Job.objects.get(source=source).revision != source.job.revision:
        raise NotNow("The source has just been changed. Try again.")
    if refusal := refusal_for(found, mover):
        raise NotForEditors(Problem((CONFIRMATION,), refusal))
    if found.asks_for and not sends_credentials:
        told = f"The source’s stored credentials would be sent to {found.asks_for}. Confirm that."
        raise invalid(CONFIRMATION, told)
    with moves.moving(source, move, now):
        sources.write(source, found.clean)
        logins.follow(source, move, found.asks_for)
    for result in found.promoted:
        with history.recording(actor, result):
            PromotedResult.objects.filter(pk=result.pk).update(address=move.of(result.address))
    told_of = [ChangedValue(history.PART_OF_AN_ADDRESS, str(move.old), str(move.new))]
    if found.asks_for:
        told_of.append(ChangedValue("credentials are sent to", "", found.asks_for))
    history.note(actor, source, ACTION, told_of)
