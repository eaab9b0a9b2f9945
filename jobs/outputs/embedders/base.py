"""What every embedder does: checking a model's answers, and finding the text that it fails on."""

import math
import struct
from collections.abc import Sequence
from typing import Any

from jobs.outputs.base import Down, Refused
from jobs.store.vectors import BYTES_A_NUMBER

# The most that pgvector and OpenSearch store.
_MOST_DIMENSIONS = 16_000
_HARMLESS = "A test."
# A text that a model refuses is tried at these fractions of its length.
_SHARES = (1, 2, 4, 8)


class Garbled(Down):
    """The model failed in a way that one of the texts may have caused."""


class Embedder:
    """Its methods run one at a time, in a thread that must not use the database."""

    texts_at_once = 32
    # Every vector must have this many numbers. The first sets it, if nobody has.
    dimension: int | None = None

    def numbers(self, texts: Sequence[str], is_query: bool, seconds: float | None) -> list[Any]:
        """The model's answer for each text, unchecked. Raises Down or Refused."""
        raise NotImplementedError

    def close(self) -> None:
        pass

    def vectors(
        self, texts: Sequence[str], is_query: bool = False, seconds: float | None = None
    ) -> list[bytes]:
        """One for each text, as `Vector.numbers` holds it. Raises Down or Refused."""
        answers = self.numbers(texts, is_query, seconds)
        if len(answers) != len(texts):
            raise Garbled(f"The model gave {len(answers)} vectors for {len(texts)} texts.")
        packed = list(map(_packed, answers))
        wanted = self.dimension or len(answers[0])
        if other := {len(answer) for answer in answers} - {wanted}:
            raise Down(
                f"The model gave a vector of {min(other)} numbers, and others of {wanted}. If "
                "another model now runs under its name, press “Embed again” on the output’s page."
            )
        self.dimension = wanted
        return packed

    def check(self, seconds: float | None = None) -> int:
        """Tries the model, and returns its dimension. Raises Down."""
        try:
            return len(self.vectors([_HARMLESS], seconds=seconds)[0]) // BYTES_A_NUMBER
        except Refused as refusal:
            raise Down(f"The model refuses even a short text. {refusal}") from None

    def embed(self, texts: Sequence[str], suspects_texts: bool) -> dict[str, bytes | Refused]:
        """By text, its vector or the model's refusal. Raises Down.

        A text that is refused, as for its length, gets the vector of its beginning. With
        `suspects_texts`, so does one that gives a garbled answer while others do not.
        """
        faults = (Refused, Garbled) if suspects_texts else (Refused,)
        try:
            return dict(zip(texts, self.vectors(texts), strict=True))
        except faults:
            self.check()
        if len(texts) > 1:
            half = len(texts) // 2
            first = self.embed(texts[:half], suspects_texts)
            return first | self.embed(texts[half:], suspects_texts)
        (text,) = texts
        for share in _SHARES:
            try:
                return {text: self.vectors([text[: len(text) // share + 1]])[0]}
            except faults as fault:
                reason = str(fault)
                self.check()
        return {text: Refused(f"One of its passages gets no vector. {reason}")}


def _packed(answer: Any) -> bytes:
    is_list = isinstance(answer, list) and 0 < len(answer) <= _MOST_DIMENSIONS
    try:
        if is_list and all(map(math.isfinite, answer)):
            return struct.pack(f"<{len(answer)}f", *answer)
    except (TypeError, OverflowError, struct.error):
        pass
    raise Garbled(
        f"The model gave a vector that is not a list of 1 to {_MOST_DIMENSIONS:,} finite numbers."
    )
