"""An output's keys `passages` and `embedding`. In its form, the second is three fields."""

from collections.abc import Mapping

from django.forms import BaseForm

from jobs.config import values as config
from jobs.config.values import Given, Invalid, Problem, SecretValue, Values, invalid
from jobs.forms import embedding
from jobs.models import Output
from jobs.models.output import EMBEDDING_TOKEN
from jobs.outputs import kind_named, kinds

_KEYS = ("url", "model", "token")


def describe(output: Output, secrets: Mapping[str, str]) -> Values:
    values: Values = (
        {"passages": output.passages} if kind_named(output.kind).carries_passages else {}
    )
    if not output.embedding_model:
        return values | ({"embedding": None} if embedding.is_offered(output) else {})
    token = secrets.get(EMBEDDING_TOKEN, "")
    model = {"url": output.embedding_url, "model": output.embedding_model}
    return values | {"embedding": model | {"token": token and SecretValue(token)}}


def applicable(output: Output, given: Given) -> Given:
    """Without the keys that say nothing to this kind of output. Raises Invalid."""
    kind = kind_named(output.kind)
    if kind.carries_passages:
        return given
    if output.is_built_in:
        if given.get("passages") and not given.get("embedding", output.embedding_model):
            raise invalid("passages", "The built-in search uses passages only with an `embedding`.")
        return {key: value for key, value in given.items() if key != "passages"}
    if asked := [key for key in ("passages", "embedding") if given.get(key)]:
        able = ", ".join(name for name, one in kinds().items() if one.carries_passages)
        raise invalid(asked[0], f"{kind.label} cannot carry passages. These kinds can: {able}.")
    return {key: value for key, value in given.items() if key not in ("passages", "embedding")}


def flattened(values: Values, before: Values, given: Given) -> Values:
    """The keys of `embedding` that are not given keep their values. It turns `passages` on."""
    if "embedding" not in values:
        return values
    model = {} if values["embedding"] is None else (before["embedding"] or {}) | values["embedding"]
    if model and not model.get("model"):
        raise Invalid(Problem(("embedding", "model"), "It is needed. For no model, give null."))
    implied = {"passages": True} if given.get("embedding") and "passages" not in given else {}
    return values | implied | {f"embedding_{key}": model.get(key, "") for key in _KEYS}


def check(form: BaseForm) -> None:
    """`values.check`, with the problems of the three fields told by their keys."""
    paths = {(f"embedding_{key}",): ("embedding", key) for key in _KEYS}
    try:
        config.check(form)
    except Invalid as error:
        found = (Problem(paths.get(path, path), told) for path, told in error.problems)  # type: ignore[arg-type]
        raise Invalid(*found) from None
