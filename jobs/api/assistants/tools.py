"""What the tools have in common. This knows nothing of the SDK."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict

from jobs.policy.common.text import one_line
from jobs.store.trimming import Trimming

Line = Annotated[str, AfterValidator(one_line)]


class ToolArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ToolRefusal(Exception):
    """The message tells the assistant what to ask instead."""


class AssistantTool(NamedTuple):
    name: str
    title: str
    description: str
    arguments: type[ToolArguments]
    result: type[BaseModel]
    run: Callable[[Trimming, Any], BaseModel]
