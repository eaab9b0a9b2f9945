"""Recognising links that change something when requested, such as "delete", by their address.

A verb counts only in the parts of an address where applications put commands, and never where they
put a page's title.
"""

import re
from urllib.parse import parse_qsl, unquote

from jobs.policy.addresses.routes import route_as_path
from jobs.policy.addresses.urls import path_of, query_of, without_route


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These verbs count as commands anywhere but in a title, also with a noun joined on: "deletepage".
_SURE = (
    "delete undelete destroy remove erase purge rename unwatch unsubscribe unprotect unpublish "
    "unlock unblock unfollow rollback revert loeschen löschen supprimer eliminar verwijderen"
)
_VERBS = _set(
    f"{_SURE} del watch protect move edit save subscribe restore trash untrash undo publish "
    "approve unapprove reject disapprove lock reopen assign unassign toggle mark markread "
    "markpatrolled activate deactivate enable disable reset cancel upvote downvote unvote unstar "
    "unlike unflag unpin unarchive ban unban revoke clone duplicate merge spam despam unspam"
)
# These verbs can also name a page to look at, so they count only beside the id of an object.
_DOUBTFUL = _set(
    "close resolve block vote star like follow flag pin copy submit update add create "
    "hide clear drop accept decline join leave send transition monitor bookmark favorite"
)
_JOINED = re.compile(
    rf"(?:{'|'.join(_SURE.split())}|watch|protect|move|edit|lock|mark|subscribe|trash|approve)"
    r"(?:page|post|topic|thread|item|file|user|comment|attachment|entry|issue|msg|message|space"
    r"|blogpost|folder|all|\d)s?|(?:revision|mcr)(?:delete|undo|restore)"
)
_LOOKING = _set("view show list get display search browse help how is")
_WORD = re.compile(r"[A-Z]+(?![a-zß-ÿ])|[A-Z]?[a-zß-ÿ]+\d?")

_COMMAND = re.compile(
    r"(?i)(?:\w+_|sub|ve|form|wp|fuse|do|_)?action\d?|do|act|a|sa|op|operation|cmd|command|task"
    r"|mode|_?method|func|function"
)
_ROUTES = _set("q r route")
_SWITCHES = _set(f"{_SURE} del watch subscribe trash move")
_TOKEN = re.compile(
    r"(?i)_wpnonce|sesskey|atl_token|sectok|authenticity_token|_authenticator|_*form_?token"
    r"|_*[cx]srf(?:[-_]?token|key|middlewaretoken)?|[0-9a-f]{32}"
)
_OBJECT = re.compile(
    r"(?i:ids?|(?!utm_)\w+_ids?|[tpfu]|key|item|file|path|title|topic)|[A-Za-z]+I[dD]"
)

_ID = re.compile(r"\d+|[A-Z][A-Z0-9]+-\d+|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{24,}")
_SCRIPT = re.compile(
    r"(?i)([^-]+?|[^-]+-[^-]+?)(?:!\w+)?\.(php|as[ph]x?|jsp|cgi|cfm|pl|do|(action|jspa))"
)
# What follows these is a title: in a wiki or a forum, under a version or a date, in Confluence.
_BEFORE_A_TITLE = re.compile(
    r"(?i)(?:/(?:wiki|index\.php|special:\w+|t)"
    r"|/(?:docs?|documentation|manual|reference|api|help)(?:/[\w-]+)?/[\d.]+|/(?:19|20)\d\d(?:/\d\d?){1,2}"
    r"|/(?:blog|news|archives?)/(?:19|20)\d\d|/display/[^/]+|/spaces/[^/]+/pages/\d+)$"
)
_LISTS = _set("tag tags tagged category categories label labels search")
_MANUALS = _set(
    "doc docs documentation manual reference api help guide guides howto faq kb commands functions"
)
_COLLECTIONS = _set(
    "wiki wikis page pages post posts article articles issue issues ticket tickets task tasks "
    "project projects user users topic thread threads node comment comments files documents "
    "book books chapter shelves job"
)
_OF_ONE_PRODUCT = re.compile(
    # MediaWiki, with its move page in the largest languages
    r"(?i:(?<=[/=])(?:spe[czs][ij]a+l(?:e|na)?|spécial|especial|служебная|特別|特殊):(?:movepage"
    r"|(?:un|revision)delete|(?:delete|protect|edit)page|(?:un)?block(?:ip)?|purge|nuke|thanks"
    r"|userrights|userlogout|mergehistory|editwatchlist|resettokens|changecontentmodel|verschieben"
    r"|renommer_une_page|moverpágina|mover_página|sposta|paginahernoemen|przenieś"
    r"|переименовать_страницу|移動|移动页面)(?![^/?&]))"
    # XWiki, Foswiki, TWiki and Gollum
    r"|/(?:bin|gollum|[ft]\w*wiki)/(?:delete\w*|rename|edit|save|manage|rollback|undelete|revert)/"
    # Plone
    r"|/(?:(?:@@)?(?:delete_confirmation|object_(?:cut|copy|paste|delete|rename)"
    r"|content_status_modify)"
    # Jenkins, GitLab, Gitea and django-wiki
    r"|doDelete|doWipeOutWorkspace|toggle_(?:star|subscription)|action/(?:un)?(?:watch|star)"
    r"|_(?:delete|edit|move))(?![^/?])"
    # Drupal's flags, and Jenkins's "Build now"
    r"|/flag/(?:un)?flag/|/build(?=\?delay=)"
)


def act_in(address: str) -> str:
    """The part of the address which shows that it acts, or "" if it only shows a page."""
    if "#" in address:
        return act_in(without_route(address)) or act_in(route_as_path(address))
    path, query = path_of(address), query_of(address)
    if found := _OF_ONE_PRODUCT.search(unquote(f"{path}?{query}")):
        return found[0]
    pairs = parse_qsl(query.replace(";", "&"), keep_blank_values=True) if query else []
    has_object = any(value and _OBJECT.fullmatch(name) for name, value in pairs)
    for name, value in pairs:
        if value and _TOKEN.fullmatch(name):
            return f"{name}=…"
        if _parameter_acts(name, value, has_object):
            return f"{name}={value}"
    return _in_path(unquote(path), has_object)


def _parameter_acts(name: str, value: str, has_object: bool) -> bool:
    if _COMMAND.fullmatch(name):
        return " " not in value and _is_command(value, has_object)
    if name in _ROUTES:
        return "/" in value and bool(_in_path(f"/{value.lstrip('/')}", has_object))
    switch = re.sub(r"_?id$", "", name.lower())
    return switch in _SWITCHES and value.lower() not in ("0", "false", "no", "off")


def _is_command(name: str, has_object: bool) -> bool:
    """Whether a name is a command, like "DeletePage", "article.trash" or "bug_monitor_add"."""
    words = [word.lower() for word in _WORD.findall(name)]
    return not _LOOKING.intersection(words[:1]) and any(
        word in _VERBS or _JOINED.fullmatch(word) or (has_object and word in _DOUBTFUL)
        for word in words
    )


def _in_path(path: str, has_object: bool) -> str:
    path = path.rstrip("/").removesuffix(".json")
    segments = [segment.partition(";")[0] for segment in path.split("/")]
    for at, segment in enumerate(segments):
        script = _SCRIPT.fullmatch(segment)
        if script and (has_object or script[3]) and _is_command(script[1], has_object):
            return segment
        word = segment.lower()
        is_verb = word in _VERBS or word in _DOUBTFUL
        if is_verb and _stands_as_command(segments[:at], segment, segments[at + 1 :], has_object):
            return f"/{segment}"
    return ""


def _stands_as_command(before: list[str], verb: str, after: list[str], has_object: bool) -> bool:
    if _BEFORE_A_TITLE.search("/".join(before)):
        return has_object and verb in _VERBS and not after
    if _ID.fullmatch(before[-1]):  # /issues/12/close
        return len(after) <= 1
    if verb.lower() in _DOUBTFUL:
        return False
    is_first = len(before) == 1
    if after:  # /comment/delete/12 and /delete/Home, but not the video at /watch/12
        if is_first and verb in ("watch", "move"):
            return False
        return (len(after) == 1 and bool(_ID.fullmatch(after[0]))) or (
            is_first and verb == "delete"
        )
    # /watchers/watch?object_id=12 and /wiki/Home/protect
    if has_object:
        return not (is_first and verb == "watch")
    if not verb.islower() or is_first or before[-1] in _LISTS:
        return False
    # /Home/delete, but not /docs/sql/delete
    return before[-2] in _COLLECTIONS or (verb in _SURE.split() and _MANUALS.isdisjoint(before))
