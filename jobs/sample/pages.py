"""The sample intranet's pages, in each of its editions."""

from html import escape
from typing import NamedTuple

SITE = "Harbourside Works"
ROBOTS_TXT = "User-agent: *\nDisallow: /drafts/\nSitemap: /sitemap.xml\n"
# What opens the pages under PRIVATE.
PRIVATE, USER, PASSWORD = "/board/", "sample", "slipway"
REDIRECTS = {"/holidays": "/people/leave"}


class SamplePage(NamedTuple):
    title: str
    text: str
    links: tuple[str, ...] = ()
    noindex: bool = False


_SECTIONS = ("/people/", "/it/", "/offices/", "/news/")
_PAGES = {
    "/": SamplePage(
        "Home",
        "Welcome to the intranet of a company that builds and repairs harbour cranes.\n"
        "New here? Start with your first week, then set up your laptop.",
        ("/people/first-week", "/it/laptop", "/holidays", "/drafts/budget", "/index", "/board/"),
    ),
    "/index": SamplePage(
        "Pages from A to Z", "Every section in one list.", _SECTIONS, noindex=True
    ),
    "/drafts/budget": SamplePage("Draft budget", "Not for search: robots.txt keeps crawlers out."),
    "/board/": SamplePage(
        "Minutes of the board",
        "The board has approved a second slipway. This part of the site needs a login.",
    ),
    "/history": SamplePage(
        "Our history", "Founded in 1921 as a forge. Only the sitemap names this page."
    ),
    "/people/": SamplePage(
        "People and policies",
        "How we work: leave, expenses, working from home and training.",
        (
            *("/people/first-week", "/people/leave", "/people/parental-leave"),
            *("/people/expenses", "/people/remote", "/people/training"),
        ),
    ),
    "/people/first-week": SamplePage(
        "Your first week",
        "Collect your badge at reception on Monday at nine. Safety training comes before any visit "
        "to the yard.\nBy Friday you should have a laptop, a locker and a review date.",
        ("/it/laptop", "/offices/safety"),
    ),
    "/people/leave": SamplePage(
        "Annual leave",
        "Everyone has 28 days of annual leave a year, besides public holidays.\nAsk your team lead "
        "two weeks ahead. Up to five unused days carry over until the end of March.",
        ("/people/parental-leave",),
    ),
    "/people/parental-leave": SamplePage(
        "Parental leave",
        "Each parent may take 20 weeks of parental leave on full pay, in up to three blocks.\n"
        "Annual leave keeps building up while you are away.",
    ),
    "/people/expenses": SamplePage(
        "Travel and expenses",
        "Take the train for trips under five hours. Hand in receipts within 30 days.\nMeals are "
        "covered up to €45 a day, and expenses are paid with the next salary.",
        ("/people/allowances.docx",),
    ),
    "/people/remote": SamplePage(
        "Working from home",
        "Office staff may work from home three days a week. Use the VPN for drawings.",
        ("/it/vpn",),
    ),
    "/people/training": SamplePage(
        "Training budget",
        "You have €1,200 and five days a year for courses. Welding and rigging certificates are "
        "renewed at the company's expense.",
    ),
    "/it/": SamplePage(
        "IT help",
        "The help desk answers from 7:00 to 18:00 on extension 200.",
        ("/it/laptop", "/it/vpn", "/it/passwords", "/it/printing", "/it/fax"),
    ),
    "/it/laptop": SamplePage(
        "Setting up your laptop",
        "Sign in on the office network first, so that disk encryption can finish.\nReport a lost "
        "laptop to the help desk at once, at any hour.",
        ("/it/passwords",),
    ),
    "/it/vpn": SamplePage(
        "Connecting to the VPN",
        "Open the VPN client, choose the nearest office and confirm with your security key.\nIf a "
        "hotel network blocks the VPN, switch the client to port 443.",
    ),
    "/it/passwords": SamplePage(
        "Passwords and security keys",
        "Use the password manager for every account. The help desk never asks for your password.",
    ),
    "/it/printing": SamplePage(
        "Printing", "Hold your badge to any printer to collect a job. The plotter is on floor two."
    ),
    "/offices/": SamplePage(
        "Offices and yards",
        "Head office and the yard are at the old harbour. Sales offices are in Zürich and Tokyo.",
        ("/offices/safety", "/offices/canteen", "/offices/zurich", "/offices/tokyo"),
    ),
    "/offices/safety": SamplePage(
        "Safety in the yard",
        "Wear a helmet, boots and a vest beyond the yellow line. Never walk under a load.\nLifting "
        "stops when the wind passes 14 metres a second.",
        ("/offices/lifting.pdf",),
    ),
    "/offices/zurich": SamplePage(
        "Zürich office", "Ten minutes on foot from the main station. Visitors wait in the café."
    ),
    "/offices/tokyo": SamplePage(
        "東京オフィス (Tokyo office)",
        "東京オフィスは品川駅から徒歩五分です。会議室の予約は受付までご連絡ください。",
    ),
}
_DISHES = ("lentil soup", "fish pie", "mushroom risotto", "pumpkin curry", "leek tart")
_NEWS = (
    ("Crane 40 delivered", "The fortieth crane left the yard by barge, two weeks early."),
    ("Bicycle shed opens", "Sixty covered places and ten chargers are ready by the north gate."),
    ("Fire drill on Thursday", "When the alarm sounds, gather at the slipway and wait."),
    ("Solar panels on hall B", "The new roof supplies a third of the workshop's power."),
    ("Apprentice open day", "Schools visit the welding shop on the first Saturday of the month."),
    ("Harbour run", "Sign up for five or ten kilometres along the quays."),
)


class SiteChanges(NamedTuple):
    edited: list[str]
    added: list[str]
    deleted: list[str]


def pages(edition: int) -> dict[str, SamplePage]:
    """Each edition has a new menu and one more news item, and loses the oldest."""
    news = {
        f"/news/{number + 1}": SamplePage(*_NEWS[number % len(_NEWS)])
        for number in range(edition, edition + 3)
    }
    menu = f"The dish of the week is {_DISHES[edition % len(_DISHES)]}. Lunch is from 11:30."
    return {
        **_PAGES,
        **news,
        "/news/": SamplePage(
            "News", "What is going on in the company.", (*reversed(news), "/news/feed")
        ),
        "/offices/canteen": SamplePage("Canteen menu", menu),
    }


def sitemap(origin: str) -> str:
    paths = ("/", "/history", *_SECTIONS)
    entries = "".join(f"<url><loc>{origin}{path}</loc></url>" for path in paths)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def feed(origin: str, edition: int) -> str:
    news = {path: page for path, page in pages(edition).items() if path[6:].isdigit()}
    items = "".join(
        f"<item><title>{escape(page.title)}</title><link>{origin}{path}</link></item>"
        for path, page in news.items()
    )
    return f'<rss version="2.0"><channel><title>{SITE}</title><ttl>60</ttl>{items}</channel></rss>'


def changes(edition: int) -> SiteChanges:
    """The titles of what differs from the edition before."""
    old, new = pages(edition - 1), pages(edition)
    return SiteChanges(
        edited=[page.title for path, page in new.items() if old.get(path, page) != page],
        added=[page.title for path, page in new.items() if path not in old],
        deleted=[page.title for path, page in old.items() if path not in new],
    )


def render(page: SamplePage, site: dict[str, SamplePage]) -> str:
    def anchor(path: str) -> str:
        title = site[path].title if path in site else path.rpartition("/")[2].capitalize()
        return f'<a href="{path}">{escape(title)}</a>'

    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(page.title)}</title>'
        + ('<meta name="robots" content="noindex">' if page.noindex else "")
        + "<style>body{font:17px/1.5 system-ui;max-width:40rem;margin:2rem auto}</style>"
        + f"<nav>{' · '.join(map(anchor, ('/', *_SECTIONS)))}</nav>"
        + f"<main><h1>{escape(page.title)}</h1>"
        + "".join(f"<p>{escape(line)}</p>" for line in page.text.split("\n"))
        + f"<ul>{''.join(f'<li>{anchor(path)}</li>' for path in page.links)}</ul></main>"
        + f"<footer><small>{SITE} is a made-up company: crawladmin's sample site.</small></footer>"
    )
