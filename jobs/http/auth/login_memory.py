"""What is known of a form login, and how that tells a visitor who is logged out."""

from dataclasses import dataclass, field

from jobs.policy.addresses.urls import origin_of, without_route
from jobs.policy.logins.login_pages import looks_like_login, same_page


@dataclass
class LoginMemory:
    """What the next turn must know of the login. It is stored with the cookies.

    `fruitless_at` is when a new login last failed to help, and `opened` is an address that a login
    has read. `fields` names the form as the server sends it, and `shown_forms` each form as the
    browser showed it. `home` is the address that the browser showed after the login, and `data`
    what scripts read there.
    """

    logged_in_at: float = 0
    fruitless_at: float = 0
    form_page: str = ""
    fields: str = ""
    opened: str = ""
    shown_forms: list[str] = field(default_factory=list)
    home: str = ""
    data: list[str] = field(default_factory=list)

    def leads_to_login(self, address: str, target: str, login_page: str) -> bool:
        """Whether the way from `address` to `target` is that of a visitor who must log in."""
        pages = list(filter(None, (login_page, self.form_page)))
        if self.home:  # an application may show its form and its content at one address
            pages = [page for page in pages if not same_page(self.home, page)]
        else:
            target, pages = without_route(target), list(map(without_route, pages))
        if origin_of(target) != origin_of(address):
            return looks_like_login(target) or plain(target) in map(plain, pages)
        return any(same_page(target, page) for page in pages)


def plain(address: str) -> str:
    """The address without its parameters, which may hold a secret ticket."""
    return without_route(address).partition("?")[0].partition(";")[0]
