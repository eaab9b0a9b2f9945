"""Finding a login's tokens in the addresses that its pages ask for."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

_PARAMETER = re.compile(r"(?<=[?&])([^=&]*)=([^&]+)")
_NAMES_A_TOKEN = re.compile(
    r"(?i)token|auth(?!or)|authori[sz]|session|jwt|secret|ticket|passw|signature|api.?key|^s(?:ig|id)$"
)
# A shorter value that the login holds is more likely a language or a setting.
_SHORTEST_TOKEN = 8
_SHORTEST_UNNAMED_TOKEN = 20


def without_tokens(address: str, held: Sequence[str]) -> str:
    """The address as it may be stored and shown. `held` are the texts that the login keeps."""

    def shown(parameter: re.Match[str]) -> str:
        name, value = parameter.groups()
        is_token = _NAMES_A_TOKEN.search(name) or _is_held(value, held, _SHORTEST_UNNAMED_TOKEN)
        return f"{name}=…" if is_token else parameter[0]

    return _PARAMETER.sub(shown, address)


def names_a_held_token(address: str, held: Sequence[str]) -> bool:
    return any(
        _NAMES_A_TOKEN.search(name) and _is_held(value, held, _SHORTEST_TOKEN)
        for name, value in _PARAMETER.findall(address)
    )


def _is_held(value: str, held: Sequence[str], shortest: int) -> bool:
    value = unquote(value).rpartition(" ")[2]
    return len(value) >= shortest and any(value in text for text in held)
