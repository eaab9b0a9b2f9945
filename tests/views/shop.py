"""A small SQLite database to crawl, and the form that adds it."""

import contextlib
import sqlite3

from tests.installation import source_form

QUERY = "SELECT id, title, body AS text, url, readers, colour FROM products"
ROWS = [
    (1, "Kettle", "It boils water.", "https://shop.test/kettle", "person:Alice", "red"),
    (2, "Toaster", "It browns bread.", None, "group:sales", "white"),
    (3, "Whisk", "It beats eggs.", None, "everyone", "steel"),
]


def make_shop(folder, rows=ROWS):
    """Returns its URL."""
    folder.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(folder / "shop.db")) as shop, shop:
        shop.execute("CREATE TABLE IF NOT EXISTS products (id, title, body, url, readers, colour)")
        shop.executemany("INSERT INTO products VALUES (?, ?, ?, ?, ?, ?)", rows)
    return f"sqlite:///{folder / 'shop.db'}"


def database_form(url, addresses="", **changes):
    fields = {"kind": "database", "shown_kind": "database", "url": url, "query": QUERY}
    return source_form(addresses, **fields | changes)
