"""What the OCR process is asked, and what it answers."""

from typing import NamedTuple

from jobs.policy.common.limits import Limits


class OcrOrder(NamedTuple):
    body: bytes
    pages: list[int]
    languages: tuple[str, ...]
    limits: Limits


class PageAnswer(NamedTuple):
    """One page's text, or why it has none. Page 0 says why no scan can be recognised."""

    number: int
    text: str = ""
    problem: str = ""
