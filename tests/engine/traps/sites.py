"""Sites with traps, and sites that only look as if they had one. Each is a function for "*"."""

import itertools
import random
import uuid
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.site import Answer, error, prose, word

TODAY = date(2024, 3, 15)
MONTHS = [
    "tammi",
    "helmi",
    "maalis",
    "huhti",
    "touko",
    "kesä",
    "heinä",
    "elo",
    "syys",
    "loka",
    "marras",
    "joulu",
]
WEEKDAYS = ["maanantai", "tiistai", "keskiviikko", "torstai", "perjantai", "lauantai", "sunnuntai"]
EVENTS = {date(2024, 3, 20): 1, date(2025, 2, 2): 2, date(2022, 11, 9): 3}
FACETS = {
    "colour": ["red", "green", "blue", "black"],
    "size": ["s", "m", "l"],
    "brand": ["acme", "zenith", "nadir", "apex", "base"],
    "stuff": ["wool", "silk", "linen"],
    "sort": ["name", "price", "age"],
    "view": ["grid", "rows"],
}
PRODUCTS = 50


def page(title, text="", links=()):
    """`links` holds addresses, or pairs of an address and its text."""
    pairs = ((link, "more") if isinstance(link, str) else link for link in links)
    items = "".join(f'<li><a href="{address}">{label}</a>' for address, label in pairs)
    return Answer(f"<meta charset=utf-8><title>{title}</title><main><p>{text or title}<ul>{items}")


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def counter(request):
    if not request.path.startswith("/app"):
        return error(404)
    n = int(query_of(request).get("n", 0))
    return page(f"Nothing at {n}", links=[f"/app?n={n + 1}", f"/app?n={n - 1}"])


def calendar(address_of):
    """Day, week and month views in Finnish. `address_of(view, day)` spells their addresses."""
    places = {"/app": ("month", TODAY.replace(day=1))}

    def link(view, day, label=""):
        day = {"month": day.replace(day=1), "week": day - timedelta(day.weekday())}.get(view, day)
        places[address_of(view, day)] = view, day
        return address_of(view, day), label or f"{day.day}. {MONTHS[day.month - 1]}kuuta"

    def answer(request):
        if request.path.startswith("/event/"):
            return page(word(int(request.path[7:])), prose(int(request.path[7:])))
        if request.path not in places:
            return error(404)
        view, first = places[request.path]
        span = {"day": 1, "week": 7, "month": 31}[view]
        days = [first + timedelta(n) for n in range(span)]
        days = [day for day in days if view != "month" or day.month == first.month]
        links = [link(view, first - timedelta(1)), link(view, first + timedelta(span))]
        links += [link("week", first, "viikko"), link("month", first, "kuukausi")]
        links += [link("day", day, f"{WEEKDAYS[day.weekday()]} {day.day}") for day in days]
        links += [(f"/event/{EVENTS[day]}", word(EVENTS[day])) for day in days if day in EVENTS]
        title = (
            f"{WEEKDAYS[first.weekday()]} {first.day}. {MONTHS[first.month - 1]}kuu {first.year}"
        )
        return page(title, links=links)

    return answer


def diary(text_of, more_links=list, days=10_000):
    """One page for each day, which links to the next. `text_of` is given the day's number."""

    def answer(request):
        if not request.path.startswith("/app"):
            return page("Sign in")
        day = date.fromisoformat(query_of(request).get("day", str(TODAY)))
        number = (day - TODAY).days
        links = [f"/app?day={day + timedelta(1)}"] if number + 1 < days else []
        return page(f"{day:%A} {day}", text_of(number), [*links, *more_links()])

    return answer


def duties(number):
    early, late, night = random.Random(number).sample(range(6), 3)
    return f"Early: {word(early)}. Late: {word(late)}. Night: {word(night)}."


def one_script_shop(request):
    """Ninety screws that differ only in numbers, and that only filtered lists lead to."""
    query = query_of(request)
    if "id" in query:
        return page(f"Screw {query['id']}")
    kind, sort = query.get("kind", "wood"), query.get("sort", "name")
    links = [f"/app?do=list&kind={one}&sort={sort}" for one in ("wood", "steel", "stone")]
    links += [f"/app?do=list&kind={kind}&sort={one}" for one in ("name", "size", "price")]
    screws = [f"/app?do=show&id={n}" for n in range(90)] if kind == "stone" else []
    return page(f"For {kind}", links=[*links, *screws])


def in_query(view, day):
    return f"/app?view={view}&date={day}"


def in_path(view, day):
    return f"/app/{day:%Y/%m}" + {"month": "", "week": f"/w{day:%d}", "day": f"/{day:%d}"}[view]


def _has(number, name, value):
    values = FACETS[name]
    return name in ("sort", "view") or values[hash((number, len(name), 7)) % len(values)] == value


def shop(address_of):
    """Lists of ten products, narrowed by any of the facets. `address_of(chosen)` spells them."""
    places = {"/app": ({}, 1)}

    def link(chosen, number=1):
        address = address_of(chosen)
        if number > 1:
            address += f"{'&' if '?' in address else '?'}page={number}"
        places[address] = chosen, number
        return address

    def answer(request):
        if request.path.startswith("/product/"):
            return page(word(int(request.path[9:])), prose(int(request.path[9:])))
        if request.path not in places:
            return error(404)
        chosen, number = places[request.path]
        found = [n for n in range(PRODUCTS) if all(_has(n, *one) for one in chosen.items())]
        shown = found[number * 10 - 10 : number * 10]
        links = [(f"/product/{n}", word(n)) for n in shown]
        links += [(link(chosen | {n: v}), v) for n, values in FACETS.items() for v in values]
        links += [link(chosen, number + 1)] if len(found) > number * 10 else []
        text = f"{len(found)} products. " + " ".join(prose(n, 3) for n in shown)
        return page(f"Shop {' '.join(chosen.values())}", text, links)

    return answer


def as_parameters(chosen):
    return f"/app?{urlencode(chosen)}".rstrip("?")


def as_all_parameters(chosen):
    return f"/app?{urlencode(dict.fromkeys(FACETS, 'all') | chosen)}"


def as_segments(chosen):
    return "/app" + "".join(f"/{name}-{value}" for name, value in chosen.items())


def forum(spelling, ids=lambda: uuid.uuid4().hex, keeps_id=False):
    """Five topics, whose links carry a visit's id. `spelling` has places for {topic} and {id}."""
    places = {}

    def answer(request):
        if request.path not in (*places, "/app"):
            return error(404)
        topic, visit = places.get(request.path, (None, None))
        visit = visit if keeps_id and visit else ids()
        links = {spelling.format(topic=n, id=visit): (n, visit) for n in range(5)}
        places.update(links)
        return page("Forum" if topic is None else f"Topic {word(topic)}", links=links)

    return answer


def counting():
    numbers = itertools.count(1)
    return lambda: next(numbers)


def relative_links(request):
    return page("Welcome", links=[f"{word(n)}/" for n in range(6)])


def archive(length):
    """List pages that differ only in numbers. Each leads to one document, which does so too."""
    pages = {
        f"/app?page={n}": page(f"Page {n}", links=[f"/doc/{n}", f"/app?page={n + 1}"])
        for n in range(length)
    }
    return pages | {f"/doc/{n}": page(f"Invoice {n}") for n in range(length)}


def catalogue(lists, each):
    """Rooms that differ only in numbers, and link to their neighbours as well."""
    rooms = range(1800, 1800 + lists * each)
    pages = {f"/room?id={n}": page(f"Room {n}", links=[f"/room?id={n + 1}"]) for n in rooms}
    for n in range(lists):
        listed = [f"/room?id={room}" for room in rooms[n * each : n * each + each]]
        pages[f"/app?page={n}"] = page(f"Page {n}", links=[*listed, f"/app?page={n + 1}"])
    return pages
