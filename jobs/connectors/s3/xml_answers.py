"""Parsing the XML that a store answers with."""

from typing import Any

from lxml import etree


def root_of(body: bytes) -> Any:
    """The root element, or None unless the XML is whole. S3 sends no DTD, so none is accepted."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        return None
    return None if root.getroottree().docinfo.doctype else root


def is_named(root: Any, name: str) -> bool:
    """Some stores put their answers in a namespace, and others do not."""
    return root is not None and root.tag.rpartition("}")[2] == name


def text_in(element: Any, name: str) -> str:
    return element.findtext(f"{{*}}{name}") or ""
