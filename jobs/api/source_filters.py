"""The filters of the list of sources. `forms.source_filter` applies them."""

from typing import Literal

from ninja import Schema
from pydantic import Field


class SourceFilters(Schema):
    q: str = Field("", description="Words. Each is in the name or a start address, or is a tag.")
    state: Literal["running", "waiting", "paused", "idle"] | None = None
    kind: str = Field("", examples=["web"])
    tag: str = ""
    team: str = Field("", description="A team’s name, or `-` for the sources that have none.")
    host: str = Field("", description="An origin, such as `https://example.com`, that it crawls.")
    attention: bool = Field(False, description="Only the sources that need attention.")
