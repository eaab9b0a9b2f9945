from django.db import models

from jobs.policy.addresses.urls import origin_of
from jobs.policy.logins.credentials import Access, Credentials, Method
from jobs.sealing import unsealed

OTHER_KEY = (
    "The stored credentials were encrypted with another secret key. Restore that key, or enter "
    "them again."
)


class Login(models.Model):
    """How a content source gets in. Change one only inside `engine.manage.sources.editing`."""

    source = models.OneToOneField("ContentSource", models.CASCADE, related_name="login")
    method = models.CharField(
        "login",
        max_length=10,
        default=Method.NONE.value,
        choices=[
            (Method.NONE.value, "None"),
            (Method.FORM.value, "A login form"),
            (Method.BASIC.value, "Basic"),
            (Method.DIGEST.value, "Digest"),
            (Method.NTLM.value, "Windows (NTLM)"),
            (Method.BEARER.value, "A bearer token"),
        ],
    )
    user = models.CharField("user name", max_length=300, blank=True)
    login_page = models.TextField(blank=True)
    user_field = models.CharField("name of the user field", max_length=200, blank=True)
    success_text = models.CharField("text that shows success", max_length=300, blank=True)
    # Those of the start addresses when it was saved. One that is added later gets nothing unasked.
    origins = models.JSONField(default=list, editable=False)
    other_origins = models.JSONField(default=list, blank=True)
    authority = models.TextField("private CA", blank=True)
    trusted = models.JSONField(default=dict, editable=False)
    proxy = models.TextField(blank=True)
    proxy_user = models.CharField("proxy’s user name", max_length=300, blank=True)
    # By name: secret, headers, cookies, certificate and proxy_password.
    sealed_secrets = models.TextField(blank=True, editable=False)
    # By secret, the environment variable that `apply` read it from.
    variables = models.JSONField(default=dict, editable=False)

    def __str__(self) -> str:
        return f"The login of {self.source}"

    def take_origins(self) -> None:
        starts = self.source.start_addresses.values_list("address", flat=True)
        self.origins = sorted(set(map(origin_of, starts)))

    @property
    def has_credentials(self) -> bool:
        """Whether sites may show more than a stranger sees. Secrets that cannot be read count."""
        secrets = unsealed(self.sealed_secrets)
        if self.method != Method.NONE or secrets is None:
            return True
        return any(map(secrets.get, ("headers", "cookies", "certificate")))

    def access(self) -> Access:
        secrets = unsealed(self.sealed_secrets)
        problem, secrets = OTHER_KEY if secrets is None else "", secrets or {}
        page = self.login_page if self.method == Method.FORM else ""
        origins = {*self.origins, *self.other_origins, *([origin_of(page)] if page else [])}
        credentials = Credentials(
            Method(self.method),
            frozenset(origins),
            self.user,
            secrets.get("secret", ""),
            secrets.get("headers", {}),
            secrets.get("cookies", {}),
            secrets.get("certificate", ""),
            page,
            self.user_field,
            self.success_text,
        )
        proxy = self.proxy, self.proxy_user, secrets.get("proxy_password", "")
        return Access(credentials or Credentials(), self.authority, self.trusted, *proxy, problem)
