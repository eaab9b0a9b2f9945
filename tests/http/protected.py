"""What the tests of sites behind a login share."""

from types import SimpleNamespace

from tests.crawler import Crawler

ADA = {"user": "ada", "secret": "sécret"}
FORM = (
    "<p>"
    + "Legal notice. " * 50
    + "<form action=/in method=post><input name=u><input type=password name=p></form>"
)


def crawler_at(origin, **options):
    return Crawler(SimpleNamespace(origin=origin, pages={}, requests=[]), **options)


def log(folder):
    return [
        line for line in (folder / "access.log").read_text().splitlines() if "robots" not in line
    ]
