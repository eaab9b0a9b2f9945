"""Glewlwyd, a real OpenID provider, on loopback. It insists on PKCE."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from joserfc.jwk import RSAKey

from tests.company.lying_provider import CLIENT, SECRET
from tests.domain import PASSWORD
from tests.installation import free_port
from tests.servers import running

_SHARED = Path("/usr/share/glewlwyd")
_TABLES = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_CONFIG = """
port={port}
bind_address="127.0.0.1"
external_url="http://127.0.0.1:{port}"
login_url="login.html"
api_prefix="api"
static_files_path="{folder}/pages/"
static_files_mime_types=(
    {{extension=".html"; mime_type="text/html"}},
    {{extension=".css"; mime_type="text/css"}},
    {{extension=".js"; mime_type="text/javascript"}},
    {{extension=".json"; mime_type="application/json"}}
)
log_mode="file"
log_file="{folder}/log"
cookie_secure=0
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="/usr/lib/glewlwyd/user"
client_module_path="/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="/usr/lib/glewlwyd/scheme"
plugin_module_path="/usr/lib/glewlwyd/plugin"
database={{type="sqlite3"; path="{folder}/database"}}
"""
_WITH_GROUPS = """
UPDATE g_user_module_instance SET gumi_parameters = json_set(
    gumi_parameters, '$.data-format.groups', json('{"multiple": true, "read": true, "write": true}')
);
"""


@contextlib.contextmanager
def glewlwyd(folder, redirect_uri):
    """Its one client is CLIENT, with SECRET."""
    port, config = free_port(), folder / "glewlwyd.conf"
    config.write_text(_CONFIG.format(port=port, folder=folder))
    without_config = shutil.ignore_patterns("config.json")
    shutil.copytree(_SHARED / "webapp", folder / "pages", ignore=without_config)
    shutil.copy(_SHARED / "templates/config.json", folder / "pages")
    with contextlib.closing(sqlite3.connect(folder / "database")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {_TABLES.read_text()} {_WITH_GROUPS}")
    with running(["glewlwyd", "--config-file", config], port):
        yield Glewlwyd(f"http://127.0.0.1:{port}/api", redirect_uri)


class Glewlwyd:
    def __init__(self, api, redirect_uri):
        self._api, self.issuer = api, f"{api}/oidc"
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self._tell(
            "POST", "auth", {"username": "admin", "password": "password"}
        )  # as it is shipped
        key = RSAKey.generate_key(2048)
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.as_pem(private=True).decode(),
            "cert": key.as_pem(private=False).decode(),
            "jwks-show": True,
            "access-token-duration": 3600,
            "refresh-token-duration": 3600,
            "code-duration": 600,
            "refresh-token-one-use": "always",
            "auth-type-code-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "secret-type": "public",
            "allowed-scope": ["openid"],
            "email-claim": "mandatory",
            "claims": [{"name": "groups", "user-property": "groups", "mandatory": True}],
        }
        self._tell(
            "POST", "mod/plugin", {"module": "oidc", "name": "oidc", "parameters": parameters}
        )
        client = {"client_id": CLIENT, "name": CLIENT, "confidential": True, "password": SECRET}
        client |= {"redirect_uri": [redirect_uri], "authorization_type": ["code", "refresh_token"]}
        client["token_endpoint_auth_method"] = ["client_secret_post"]
        self._tell("POST", "client", client)

    def _tell(self, method, path, body):
        headers = {"Content-Type": "application/json"}
        request = Request(f"{self._api}/{path}", json.dumps(body).encode(), headers, method=method)
        self._opener.open(request, timeout=30).close()

    def add_user(self, name, groups):
        self._tell("POST", "user", _user(name, groups) | {"password": PASSWORD})

    def set_groups(self, name, groups):
        self._tell("PUT", f"user/{name}", _user(name, groups) | {"enabled": True})


def _user(name, groups):
    scopes = ["openid", "g_profile"]
    return {"username": name, "email": f"{name}@corp.test", "scope": scopes, "groups": groups}
