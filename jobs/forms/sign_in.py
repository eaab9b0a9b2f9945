"""The settings of the directory and of the sign-in provider. The fields are named as in YAML."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError

from jobs.company.settings import is_protected
from jobs.fields import PLAIN, Secret, Server, Text
from jobs.forms import stored_secrets
from jobs.forms.fields import LinesField, WordsField
from jobs.http import certificates
from jobs.models import Directory, Provider
from jobs.models.company import GROUP_FIELDS
from jobs.outputs.fields import Proxy
from jobs.policy.access.memberships import NAME_CLAIMS, PROFILE_CLAIMS
from jobs.policy.common.text import one_line
from jobs.sealing import sealed, unsealed

_ROLE_FIELDS = [*GROUP_FIELDS.values(), "admits_others"]
_CHOSEN = "People can often set that claim themselves, so it cannot give them rights."


def _groups(label: str) -> LinesField:
    return LinesField(label=label, required=False, widget=forms.Textarea({"rows": 2, **PLAIN}))


class ServiceForm(forms.ModelForm):  # type: ignore[type-arg]
    """`removes_secret`: the stored secret is to go."""

    administrator_groups = _groups("Administrators")
    operator_groups = _groups("Operators")
    viewer_groups = _groups("Viewers")
    searcher_groups = _groups("Searchers")
    admits_others = forms.BooleanField(
        label="Everyone else is a searcher",
        help_text="If this is off, someone in none of these groups cannot sign in.",
        required=False,
    )
    authority = forms.CharField(
        label="Private CA",
        help_text="If Test says that the server’s certificate is not trusted, paste the "
        "certificate of your company’s CA here, as PEM.",
        required=False,
        widget=forms.Textarea({"class": "code", "rows": 4, **PLAIN}),
    )
    forget = stored_secrets.forget_field()

    usual: tuple[str, ...]
    rare: tuple[str, ...]

    def __init__(self, data: Any, service: Any, removes_secret: bool = False) -> None:
        super().__init__(data, instance=service)
        self._stored = {} if removes_secret else unsealed(service.sealed_secrets) or {}
        stored_secrets.offer_to_keep(self, self._stored)

    def usual_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.usual]

    def role_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _ROLE_FIELDS]

    def rare_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.rare]

    def has_rare_errors(self) -> bool:
        return any(name in self.errors for name in self.rare)

    def clean_authority(self) -> str:
        try:
            typed = self.cleaned_data["authority"]
            return typed and certificates.read_authority(typed.encode(errors="replace"))
        except ValueError:
            raise ValidationError("Give all from -----BEGIN CERTIFICATE----- to its end.") from None

    def _goes_elsewhere(self, data: dict[str, Any]) -> bool:
        """Whether the secret would be sent to a server that it was not stored for."""
        raise NotImplementedError

    def clean(self) -> dict[str, Any]:
        data, name = self.cleaned_data, self.instance.SECRET
        changes = stored_secrets.secret_changes(self, {name: self.fields[name]})
        if self._stored and name not in changes and self._goes_elsewhere(data):
            self.add_error(name, stored_secrets.ask_again(self.base_fields[name]))
        kept = {key: value for key, value in (self._stored | changes).items() if value}
        self.instance.sealed_secrets = sealed(kept)
        return data


class DirectoryForm(ServiceForm):
    servers = WordsField(
        label="Server",
        help_text="Such as ldaps://dc1.example.com, or ldap://… for StartTLS. With several, a "
        "space between them, the first that answers is used.",
        max_length=2000,
        widget=forms.TextInput(PLAIN),
    )
    user = Text(
        "Account that reads the directory",
        "Such as crawladmin@example.com, or a DN. It needs no right to write.",
        max_length=500,
    )
    password = Secret("Its password", required=True)
    account_base = Text(
        "Base of accounts",
        "Such as OU=Staff,DC=example,DC=com. Empty: the whole directory.",
        required=False,
        max_length=500,
    )
    group_base = Text(
        "Base of groups",
        "Not for Active Directory. Empty: the whole directory.",
        required=False,
        max_length=500,
    )
    name_attribute = Text(
        "Attribute of the user name",
        "Not for Active Directory. One word, such as uid, that people cannot edit.",
        "[A-Za-z][A-Za-z0-9-]{0,99}",
    )
    account = Text(
        "Account to try",
        "Such as ada. Test shows its groups and its role, so try one account for each role.",
        required=False,
    )

    usual = ("servers", "user", "password", "authority")
    rare = ("account_base", "group_base", "name_attribute")

    class Meta:
        model = Directory
        fields = ["servers", "user", "authority", "account_base", "group_base", "name_attribute"]
        fields += _ROLE_FIELDS

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["servers"] = " ".join(self.instance.servers)
        self.fields["forget"].choices = []  # type: ignore[attr-defined]

    def clean_servers(self) -> list[str]:
        return list(dict.fromkeys(map(_directory_server, self.cleaned_data["servers"])))

    def _goes_elsewhere(self, data: dict[str, Any]) -> bool:
        return not set(data.get("servers", ())) <= set(self.instance.servers)


def _directory_server(typed: str) -> str:
    told = "Give ldaps://NAME or ldap://NAME, with a port if need be, and nothing else."
    try:
        parts = urlsplit(typed if "://" in typed else f"ldaps://{typed}")
        name = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port is None else f":{parts.port}"
    except ValueError:
        raise ValidationError(told) from None
    has_more = "@" in typed or parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in ("ldap", "ldaps") or not name or has_more or parts.port == 0:
        raise ValidationError(told)
    return f"{parts.scheme}://[{name}]{port}" if ":" in name else f"{parts.scheme}://{name}{port}"


class ProviderForm(ServiceForm):
    issuer = Server("Issuer", "Such as https://login.example.com/realms/staff", max_length=500)
    client_id = Text("Client ID", max_length=500)
    client_secret = Secret("Client secret", "Empty for a public client.", strip=True)
    name = Text("Name", "The button reads “Sign in with …”.", max_length=30)
    groups_claim = Text(
        "Claim with the groups",
        "A dot goes into a nested claim, as in realm_access.roles. Empty: use none.",
        required=False,
        max_length=200,
    )
    directory_claim = Text(
        "Claim with the account’s name in the directory",
        "With it, people also get their directory account’s groups, and find their files on "
        "shares. Name only a claim that nobody can choose, such as onprem_sid or upn.",
        required=False,
        max_length=200,
    )
    scopes = Text(
        "Scopes",
        "Empty: those of profile, email, groups and offline_access that the provider offers.",
        required=False,
        max_length=500,
    )
    proxy = Proxy("Proxy", "Such as http://proxy.example.com:3128", required=False, max_length=500)

    usual = ("issuer", "client_id", "client_secret")
    rare = ("name", "groups_claim", "directory_claim", "scopes", "authority", "proxy")

    class Meta:
        model = Provider
        fields = ["name", "issuer", "client_id", "groups_claim", "directory_claim", "scopes"]
        fields += ["authority", "proxy", *_ROLE_FIELDS]

    def clean_name(self) -> str:
        return self.fields["name"].clean(one_line(self.cleaned_data["name"]))

    def clean_issuer(self) -> str:
        issuer = self.cleaned_data["issuer"].removesuffix("/.well-known/openid-configuration")
        if not is_protected(issuer):
            raise ValidationError("Give an https:// address. Secrets are not sent without TLS.")
        return issuer

    def clean_groups_claim(self) -> str:
        claim = self.cleaned_data["groups_claim"]
        if claim.partition(".")[0] in (*PROFILE_CLAIMS, *NAME_CLAIMS):
            raise ValidationError(_CHOSEN)
        return claim

    def clean_directory_claim(self) -> str:
        if (claim := self.cleaned_data["directory_claim"]).partition(".")[0] in PROFILE_CLAIMS:
            raise ValidationError(_CHOSEN)
        if claim and not Directory.objects.exists():
            raise ValidationError("Set up the directory first.")
        return claim

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if data.get("proxy") and data.get("issuer", "").startswith("http:"):
            self.add_error("proxy", "Only an https:// issuer can be reached through a proxy.")
        return data

    def _goes_elsewhere(self, data: dict[str, Any]) -> bool:
        stored = self.instance
        has_new_proxy = data.get("proxy", "") not in ("", stored.proxy)
        return data.get("issuer", stored.issuer) != stored.issuer or has_new_proxy


FORMS: dict[Any, type[ServiceForm]] = {Directory: DirectoryForm, Provider: ProviderForm}
