"""What a person or a token may do. Each role may do all that the one before may."""

from enum import IntEnum


class Role(IntEnum):
    """The numbers are stored. SEARCHER is falsy, so test an optional role with `is None`."""

    SEARCHER = 0
    VIEWER = 1
    OPERATOR = 2
    ADMINISTRATOR = 3

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def sees_settings(self) -> bool:
        """Whether the role sees the settings of outputs and alert channels. None sees secrets."""
        return self == Role.ADMINISTRATOR


def refusal(held: Role, needed: Role) -> str:
    if held >= needed:
        return ""
    return f"This needs the role {needed.label}, and yours is {held.label}."
