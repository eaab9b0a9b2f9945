"""Signing in as a person does, and what comes of it."""

from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client

from jobs.engine.people import accounts, readers
from jobs.models import Token
from jobs.store import db_clock
from tests.domain import PASSWORD


class Person(Client):
    """`page`: the text of the last answer to a sign-in."""

    def with_password(self, name, password=PASSWORD):
        self.answer = self.post("/login/", {"username": name, "password": password})
        self.page = self.answer.text
        return self

    def through(self, provider, start="/login/provider/"):
        self.way_back = provider.authorize(self.get(start)["Location"])
        return self.comes_back(self.way_back)

    def comes_back(self, address):
        self.answer = self.get(address, follow=True)
        self.page = self.answer.text
        return self

    @property
    def user(self):
        """As the next request would find it. None if the person is not signed in."""
        return found if isinstance(found := get_user(self), User) else None

    @property
    def role(self):
        return accounts.role_of(self.user)

    @property
    def reader(self):
        return readers.of_user(self.user, db_clock.now())

    @property
    def groups(self):
        return {held[6:] for held in self.reader.identities if held.startswith("group:")}

    def token(self):
        """A function that tells whether a new token of this person works."""
        secret = accounts.issue(Token(name="mine", user=self.user), db_clock.now())
        program = Client(headers={"Authorization": f"Bearer {secret}"})
        return lambda: program.get("/api/v1/search?q=a").status_code != 401


def named(name):
    return readers.named(name, db_clock.now())
