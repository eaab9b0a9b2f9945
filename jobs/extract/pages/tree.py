"""Questions about a tree and changes to it, each in time that grows in step with the page."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from selectolax.lexbor import LexborNode

T = TypeVar("T")


def attribute(node: LexborNode, name: str) -> str:
    return (node.attrs.get(name) or "") if node.is_element_node else ""


def ancestors(nodes: Iterable[LexborNode]) -> set[int]:
    """The `mem_id` of every element that holds one of the nodes."""
    found: set[int] = set()
    for node in nodes:
        parent = node.parent
        while parent is not None and (key := parent.mem_id) not in found:
            found.add(key)
            parent = parent.parent
    return found


class Enclosing(Generic[T]):
    """Finds the nearest of some elements around a node. No ancestor is climbed twice."""

    def __init__(self, by_mem_id: dict[int, T]) -> None:
        self._known: dict[int, T | None] = dict(by_mem_id)

    def of(self, node: LexborNode | None) -> T | None:
        known, passed, found = self._known, [], None
        while node is not None:
            if (key := node.mem_id) in known:
                found = known[key]
                break
            passed.append(key)
            node = node.parent
        for key in passed:
            known[key] = found
        return found


def outermost(nodes: Iterable[LexborNode]) -> list[LexborNode]:
    by_id = {node.mem_id: node for node in nodes}
    enclosing = Enclosing(by_id)
    return [node for node in by_id.values() if enclosing.of(node.parent) is None]


def remove(nodes: Iterable[LexborNode]) -> None:
    """Leaves a space for each, so that the words on either side stay apart."""
    for node in outermost(node for node in nodes if node.tag not in ("html", "body")):
        node.replace_with(" ")


def empty(node: LexborNode) -> None:
    """Keeps the element itself, which may carry a section's anchor."""
    for child in list(node.iter(include_text=True)):
        child.decompose(recursive=False)
