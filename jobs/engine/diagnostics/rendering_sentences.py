"""Whether a page is rendered, and why, in words for Explain and “Fetch now”."""

from jobs.policy.rendering.record import RenderCause, Rendering, RenderOutcome

NO_SCRIPTS = "it has no script that could add content"
SWITCHED_OFF = "the source never runs JavaScript"
CAUSES = {
    RenderCause.ALWAYS: "the source runs JavaScript on every page that has scripts",
    RenderCause.SHELL: "it shows no content without its scripts",
    RenderCause.BEFORE: "its scripts added content when it was read before",
    RenderCause.PART: "scripts add content in its part of the site",
    RenderCause.SAMPLE: "it is a sample that shows whether its part of the site needs rendering",
}
_OUTCOMES = {
    RenderOutcome.ADDED: "The rendered page is used.",
    RenderOutcome.ADDED_NOTHING: "Its scripts added nothing, so it is used as the server sent it.",
    RenderOutcome.FAILED: "The rendering failed, so the page is used as the server sent it.",
    RenderOutcome.NO_BROWSER: "It has content of its own, and is used as the server sent it.",
}


def of_outcome(record: Rendering) -> str:
    if record.redirect and record.outcome == RenderOutcome.ADDED:
        return "A script sends the reader to another page."
    return _OUTCOMES[record.outcome]


def of_needless_part(renderings: int, needless: int) -> str:
    """The reason for skipping a page, from its part's counts."""
    if not renderings:
        return "the same scripts have added nothing in other parts of the site"
    latest = "the last " if needless < renderings else ""
    times = "the one rendering" if renderings == 1 else f"{latest}{needless:,} renderings"
    return f"{times} in its part of the site added nothing"
