"""Chains of redirects and canonical addresses."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Chain(NamedTuple, Generic[T]):
    """`members` are in order. If the chain ends in a loop, `cycle` holds the members in it."""

    members: list[T]
    cycle: list[T]


def follow(first: T, successor: Callable[[T], T | None]) -> Chain[T]:
    members, position = [first], {first: 0}
    while (member := successor(members[-1])) is not None:
        if member in position:
            return Chain(members, members[position[member] :])
        position[member] = len(members)
        members.append(member)
    return Chain(members, [])
