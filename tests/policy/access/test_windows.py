"""Windows ACLs, from their bytes to who may read."""

import contextlib
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.policy.access import identities, windows
from jobs.policy.access.security_descriptor import parse, sid_bytes
from jobs.policy.access.windows import EVERYONE, LocalGroups

ADA, BOB, STAFF = (f"S-1-5-21-1-2-3-{number}" for number in (1001, 1002, 1100))
SERVER = "S-1-5-21-7-8-9"
USERS, GUESTS, LOCAL_TEAM = "S-1-5-32-545", "S-1-5-32-546", f"{SERVER}-1005"
OWNER_RIGHTS, CREATOR_OWNER, INTERACTIVE = "S-1-3-4", "S-1-3-0", "S-1-5-4"
PEOPLE = {"ada": (ADA, STAFF), "bob": (BOB,)}
GROUPS = LocalGroups(SERVER, {USERS: (LOCAL_TEAM,), LOCAL_TEAM: (STAFF, USERS)})
READ, WRITE, GENERIC_READ, GENERIC_ALL = 0x12_0089, 0x116, 1 << 31, 1 << 28
INHERIT_ONLY, INHERITED = 0x08, 0x10


def allow(sid, mask=READ, flags=0, kind=0):
    return struct.pack("<BBHI", kind, flags, 8 + len(sid_bytes(sid)), mask) + sid_bytes(sid)


def deny(sid, mask=READ, flags=0):
    return allow(sid, mask, flags, kind=1)


def descriptor(aces):
    """Ada owns it."""
    owner, body = sid_bytes(ADA), b"".join(aces or ())
    head = struct.pack("<BxHI8xI", 1, 0x8004, 20, 0 if aces is None else 20 + len(owner))
    return head + owner + struct.pack("<BxHH2x", 2, 8 + len(body), len(aces or ())) + body


def admitted(rule):
    every = identities.OF_EVERY_WINDOWS_ACCOUNT
    held = {name: {*map(identities.sid, sids), *every} for name, sids in PEOPLE.items()}
    own = {name: identities.own_sid(sids[0]) for name, sids in PEOPLE.items()}
    return " ".join(name for name in held if rule.admits({*held[name], own[name]}))


CASES = {
    "no DACL": (None, "ada bob"),
    "an empty DACL": ([], ""),
    "a denial first": ([deny(STAFF), allow(EVERYONE)], "bob"),
    "a denial too late": ([allow(ADA), deny(EVERYONE, flags=INHERITED), allow(BOB)], "ada"),
    "a denial of writing": ([deny(ADA, WRITE), allow(EVERYONE)], "ada bob"),
    "a denial of one right": ([deny(BOB, 0x8), allow(EVERYONE)], "ada"),
    "rights from two entries": ([allow(EVERYONE, READ - 1), allow(STAFF, 1)], "ada"),
    "generic rights": ([deny(ADA, GENERIC_READ), allow(EVERYONE, GENERIC_ALL)], "bob"),
    "inherit only": (
        [deny(ADA, flags=INHERIT_ONLY), allow(ADA), allow(BOB, flags=INHERIT_ONLY)],
        "ada",
    ),
    "the owner reads the ACL": ([allow(EVERYONE, READ - windows.READ_CONTROL)], "ada"),
    "owner rights take that away": (
        [allow(OWNER_RIGHTS, WRITE), allow(EVERYONE, READ - windows.READ_CONTROL)],
        "",
    ),
    "owner rights": ([allow(OWNER_RIGHTS)], "ada"),
    "a placeholder": ([allow(CREATOR_OWNER)], ""),
    "authenticated users": ([deny(INTERACTIVE), allow("S-1-5-11")], "ada bob"),
    "local groups in a circle": ([allow(USERS)], "ada"),
    "a local group denied": ([deny(USERS), allow(EVERYONE)], "bob"),
    "unknown members allowed": ([allow(GUESTS)], ""),
    "unknown members denied": ([allow(BOB), deny(GUESTS), allow(EVERYONE)], "bob"),
    "a Unix group denied": ([deny("S-1-22-2-100"), allow(EVERYONE)], ""),
    "the mode 0604": ([allow(STAFF, 0), allow(EVERYONE)], "bob"),
}


@pytest.mark.parametrize(("aces", "readers"), CASES.values(), ids=CASES)
def test_who_may_read(aces, readers):
    assert admitted(windows.to_read(parse(descriptor(aces)), GROUPS)) == readers


def test_traversing_is_a_right_of_its_own():
    folder = parse(descriptor([allow(ADA), allow(BOB, windows.TRAVERSE)]))
    assert admitted(windows.to_traverse(folder, GROUPS, 1)) == "bob"


@pytest.mark.parametrize(
    ("aces", "owning_group", "passing"),
    [
        ([allow(ADA, WRITE), allow(STAFF)], "", "bob"),
        ([allow(ADA, WRITE), allow(ADA), allow(STAFF, WRITE)], "", "ada bob"),
        ([deny(ADA, WRITE), allow(STAFF)], "", "bob"),
        ([deny(ADA, WRITE), allow(EVERYONE)], "", "ada bob"),
        ([deny(ADA, windows.READ_CONTROL), allow(STAFF)], "", "ada bob"),
        ([deny(STAFF, WRITE), allow(USERS)], "", "ada bob"),
        ([allow(STAFF, WRITE), allow(EVERYONE)], "", "bob"),
        ([allow(STAFF, WRITE), allow(EVERYONE)], USERS, "ada bob"),
    ],
)
def test_sambas_posix_acl_keeps_out_more(aces, owning_group, passing):
    found = parse(descriptor(aces))._replace(group=owning_group)
    assert admitted(windows.as_posix_acl(found, GROUPS, 0, to_traverse=False)) == passing


@pytest.mark.parametrize(("is_windows", "readers"), [(True, "ada bob"), (False, "bob")])
def test_only_windows_grants_generic_rights_on_a_share(is_windows, readers):
    share = parse(descriptor([allow(ADA, GENERIC_ALL), allow(BOB)]))
    assert admitted(windows.to_use_share(share, GROUPS, is_windows)) == readers


@pytest.mark.parametrize("kind", [5, 6, 9, 10, 99])
def test_a_conditional_or_unknown_entry_is_not_understood(kind):
    with pytest.raises(ValueError):
        parse(descriptor([allow(EVERYONE), allow(BOB, kind=kind)]))


def test_a_descriptor_that_is_cut_off_is_not_understood():
    whole = descriptor([allow(EVERYONE), deny(BOB)])
    for length in range(len(whole)):
        with pytest.raises(ValueError):
            parse(whole[:length])


@given(st.integers(0, 103), st.integers(0, 255))
def test_damage_raises_no_other_error(at, byte):
    data = bytearray(descriptor([allow(EVERYONE), deny(BOB)]))
    data[at] = byte
    with contextlib.suppress(ValueError):
        windows.to_read(parse(bytes(data)), GROUPS)
