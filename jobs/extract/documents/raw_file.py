"""What every reader is given."""

from dataclasses import dataclass

from jobs.policy.common.limits import Limits


@dataclass(frozen=True)
class RawFile:
    """`content_type` is the header that came with the bytes, which may name their charset."""

    body: bytes
    limits: Limits
    content_type: str = ""
