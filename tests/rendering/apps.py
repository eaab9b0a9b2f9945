"""Small applications for the tests of rendering."""

import json

from tests.site import Answer, prose

APP_SCRIPT = """
fetch("/data" + location.pathname + ".json").then(answer => answer.json()).then(data => {
  document.title = data.title;
  document.getElementById("app").innerHTML = `<main>${data.body}</main>`;
}).catch(() => { document.getElementById("app").textContent = "Something went wrong" });
"""
SHELL = Answer('<title>App</title><div id="app">Please wait...</div><script src=/app.js></script>')


def script(code):
    return Answer(code, headers={"Content-Type": "text/javascript"})


def data(text, *links):
    body = text + "".join(f' <a href="{link}">more</a>' for link in links)
    value = json.dumps({"title": text.split()[0], "body": body})
    return Answer(value, headers={"Content-Type": "application/json"})


def application(**texts):
    """/home links to a page for each name. All have one shell, and get their text as data."""
    pages = {"/app.js": script(APP_SCRIPT), "/home": SHELL}
    pages["/data/home.json"] = data("Welcome home", *(f"/{name}" for name in texts))
    for name, text in texts.items():
        pages |= {f"/{name}": SHELL, f"/data/{name}.json": data(text)}
    return pages


def shell(code, markup=""):
    """An empty page whose script has its mount point as `app`."""
    return Answer(f'<title>Page</title><div id="app"></div>{markup}<script>{code}</script>')


def served(seed, extra='<script src="/site.js"></script>'):
    """A page that the server has rendered, with a script."""
    return Answer(f"<title>{seed}</title><main><p>{prose(seed)}</p>{extra}</main>")
