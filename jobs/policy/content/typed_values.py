"""Reading numbers as documents write them. An ambiguous one is refused, not guessed."""

import math
import re
import unicodedata
from decimal import Decimal

_LONGEST = 100

_CURRENCY, _SUBUNITS = "¤", "¢₥₰"
_SIGNS = {"−": "-", "–": "-", "‐": "-", "‑": "-", "’": "'", "٬": "'", "٫": ".", "٪": "%"}
_SIGNS |= dict.fromkeys("円元원", _CURRENCY)
# Any other sign or word beside the digits may change their value: 5万, <5, (5), 5².
_NUMBER = re.compile(
    r"""["“„«#№]?(?P<sign>[-+]?) ?(?:¤ ?)?(?P<digits>[-+]?[0-9.,' ]*[0-9](?:e[-+]?[0-9]{1,4})?)"""
    r"""[ ¤%°*★"'”“»]*\.?"""
)
_NO_CENTS = re.compile(r"(?<=\d[.,])--?")  # as in 1.299,-
_GROUPED = {
    ",": re.compile(r"\d{1,3}(,\d{3}){2,}|\d{1,3}(,\d{3})+\.\d+|\d\d?(,\d\d)+,\d{3}(\.\d+)?"),
    ".": re.compile(r"\d{1,3}(\.\d{3}){2,}|\d{1,3}(\.\d{3})+,\d+"),
    " ": re.compile(r"\d{1,3}( \d{3})+([.,]\d+)?"),
    "'": re.compile(r"\d{1,3}('\d{3})+([.,]\d+)?"),
}


class UnreadableValue(ValueError):
    """A text is no number or date. The message is worded to follow it: “soon” is not a date."""


def plain_characters(text: str) -> str:
    """The text with its digits and signs in ASCII. NFKC would also turn 5² into 52."""

    def plain(character: str) -> str:
        if unicodedata.decomposition(character).startswith("<wide>"):
            character = unicodedata.normalize("NFKC", character)
        category = unicodedata.category(character)
        if character in _SUBUNITS:
            return character
        if category == "Nd":
            return str(unicodedata.decimal(character))
        return {"Cf": "", "Sc": _CURRENCY}.get(category, _SIGNS.get(character, character))

    return " ".join("".join(map(plain, text)).split())


def read_number(text: str) -> int | float:
    """Reads a number, which may have a currency sign. A single point is a decimal point."""
    plain = _NO_CENTS.sub("00", plain_characters(text).lower())
    if len(plain) > _LONGEST or not (found := _NUMBER.fullmatch(plain)):
        raise UnreadableValue("is not a number")
    signed = found["sign"] + found["digits"]
    digits = signed.lstrip("+-")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise UnreadableValue("could be read two ways, with a decimal comma or as thousands")
    between = next((sign for sign, grouped in _GROUPED.items() if grouped.fullmatch(digits)), "")
    try:
        exact = Decimal(signed.replace(between, "").replace(",", "."))
    except ArithmeticError:
        raise UnreadableValue("is not a number") from None
    if not math.isfinite(value := float(exact)) or (exact and not value):
        raise UnreadableValue("is not a number")
    if exact == exact.to_integral_value() and exact != Decimal(repr(value)):
        raise UnreadableValue("has more digits than a number can keep")
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
