"""Fitting documents to an index whose fields are its owner's to define."""

from collections.abc import Callable

from django import forms

from jobs.outputs.base import Down, Sender
from jobs.policy.content.field_names import ACCESS, MARK

# What each type of field takes. One that is not listed is left to the engine to judge.
_TAKES = {
    "number": {"number", "integer", "vector"},
    "date": {"date"},
    "boolean": set(),
    "object": set[str](),
}


def fit(
    sender: Sender, type_of: Callable[[str], str | None], takes_new: Callable[[str], bool]
) -> list[str]:
    """Leaves out each field that the index lacks, unless it `takes_new`. Raises Down.

    `type_of` gives the type of one of its fields, in our words where we have one.
    """
    lacking, notes = [], []
    for ours, theirs in list(sender.names.items()):
        found, wanted = type_of(theirs), sender.target.types[ours]
        if found is None and not takes_new(theirs):
            lacking.append(sender.names.pop(ours))
            if ours == "text":
                raise Down(
                    f"The index has no field “{theirs}” for the text, and its mappings are never "
                    "altered. Name its field under “Field names”, like text = body, or let it add "
                    "the fields that it lacks."
                )
            if ours == ACCESS and sender.target.is_filtered:
                raise cannot_filter(theirs)
        elif found in _TAKES and wanted not in _TAKES[found or ""]:
            told = (
                f"The index’s field “{theirs}” is of the type {found}, and cannot hold our "
                f"“{ours}”. Under “Field names”, give that another name or leave it out."
            )
            if ours != ACCESS or sender.target.is_filtered:
                raise Down(told)
            del sender.names[ours]
            notes.append(told)
    if lacking:
        notes.append(
            f"The index has no such fields, so these are left out: {', '.join(lacking)}. After "
            "adding one there, use Resend."
        )
    if MARK not in sender.names:
        notes.append(
            f"Without the field “{MARK}”, an audit cannot tell an extra document of ours from "
            "other people’s, and leaves it alone."
        )
    return notes


def cannot_filter(name: str) -> Down:
    return Down(
        f"Its users are filtered by “access”, but the index has no field “{name}” that a filter "
        "could match, so nothing is sent. Add it there as a keyword or string, or name such a "
        "field under “Field names”, like access = readers."
    )


def may_grow_field() -> forms.Field:
    return forms.BooleanField(
        label="Let an existing index add the fields that it lacks",
        required=False,
        initial=False,
        help_text="By its own dynamic rules. Otherwise those fields are left out.",
    )


def other_dimension(name: str, held: int, wanted: int) -> Down:
    return Down(
        f"The index’s field “{name}” holds vectors of {held:,} numbers, and the model gives "
        f"{wanted:,}. Someone else set up the index, so it is never altered. Change the field "
        "there, or name another under “Field names”, like vector = embedding."
    )
