"""What descriptions are made of: secrets, the paths of keys, and problems."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from typing import Any, NamedTuple

from django.forms import BaseForm

from jobs.policy.common.durations import exactly

Values = dict[str, Any]
Given = Mapping[str, Any]
Path = tuple[str | int, ...]

KEPT = "(stored)"
"""What a secret is shown as. Given back, it leaves the secret as it is."""


@dataclass(frozen=True)
class SecretValue:
    """`shown`: what the history may say of it, such as the server of an address."""

    value: str = field(repr=False)
    shown: str = ""


class Problem(NamedTuple):
    path: Path
    message: str


class Invalid(Exception):
    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems


def invalid(key: str, message: str) -> Invalid:
    return Invalid(Problem((key,), message))


def key_of(path: Path) -> str:
    """Such as rules[2].pattern, which is of the third rule."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).removeprefix(".")


@contextmanager
def under(*path: str | int) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid(*(Problem((*path, *p), told) for p, told in error.problems)) from None


class Problems(list[Problem]):
    """Gathers problems, so that a person hears of all of them at once."""

    def add(self, key: str, message: str) -> None:
        self.append(Problem((key,), message))

    @contextmanager
    def under(self, *path: str | int) -> Iterator[None]:
        """Takes the problems of an Invalid that the block raises, and goes on after the block."""
        try:
            with under(*path):
                yield
        except Invalid as error:
            self.extend(error.problems)

    def raise_if_any(self) -> None:
        if self:
            raise Invalid(*self)


def unknown_key(key: str, known: list[str]) -> str:
    if close := get_close_matches(key, known, 1, 0.5):
        return f"The key is not known. Did you mean {close[0]}?"
    return "The key is not known." + (f" Use: {', '.join(known)}." if known else "")


def check(form: BaseForm) -> None:
    """Cleans typed values through a form whose fields are named by their keys. Raises Invalid."""
    problems = Problems(
        Problem(() if name == "__all__" else (name,), str(message))
        for name, messages in form.errors.items()
        for message in messages
    )
    problems.raise_if_any()


def mapped(value: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A copy in which all but lists and mappings have gone through `change`."""
    if isinstance(value, dict):
        return {key: mapped(part, change, (*path, key)) for key, part in value.items()}
    if isinstance(value, list):
        return [mapped(part, change, (*path, number)) for number, part in enumerate(value)]
    return change(path, value)


def masked(values: Values) -> Values:
    return mapped(values, lambda _, value: KEPT if isinstance(value, SecretValue) else value)


def without_kept(values: Values, names: Container[str]) -> Values:
    """Leaves out those of the named values that stand for a stored secret, which then stays."""
    return {
        key: value
        for key, value in values.items()
        if not (key in names and (isinstance(value, SecretValue) or value == KEPT))
    }


def fields_of(row: object, *names: str) -> Values:
    return {name: _plain(getattr(row, name)) for name in names}


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return exactly(value)
    return str(value).replace("\r\n", "\n") if isinstance(value, str) else value
