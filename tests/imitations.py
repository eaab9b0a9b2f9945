"""Small imitations of known applications: the signs that they show, and their kinds of link."""

from tests.site import Answer, prose


def page(title, body="", head=""):
    return Answer(f"<html><head><title>{title}</title>{head}</head><body>{body}</body></html>")


def links(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def mediawiki(title, *targets, home="/w/", pages="/wiki/", special="Special", head=""):
    script = f"{home}index.php?title={title}"
    head += '<meta name="generator" content="MediaWiki 1.43.0">'
    head += f'<link rel="EditURI" href="{home}api.php?action=rsd">'
    body = f"""<h1 id="firstHeading">{title}</h1>
        <div id="mw-content-text"><p>{prose(sum(title.encode()))} {links(*targets)}
        <span class="mw-editsection"><a href="{script}&amp;action=edit">Change it</a></span></div>
        <ul><li>{links(f"{script}&amp;action=history", f"{script}&amp;oldid=1")}
        <li id="t-whatlinkshere">{links(f"{pages}{special}:Backlinks/{title}")}
        <li id="t-specialpages">{links(f"{pages}{special}:Lists")}</ul>"""
    return page(title, body, head)


def wiki(head=""):
    """Nothing but the list's second page links to Orphan. `head` is that of the list."""
    more = "/w/index.php?title=Special:Lists&from=O"
    return {
        "/": mediawiki("Main", "/wiki/Leave"),
        "/wiki/Leave": mediawiki("Leave"),
        "/wiki/Orphan": mediawiki("Orphan"),
        "/wiki/Special:Lists": mediawiki("Special:Lists", more.replace("&", "&amp;"), head=head),
        more: mediawiki("Special:Lists", "/wiki/Orphan", head=head),
        "*": lambda request: page("A view", f"<p>{prose(sum(request.path.encode()) + 5000)}"),
    }


def dokuwiki(start="/dw/doku.php?id=start", home="/dw/"):
    head = '<meta name="generator" content="DokuWiki">'
    head += f'<link rel="search" href="{home}lib/exe/opensearch.php">'
    head += f'<link rel="contents" href="{start}{"&amp;" if "?" in start else "?"}do=index">'
    return page("start", f'<a accesskey="h" href="{start}">Home</a>', head)


def confluence(home="/confluence"):
    return page("Home", head=f'<meta name="confluence-context-path" content="{home}">')


def wordpress(api="/blog/wp-json/"):
    """As many do, it hides its generator tag."""
    return page("News", head=f'<link rel="https://api.w.org/" href="{api}">')


def cgit(home="/git/"):
    body = f"<div id='cgit'><table id='header'><tr><td class='main'>{links(home, home + 'a/')}"
    return page("Repositories", body, "<meta name='generator' content='cgit v1.2.3'>")


def listing(title, *targets):
    return page(title, f"<h1>{title}</h1><hr><pre>{links(*targets)}</pre>")
