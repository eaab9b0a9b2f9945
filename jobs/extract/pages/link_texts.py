"""What the links in a page's content say about the pages that they lead to."""

from collections.abc import Iterable, Mapping

from selectolax.lexbor import LexborNode

from jobs.policy.pages.link_texts import MOST_TEXTS, telling

_BREAKS = "br,div,p,li,h1,h2,h3,h4,h5,h6"


def link_texts(
    anchors: Iterable[tuple[LexborNode, str]],
    targets: Mapping[str, str | None],
    skips_nofollow: bool,
) -> dict[str, list[str]]:
    """The distinct texts by address. `anchors` come with their text.

    `targets` gives the address for each reference that is followed. A reference has its fragment
    there only if that is a route.
    """
    found: dict[str, list[str]] = {}
    for node, text in anchors:
        reference = node.attrs.get("href") or ""
        if not (address := targets.get(reference) or targets.get(reference.partition("#")[0])):
            continue
        if len(found.get(address, ())) >= MOST_TEXTS:
            continue
        if skips_nofollow and "nofollow" in (node.attrs.get("rel") or "").lower().split():
            continue
        if said := telling(_as_shown(node, text)):
            texts = found.setdefault(address, [])
            if said not in texts:
                texts.append(said)
    return found


def _as_shown(link: LexborNode, text: str) -> str:
    if not text or text.isspace():
        image = link.css_first("img[alt]")
        return (image.attrs.get("alt") or "") if image else ""
    apart = link.text(separator=" ")
    return apart if apart.strip() != text.strip() and link.css_first(_BREAKS) else text
