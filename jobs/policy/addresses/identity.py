"""Which spellings of an address are the same document."""

import re
from dataclasses import dataclass
from hashlib import blake2b

from jobs.policy.addresses.urls import origin_of, without_needless_escapes

_PATH_PARAMETER = re.compile(r";([^/;=]+)=[^/;]*")


@dataclass(frozen=True)
class Identity:
    """A source's rules for treating several spellings of an address as one document."""

    dropped_parameters: tuple[str, ...] = ()
    ignore_path_case: bool = False

    def of(self, address: str) -> str:
        origin = origin_of(address)
        path, _, query = without_needless_escapes(address[len(origin) :]).partition("?")
        if ";" in path:
            path = _PATH_PARAMETER.sub(lambda m: "" if self._drops(m[1]) else m[0], path)
        if self.ignore_path_case:
            path = path.lower()
        if query:
            query = "&".join(p for p in query.split("&") if not self._drops(p.partition("=")[0]))
        return f"{origin}{path}?{query}" if query else origin + path

    def key(self, address: str) -> int:
        return digest(self.of(address))

    def _drops(self, name: str) -> bool:
        name = name.lower()
        return any(
            name.startswith(dropped[:-1]) if dropped.endswith("*") else name == dropped
            for dropped in self.dropped_parameters
        )


def digest(text: str) -> int:
    """A 64-bit hash that fits a signed database column."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
