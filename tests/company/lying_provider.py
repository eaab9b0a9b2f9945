"""An OpenID provider that signs everyone in at once, and misbehaves as a test tells it to."""

import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import ECKey

from jobs.models import Provider
from jobs.sealing import sealed
from tests.site import Answer, Site, moved

CLIENT, SECRET = "crawladmin", "a+client/secret"


def _json(value, status=200):
    return Answer(json.dumps(value), status, {"Content-Type": "application/json"})


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


class LyingProvider(Site):
    """`claims`: of whoever signs in. `lies`: claims that replace the ticket's, or with None go."""

    def __init__(self, tls=None):
        super().__init__({"*": self._answer}, tls)
        self.key = self.signer = ECKey.generate_key("P-256")
        self.claims = {"sub": "1", "preferred_username": "ada", "groups": ["staff"]}
        self.lies, self.metadata, self.userinfo = {}, {}, None
        self.secret, self.is_down = SECRET, False
        self.gives_refresh_tokens = self.renews_tickets = True
        self.refresh_tokens, self.tickets, self.replayed = set(), [], None
        self.refusal = {"error": "invalid_grant"}, 400
        self._codes = {}

    def use(self, **fields):
        usual = {"issuer": self.origin, "client_id": CLIENT, "name": "Corp", "admits_others": True}
        usual["sealed_secrets"] = sealed({"client_secret": SECRET})
        Provider(**usual | fields).save()

    def authorize(self, address):
        """The address that the person is sent back to."""
        asked, code = query_of(address), secrets.token_hex()
        self._codes[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def _answer(self, request):
        path = urlsplit(request.path).path
        if self.is_down:
            return Answer("Down.", 503)
        if path == "/authorize":
            return moved(self.authorize(request.path))
        if path == "/token":
            return self._token(request)
        if path == "/keys":
            return _json({"keys": [self.key.as_dict(private=False)]})
        if path == "/userinfo":
            return _json(self.userinfo) if self.userinfo else _json({}, 401)
        ends = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
        ends |= {"jwks_uri": "keys", "userinfo_endpoint": "userinfo"}
        listed = {name: f"{self.origin}/{end}" for name, end in ends.items()}
        methods = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
        return _json({"issuer": self.origin} | listed | methods | self.metadata)

    def _token(self, request):
        form, own = request.form, {}
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT, self.secret):
            return _json({"error": "invalid_client", "error_description": str(form)}, 401)
        if form["grant_type"] == "refresh_token":
            is_valid = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
        else:
            asked = self._codes.pop(form["code"], {})
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("="), form["redirect_uri"]
            is_valid = proof == (asked.get("code_challenge"), asked.get("redirect_uri"))
            own = {"nonce": asked.get("nonce")}
        if not is_valid:
            return _json(*self.refusal)
        tokens = {"access_token": secrets.token_hex(), "token_type": "Bearer"}
        if own or self.renews_tickets:
            tokens["id_token"] = self.replayed or self._ticket(own)
        if self.gives_refresh_tokens:
            self.refresh_tokens.add(token := secrets.token_hex())
            tokens["refresh_token"] = token
        return _json(tokens)

    def _ticket(self, own):
        now = int(timezone.now().timestamp())
        claims = {"iss": self.origin, "aud": CLIENT, "iat": now, "exp": now + 300}
        claims = {
            k: v for k, v in (claims | own | self.claims | self.lies).items() if v is not None
        }
        algorithm = "ES256" if isinstance(self.signer, ECKey) else "HS256"
        self.tickets.append(jwt.encode({"alg": algorithm}, claims, self.signer))
        return self.tickets[-1]
