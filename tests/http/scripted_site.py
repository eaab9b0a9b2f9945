"""An application whose login and pages need JavaScript, and whose sessions can be ended."""

import hashlib
import json

from tests.site import Answer, prose, word

PASSWORD = "pa55 wörd&1"
PAGES = ("home", "one", "two", "three", "four")
SHELL = '<!doctype html><title>Desk</title><div id=app></div><script src="/app.js"></script>'

# WAY says how the token travels, and SIGNAL what the application does when it is logged out.
APP = """
const app = document.getElementById("app");
const area = {local: localStorage, session: sessionStorage}[WAY];
const signed = () => (area ? {Authorization: `Bearer ${area.getItem("jwt")}`} : {});
const get = (path) => fetch(path, {headers: signed()});

function showForm() {
  const root = app.appendChild(document.createElement("div")).attachShadow({mode: "closed"});
  const typed = {};
  root.addEventListener("input", (event) => (typed[event.target.name] = event.target.value));
  root.innerHTML = "<input name=email><button>Next</button>";
  root.querySelector("button").onclick = () => setTimeout(() => {
    root.innerHTML = `<input type=password name=word><button>Show</button><button>Sign in</button>`;
    root.querySelectorAll("button")[1].onclick = async () => {
      SPY;
      const post = () => fetch("/api/login", {method: "POST", body: JSON.stringify(typed)});
      let answer = await post();
      if (!answer.ok) answer = await post().catch(() => answer);
      if (!answer.ok) return;
      const {token} = await answer.json();
      if (area) area.setItem("jwt", token); else document.cookie = `sid=${token}; path=/`;
      if (location.hash === "#/login") location.hash = "#/"; else show();
    };
  }, 300);
}

async function show() {
  app.replaceChildren();
  if (location.hash === "#/login") return showForm();
  const {user} = await (await get("/api/me")).json();
  EXTRA;
  if (!user && SIGNAL === "route") return (location.hash = "#/login");
  if (!user && SIGNAL === "form") return showForm();
  const name = location.hash.slice(2) || "home";
  let page = JSON.parse(localStorage.getItem(`cache:${name}`));
  if (!page) {
    const answer = await get(`/api/${name}`);
    if (!answer.ok && !user) return app.append("You are a guest here. ".repeat(20));
    page = await answer.json();
    localStorage.setItem(`cache:${name}`, JSON.stringify(page));
  }
  app.innerHTML = `<h1>Signed in as ${user}</h1><p>${page.text}</p>`
    + page.links.map((link) => `<a href="${link}">${link}</a> `).join("");
}
addEventListener("hashchange", show);
show();
"""


def data(value, status=200, **headers):
    return Answer(json.dumps(value), status, {"Content-Type": "application/json", **headers})


def script(code):
    return Answer(code, headers={"Content-Type": "text/javascript"})


def hashed(password):
    return hashlib.sha256(password.encode()).hexdigest()


class Application:
    """`tried` are the passwords that it has got. The session ends at `expires_at`, once.

    The code in `spy` runs when the password is sent, and that in `extra` on each page.
    """

    def __init__(self, way="local", signal="none", spy="", extra=""):
        self.tried, self.token, self.expires_at = [], None, None
        self.links = ["/report.txt", *(f"#/{name}" for name in PAGES[1:])]
        self.texts = {name: prose(n + 1, 50) for n, name in enumerate(PAGES)}
        code = APP.replace("WAY", repr(way)).replace("SIGNAL", repr(signal))
        code = code.replace("SPY", spy).replace("EXTRA", extra)
        self.pages = {
            "/": Answer(SHELL),
            "/app.js": script(code),
            "/api/login": self._log_in,
            "/api/me": lambda request: data({"user": "ada" if self._is_in(request) else None}),
            "/report.txt": self._report,
            **{f"/api/{name}": self._page for name in PAGES},
        }

    def _is_in(self, request):
        if request.path == self.expires_at:
            self.token = self.expires_at = None
        sent = (request.headers["Authorization"], request.headers["Cookie"])
        return self.token and (f"Bearer {self.token}" in sent or f"sid={self.token}" in sent)

    def _log_in(self, request):
        typed = json.loads(request.body)
        self.tried.append(typed["word"])
        if typed != {"email": "ada", "word": PASSWORD}:
            return data({}, 401)
        self.token = f"token-{word(len(self.tried))}"
        return data({"token": self.token})

    def _page(self, request):
        if not self._is_in(request):
            return data({}, 401)
        return data({"text": self.texts[request.path.removeprefix("/api/")], "links": self.links})

    def _report(self, request):
        status = 200 if self._is_in(request) else 401
        return Answer("The yearly report.", status, {"Content-Type": "text/plain"})
