"""One login: following its redirects and forms, and handing it to the browser if it has scripts."""

from dataclasses import replace

from jobs.http.auth import login_forms, page_text
from jobs.http.auth.app_session import AppSession
from jobs.http.auth.login_browser import Arrival, LoginBrowser, Untried, login_outage, wrong_login
from jobs.http.auth.login_forms import Form, ScriptUse
from jobs.http.auth.login_memory import LoginMemory, plain
from jobs.http.client import Client
from jobs.http.messages import Request, Response, Send
from jobs.http.statuses import BUSY, REDIRECTS, redirect_target, status_of
from jobs.policy.addresses.urls import origin_of, resolve_route, route_of, without_route
from jobs.policy.content.results import Failed

_MOST_STEPS = 15
_FORM_TYPE = "application/x-www-form-urlencoded"
_TICKETS = {"SAMLRequest", "SAMLResponse", "wresult", "id_token", "code", "ticket"}


class LoginWalk:
    """`landing` is the page after the login, if that may prove it."""

    def __init__(
        self, client: Client, known: LoginMemory, browser: LoginBrowser, kept: AppSession
    ) -> None:
        self.landing = ""
        self._limits, self._credentials = client.limits, client.profile.access.credentials
        self._known, self._browser, self._kept = known, browser, kept
        self._untried: Untried | None = None

    async def run(self, send: Send) -> Failed | None:
        """Sends the password once."""
        self._known.shown_forms, self._known.home, self._known.data = [], "", []
        failure = await self._walk(send)
        if failure and failure.refused and self._untried:
            told = f"{failure.reason} The login page’s scripts may be needed. {self._untried.why}"
            return replace(failure, reason=told)
        return failure

    async def _walk(self, send: Send) -> Failed | None:
        credentials, has_sent = self._credentials, False
        request = visit(without_route(credentials.login_page), "to get the login form")
        route = route_of(credentials.login_page)
        for _ in range(_MOST_STEPS):
            address = request.address
            if not credentials.are_for(address):
                if has_sent and request.form is None:
                    return None
                origin = origin_of(address)
                return wrong_login(f"it leads to {origin}. Add that to the other origins.")
            answer = await send(request)
            if isinstance(answer, Failed):
                return answer
            # After the password, a 500 may be the site's way to refuse it.
            if answer.status in BUSY or (answer.status >= 500 and not has_sent):
                return login_outage(f"The login at {plain(address)} answered {status_of(answer)}.")
            if answer.status in REDIRECTS:
                if isinstance(target := redirect_target(address, answer, self._limits), Failed):
                    return target
                route = route_of(resolve_route(address, answer.headers["Location"]) or "") or route
                request = visit(target, "to follow the login’s redirect")
                continue
            form = login_forms.login_form(answer, address, credentials.user_field)
            step = None if form else login_forms.step_form(answer, address, credentials.user_field)
            has_ticket = step and _TICKETS.intersection(dict(step.fields))
            step = step if step and (has_ticket or (step.user and not has_sent)) else None
            if not (has_sent or has_ticket):
                outcome = await self._in_the_browser(send, address + route, answer, form or step)
                if outcome:
                    return outcome if isinstance(outcome, Failed) else self._arrive(outcome, form)
            if form and not has_sent:
                self._known.form_page, self._known.fields = address, form.names
                request, has_sent = self._submit(form, address, "with the password"), True
            elif step:
                request = self._submit(step, address, "to take the login’s next step")
            elif not has_sent:
                told = f"{plain(address)} answered {status_of(answer)} with no login form."
                return wrong_login(told)
            else:
                self._land(address if request.form is None else "")
                return self._verdict(request, answer, form)
        return wrong_login(f"it has not ended after {_MOST_STEPS} requests.")

    async def _in_the_browser(
        self, send: Send, address: str, page: Response, form: Form | None
    ) -> Arrival | Failed | None:
        """None if the form is to be sent without scripts.

        Only running a script tells whether it takes the form over. Trying the plain way first would
        cost a failed login, and might show the server a password that it should only see hashed.
        """
        use = login_forms.script_use(page, form)
        if use == ScriptUse.NONE:
            return None
        outcome = self._untried or await self._browser.log_in(send, address, page, self._kept)
        if not isinstance(outcome, Untried):
            return outcome
        if use == ScriptUse.POSSIBLE:
            self._untried = outcome
            return None
        self._untried, told = None, f"{plain(address)} needs JavaScript. {outcome.why}"
        return wrong_login(told) if outcome.is_final else login_outage(f"The login at {told}")

    def _arrive(self, arrival: Arrival, form: Form | None) -> Failed | None:
        known, text = self._known, self._credentials.success_text
        known.form_page, known.shown_forms = arrival.form_page, list(arrival.forms)
        known.home = arrival.address.partition("?")[0]
        # A page that only hides its form after the login sends that form to everybody.
        known.fields = "" if arrival.has_stayed else form.names if form else arrival.forms[-1]
        self._land(without_route(arrival.address) if arrival.pages else "")
        known.data = list(arrival.data)
        if text and arrival.pages and not any(page_text.holds(p, text) for p in arrival.pages):
            return wrong_login(f"the page after it does not hold “{text}”.")
        return None

    def _land(self, address: str) -> None:
        """An address with parameters is no proof: they may hold a ticket that works only once."""
        self.landing = address if address == plain(address) else ""

    def _submit(self, form: Form, page: str, purpose: str) -> Request:
        return visit(form.action, purpose)._replace(
            headers={"Referer": page, "Origin": origin_of(page), "Content-Type": _FORM_TYPE},
            form=form.filled(self._credentials.user, self._credentials.secret),
        )

    def _verdict(self, request: Request, answer: Response, form: Form | None) -> Failed | None:
        """Judges the login's last answer. A 404 passes, as a good login may land on one."""
        if form and form.names == self._known.fields:
            return wrong_login("the form came back, so the user name or the password was refused.")
        if answer.status in (401, 403, 500) or (request.form and answer.status >= 400):
            return wrong_login(f"{plain(request.address)} answered {status_of(answer)}.")
        if (text := self._credentials.success_text) and not page_text.holds(answer, text):
            return wrong_login(f"the page after it does not hold “{text}”.")
        return None


def visit(address: str, purpose: str) -> Request:
    return Request(address, {}, lambda _: True, login_forms.MOST_BYTES, purpose=purpose)
