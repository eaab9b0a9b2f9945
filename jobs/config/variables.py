"""`${NAME}` in a file stands for an environment variable, and `$${NAME}` for that very text."""

import os
import re
from collections.abc import Mapping
from typing import Any

from jobs.config.values import KEPT, Invalid, Path, Problem, SecretValue, Values, key_of, mapped

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")


def with_variables(values: Values, known: Mapping[str, str], taken: set[str]) -> Values:
    """`known`: names by key. A secret without one is named after its owner, and joins `taken`."""

    def written(path: Path, value: Any) -> Any:
        if not isinstance(value, SecretValue):
            return _VARIABLE.sub(r"$\g<0>", value) if isinstance(value, str) else value
        if (name := known.get(key_of(path))) is None:
            words = re.findall(r"[A-Z0-9]+", f"{values['name']} {key_of(path)}".upper())
            name = wanted = re.sub(r"^(?=\d)", "_", "_".join(words))
            others = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
            name = next(other for other in others if other not in taken) if name in taken else name
            taken.add(name)
        return f"${{{name}}}"

    return mapped(values, written)


def names_in(given: Any) -> dict[str, str]:
    """By key, the variables that stand for a whole value."""
    names = {}

    def note(path: Path, value: Any) -> None:
        if isinstance(value, str) and (found := _VARIABLE.fullmatch(value)) and not found[1]:
            names[key_of(path)] = found[2]

    mapped(given, note)
    return names


def expanded(given: Any, dumped: Values) -> Any:
    """Where `dump` would write the same variable, it need not be set: the stored secret stays."""
    stored, problems = names_in(dumped), []

    def expand(path: Path, value: Any) -> Any:
        def one(found: re.Match[str]) -> str:
            if found[1]:
                return found[0][1:]
            if text := os.environ.get(found[2]):
                return text
            if found[0] != value or stored.get(key_of(path)) != found[2]:
                problems.append(Problem(path, f"The environment variable {found[2]} is not set."))
            return KEPT

        return _VARIABLE.sub(one, value) if isinstance(value, str) else value

    values = mapped(given, expand)
    if problems:
        raise Invalid(*problems)
    return values
