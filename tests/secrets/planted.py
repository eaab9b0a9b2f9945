"""Plants a marker in every secret, and has each one used, refused and edited.

The servers repeat all that they are sent, as a careless one does in its errors.
"""

import base64
import json
import secrets
import socket
from urllib.parse import quote

import trustme
from django import forms
from django.apps import apps
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from jobs import connectors, models
from jobs.engine.delivery import audits
from jobs.engine.manage import outputs
from jobs.engine.people import accounts
from jobs.engine.system import alerts
from jobs.forms.login import LoginForm, UnshownText
from jobs.outputs import fields, kinds
from jobs.outputs.webhook import Webhook
from jobs.policy.common.roles import Role
from jobs.sealing import unsealed
from tests.binder import Binder
from tests.company.lying_provider import CLIENT, LyingProvider
from tests.company.people import Person
from tests.crawler import Crawler
from tests.installation import PASSWORD, source_form
from tests.screen import Screen
from tests.site import Answer, Site, fan, html, moved


def signed_in(role):
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username=role.label), "jobs.views.access.RoleBackend")
    return client


def with_token(secret):
    return Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {secret}"})


def _repeated(request):
    credentials = [request.headers[n] or "" for n in ("Authorization", "Proxy-Authorization")]
    pairs = [base64.b64decode(c[6:]).decode() for c in credentials if c.startswith("Basic ")]
    return " ".join([*pairs, request.path, *credentials, request.headers["X-Key"] or ""])


def _failing(status):
    def answer(request):
        told = _repeated(request)
        body = json.dumps({"message": told, "error": {"reason": told, "msg": told}})
        return Answer(body, status, {"Content-Type": "application/json"})

    return answer


class Planted:
    """By marker, what it is: nobody may see one of `secrets`, and an administrator `settings`.

    `answers`: to what was sent on the way, each with its role and a name.
    """

    def __init__(self):
        self.secrets, self.settings, self.answers = {}, {}, []
        self.server, self._closed = Site(), socket.socket()
        self._closed.bind(("127.0.0.1", 0))  # it does not listen
        self.people = {role: signed_in(role) for role in Role}
        self.tokens = self._make_tokens()
        self.crawler = Crawler(Site(fan(2)), name="marked")
        self.crawler.job.outputs.set(models.Output.objects.filter(kind="search"))
        self.crawler.crawl()
        self._plant_in_people()
        self._plant_in_channels()
        self._plant_in_outputs()
        self._plant_in_a_model()
        self._plant_in_logins()
        self._plant_in_a_source()
        self._plant_in_sign_in()
        self._check_that_none_is_forgotten()

    def secret(self, name):
        self.secrets[marker := f"k{secrets.token_hex(10)}"] = name
        return marker

    def setting(self, name):
        self.settings[marker := f"s{secrets.token_hex(5)}"] = name
        return marker

    def post(self, path, role=Role.ADMINISTRATOR, /, **data):
        response = self.people[role].post(path, data, follow=True)
        assert response.status_code == 200, (path, response.status_code)
        self.answers.append((role, f"POST {path}", response.text))
        return response

    def call(self, method, path, body=None, role=Role.ADMINISTRATOR):
        client = next(client for held, client in self.tokens if held == role)
        response = client.generic(method, f"/api/v1{path}", json.dumps(body), "application/json")
        self.answers.append((role, f"{method} {path}", response.text))
        return response

    def _make_tokens(self):
        owners = [(User.objects.get(username=role.label), role) for role in Role]
        tokens = []
        for user, role, read_only in (
            *((user, role, False) for user, role in owners),
            (owners[-1][0], Role.VIEWER, True),
            (None, Role.ADMINISTRATOR, False),
        ):
            token = models.Token(name="marked", user=user, read_only=read_only)
            self.secrets[secret := accounts.issue(token, timezone.now())] = "a token"
            tokens.append((role, with_token(secret)))
        # Its answer is stored, in case the form comes again.
        form = {"csrfmiddlewaretoken": "a" * 64, "name": "made on the screen"}
        shown = Screen(self.people[Role.VIEWER].post("/system/tokens/", form))
        self.secrets[shown.text("#secret")] = "a token that a stored answer shows"
        return tokens

    def _plant_in_people(self):
        maker = User.objects.get(username="administrator")
        invitations = [models.Invitation(name="marked", made_by=maker) for _ in range(2)]
        links = [accounts.invite(invitation, timezone.now()) for invitation in invitations]
        self.secrets |= dict.fromkeys(links, "an invitation") | {PASSWORD: "a password"}
        password, stranger = self.secret("a password"), Client(SERVER_NAME="localhost")
        wrong = {"username": "viewer", "password": self.secret("a wrong password")}
        self.answers.append((Role.VIEWER, "a failed login", stranger.post("/login/", wrong).text))
        new = {"username": "marked", "password1": password, "password2": password}
        assert stranger.post(f"/invitation/{links[0]}/", new).status_code == 302

    def _plant_in_channels(self):
        def address():
            user, password, path, key = map(self.secret, ["a channel"] * 4)
            return f"json://{user}:{password}@{self.server.origin[7:]}/{path}?-key={key}"

        self.server.pages["*"] = _failing(500)
        self.post("/system/alerts/channels/new/", name="marked", url=address(), test=1)
        path = f"/system/alerts/channels/{models.AlertChannel.objects.get(name='marked').pk}/"
        self.post(path, name="", url=address())
        self.post(path, name="marked", url=address(), test=1)

    def _values(self, kind):
        """A new marker for each setting that the kind declares."""
        values = {}
        for name, field in kinds()[kind].settings.items():
            mark = self.secret if isinstance(field, fields.Secret) else self.setting
            what = f"{name} of {kind}"
            if (kind, name) == ("webhook", "url"):
                path, key = self.secret(what), self.secret(what)
                values[name] = f"{self.server.origin}/hooks/{path}?v=1&sig={key}%2B%3D"
            elif (kind, name) == ("pgvector", "url"):
                closed = f"127.0.0.1:{self._closed.getsockname()[1]}"
                values[name] = f"postgresql://ada:{self.secret(what)}@{closed}/{self.setting(what)}"
            elif isinstance(field, fields.Proxy):
                values[name] = self.server.origin
            elif isinstance(field, fields.Address):
                values[name] = f"{self.server.origin}/{mark(what)}"
            elif isinstance(field, forms.CharField):
                values[name] = mark(what)
        return values

    def _plant_in_a_model(self):
        """Its server repeats what it is sent."""
        model = {"model": self.setting("a model"), "token": self.secret("a model's token")}
        model["url"] = f"{self.server.origin}/{self.setting('the address of a model')}"
        fields = {f"embedding_{key}": value for key, value in model.items()}
        fields |= {"path": "embedded", "passages": "on", "batch_documents": 9, "batch_mb": 8}
        fields |= {"restricted": "filtered", "sources": self.crawler.job_id}
        self.post("/outputs/new/folder/", name="", **fields)
        self.post("/outputs/new/folder/", name="marked model", **fields)
        self._deliver([output := outputs.living().get(name="marked model")], _failing(500))
        assert "answered 500" in models.Embedding.objects.get(output=output).error

    def _plant_in_outputs(self):
        self.settings[self.server.origin[7:]] = "the server of an output"
        addable = [name for name, kind in kinds().items() if not kind.uses_database]
        usual = {"batch_documents": 1000, "batch_mb": 8, "sources": self.crawler.job_id}
        usual["restricted"] = "filtered"
        for kind in addable:
            values = self._values(kind) | {"token": ""}  # which would replace Basic authentication
            self.post(f"/outputs/new/{kind}/", name=f"marked {kind}", **usual, **values)
        marked = list(outputs.living().filter(name__startswith="marked"))
        assert len(marked) == len(addable)
        self._deliver(marked, _failing(401))
        for output in marked:
            path, edit = f"/outputs/{output.pk}", f"{output.get_absolute_url()}edit/"
            self.post(edit, name="", **self._values(output.kind))
            self.post(edit, name=output.name, test=1, **usual, **self._values(output.kind))
            inside = f"htps://ada:{self.secret('a password in an address')}@a.test/"
            for wrong in ({"url": inside}, {"proxy": inside}, {"url": inside.replace("ht", "htt")}):
                assert self.call("PATCH", path, wrong).status_code == 422
            assert self.call("PATCH", path, self._values(output.kind)).status_code == 200
        self._deliver(marked, lambda request: moved(f"/login?next={quote(quote(request.path))}"))
        self._deliver_with_a_bug(marked)
        self._deliver(
            marked, lambda r: _failing(400 if b'/1"' in vars(r).get("body", b"") else 200)(r)
        )
        assert models.Delivery.objects.filter(output__in=marked).exclude(refusal="").exists()
        self._deliver(marked, _failing(500))
        for request in self.server.requests:
            for name in ("Authorization", "Proxy-Authorization"):
                if value := request.headers.get(name):
                    self.secrets.setdefault(value.split()[-1], f"the header {name}")

    def _deliver(self, marked, answer):
        self.server.pages["*"] = answer
        self._send(marked)
        for output in marked:
            for role in (Role.OPERATOR, Role.ADMINISTRATOR):
                self.post(output.get_absolute_url(), role, action="test")
                self.call("POST", f"/outputs/{output.pk}/test", role=role)

    def _send(self, marked):
        now = timezone.now()
        alerts.review(now, is_last_look=True)
        for output in marked:
            if kinds()[output.kind].can_audit():
                audits.ask(output, audits.ASKED, False, now)
            outputs.resend_refused(output)
        models.Output.objects.update(failures=0, failing_since=None, retry_at=None)
        alerts.review(now, is_last_look=True)
        self.crawler.edit(name=f"marked {secrets.token_hex(2)}")  # all is sent again
        self.crawler.settle()
        alerts.review(timezone.now(), is_last_look=True)
        models.AlertChannel.objects.update(retry_at=None)
        alerts.send_notices()

    def _deliver_with_a_bug(self, marked):
        def send(sender, changes):
            raise KeyError(dict(sender.target.settings))

        whole, Webhook.send = Webhook.send, send
        self._send(marked)
        Webhook.send = whole

    def _login(self):
        """A new marker for each field that the form never shows."""
        values = {
            name: self.secret(f"{name} of a login")
            for name, field in LoginForm.base_fields.items()
            if isinstance(field.widget, forms.PasswordInput | UnshownText)
        }
        pem = trustme.CA().issue_cert("client.test").private_key_and_cert_chain_pem.bytes()
        return values | {
            "headers": f"X-Key: {values['headers']}",
            "cookies": f"key={values['cookies']}",
            "certificate": SimpleUploadedFile("client.pem", pem),
            "passphrase": "",
        }

    def _plant_in_logins(self):
        crawler, site = self.crawler, self.crawler.site
        path, start = f"/sources/{crawler.source.pk}/login/", crawler.address("/")
        form = '<form method="post"><input name="user"><input type="password" name="word"></form>'
        cookie = f"session={self.secret('a cookie of the site')}"

        def refusing(request):
            headers = {"WWW-Authenticate": 'Basic realm="r"', "Set-Cookie": cookie}
            return Answer(f"{_repeated(request)} {vars(request).get('form')}", 401, headers)

        proxy = {"proxy": site.origin, "proxy_user": "ada"}
        usual = {"user": "ada", "login_page": crawler.address("/login"), "address": start}
        for method, answer, more in (
            ("bearer", refusing, proxy),
            ("form", refusing, {}),
            ("basic", refusing, {}),
            ("basic", html("welcome", Set_Cookie=cookie), {}),
        ):
            site.pages = {
                "*": answer,
                "/login": lambda r: refusing(r) if r.command == "POST" else Answer(form),
            }
            self.post(path, action="test", method=method, **usual, **more, **self._login())
            login = models.Login.objects.get(source=crawler.source)
            assert login.method == method
            key = unsealed(login.sealed_secrets)["certificate"].partition("PRIVATE KEY-----\n")[2]
            self.secrets[key.split()[1]] = "the key of a client certificate"
            self.post(f"/explain/?address={start}", Role.OPERATOR, fetch=crawler.source.pk)
            crawler.crawl()
            alerts.review(timezone.now(), is_last_look=True)
        inside = f"socks5://ada:{self.secret('a password in an address')}@a.test/"
        self.post(path, action="save", method="form", **self._login())
        for wrong in ({"login": {"proxy": inside}}, {"start_addresses": [inside]}):
            assert self.call("PATCH", f"/sources/{crawler.source.pk}", wrong).status_code == 422

    def _plant_in_a_source(self):
        """Its kind stays installed, so that every page is read with its settings."""
        connectors.kinds()["binder"] = Binder
        what, start = "the token of a source", "binder://box.test/"

        def form(**changes):
            own = {"space": "a", "page_size": 5, "edition": "new", "token": self.secret(what)}
            return source_form(start, shown_kind="binder", **own, **changes)

        self.post("/sources/new/", **form(connections=0))
        added = self.post("/sources/new/", **form(name="marked binder", save_only=1))
        assert not (errors := Screen(added).text(".errorlist")), errors
        source = models.ContentSource.objects.get(name="marked binder")
        self.post(f"/sources/{source.pk}/edit/", **form())
        self.post(f"/admin/jobs/contentsource/{source.pk}/change/", **form(connections=0))
        self.post(f"/admin/jobs/contentsource/{source.pk}/change/", **form())
        for status, more in ((422, {"page_size": 0}), (200, {})):
            body = {"token": self.secret(what), **more}
            assert self.call("PATCH", f"/sources/{source.pk}", body).status_code == status

    def _plant_in_sign_in(self):
        provider, what = LyingProvider(), "the client secret"
        form = {"issuer": provider.origin, "client_id": CLIENT, "name": "marked"}
        form["admits_others"] = "on"
        for more in ({"name": ""}, {"test": 1}, {}):
            self.post("/system/sign-in/provider/", **form | more, client_secret=self.secret(what))
        provider.secret = models.Provider.current().settings().client_secret
        person = Person(SERVER_NAME="localhost").through(provider)
        self.answers.append((Role.SEARCHER, "a sign-in", person.page))
        self.secrets |= dict.fromkeys(provider.refresh_tokens, "a refresh token")
        with socket.socket() as refusing:
            refusing.bind(("127.0.0.1", 0))
            form = {"servers": f"127.0.0.1:{refusing.getsockname()[1]}", "name_attribute": "uid"}
            form["user"] = self.setting("the account that reads the directory")
            for more in ({"user": ""}, {"test": 1}, {}):
                password = self.secret("the directory’s password")
                self.post("/system/sign-in/directory/", **form | more, password=password)
            person = Person(SERVER_NAME="localhost").with_password("a", self.secret("a password"))
            self.answers.append((Role.SEARCHER, "a sign-in during an outage", person.page))

    def _check_that_none_is_forgotten(self):
        """A model that gains an encrypted or a hashed field fails here until it gets a marker."""
        hashed = set()
        for model in apps.get_app_config("jobs").get_models():
            for name in (field.name for field in model._meta.fields):
                if name.startswith("sealed_"):
                    stored = [unsealed(text) for text in model.objects.values_list(name, flat=True)]
                    text = str(stored)
                    assert any(marker in text for marker in self.secrets), (model, name)
                elif name == "digest" and model._meta.get_field(name).max_length == 64:
                    hashed.add(model)
        assert hashed == {models.Token, models.Invitation, models.Submission}
        answers = models.Submission.objects.exclude(answer="").values_list("answer", flat=True)
        assert [unsealed(text) for text in answers] == [None]  # not even with the key
        for row in (
            models.Login.objects.get(source=self.crawler.source),
            *outputs.living().filter(name__startswith="marked"),
        ):
            for name, value in unsealed(row.sealed_secrets).items():
                assert any(marker in str(value) for marker in self.secrets), (row, name)
