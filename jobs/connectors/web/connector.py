"""Web sites as a kind of content source: their settings, and the way to their HTTP session."""

from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from jobs.connectors.base import Connector, Context, Failed, Fetched, Gate, Traits, Validators
from jobs.connectors.rendering import PageRenderer
from jobs.extract.selectors import selector_error
from jobs.fields import Text
from jobs.policy.addresses.urls import typed_address
from jobs.policy.politeness import robots
from jobs.policy.rendering.record import RenderingMode

_HEADER_TEXT = RegexValidator(r"\A[ -~]*\Z", "Use only plain letters, digits and punctuation.")


def _selector(value: str) -> None:
    if error := selector_error(value):
        raise ValidationError(error)


class WebConnector(Connector):
    label = "Web site"
    schemes = ("http", "https")
    example = "intranet.example.com"
    summary = "Pages and files, through links, sitemaps and feeds."
    traits = Traits(follows_links=True, is_paced=True, has_login=True, has_robots_txt=True)
    settings = {
        "obey_robots_txt": forms.BooleanField(
            label="Obey robots.txt",
            help_text="Switch off only for your own servers.",
            initial=True,
            required=False,
        ),
        "user_agent": Text(
            "User agent",
            "Its first word is the name that robots.txt knows the crawler by.",
            initial="crawladmin",
            max_length=300,
            validators=[_HEADER_TEXT],
        ),
        "contact": Text(
            "Contact address",
            "A mail or web address, sent with the user agent so that owners can reach you.",
            initial="",
            required=False,
            max_length=200,
            validators=[_HEADER_TEXT],
        ),
        "rendering": forms.ChoiceField(
            label="Run JavaScript",
            help_text="Pages that need their scripts are read in a browser, which takes longer.",
            choices=[
                (RenderingMode.AUTOMATIC.value, "Automatically, where it adds content"),
                (RenderingMode.ALWAYS.value, "On every page that has scripts"),
                (RenderingMode.NEVER.value, "Never"),
            ],
            initial=RenderingMode.AUTOMATIC.value,
            error_messages={"invalid_choice": "Choose automatic, always or never."},
        ),
        "wait_for": Text(
            "Wait for",
            "Seldom needed. A CSS selector, such as #results: a page in the browser is read only "
            "once something in it matches, and fails if nothing does.",
            initial="",
            required=False,
            max_length=300,
            validators=[_selector],
        ),
    }
    # A user agent with another first word does make one due: see `policy.profile`.
    editor_settings = tuple(settings)
    guards_addresses = True
    needs_no_full_crawl = ("obey_robots_txt", "user_agent", "contact")

    @classmethod
    def read_address(cls, typed: str) -> str:
        return typed_address(typed)

    @property
    def product_token(self) -> str:
        return robots.product_token(self.values["user_agent"])

    @property
    def obeys_robots_txt(self) -> bool:
        return self.values["obey_robots_txt"]

    @property
    def rendering(self) -> RenderingMode:
        return RenderingMode(self.values["rendering"])

    def renderer(self) -> PageRenderer:
        from jobs.connectors.web.renderer import WebRenderer

        return WebRenderer(self._session, self.values["wait_for"])

    def open(self, context: Context) -> None:
        from jobs.connectors.web.session import WebSession  # only fetching needs the HTTP client

        super().open(context)
        agent, contact = self.values["user_agent"], self.values["contact"]
        self._session = WebSession(context, f"{agent} (+{contact})" if contact else agent)

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        return await self._session.fetch(address, known, gate)

    async def read_robots(
        self, origin: str, known: robots.InForce, gate: Gate, now: datetime
    ) -> robots.InForce | Failed:
        return await self._session.read_robots(origin, known, gate, now)

    @property
    def login_is_in_doubt(self) -> bool:
        return self._session.login.is_in_doubt

    def take_new_cookies(self) -> dict[str, Any]:
        return self._session.take_new_cookies()

    async def close(self) -> None:
        await self._session.client.close()
