"""The settings that every source has, whatever its kind, and the check of a kind's own settings.

Each common setting is a field of `ContentSource` or of `Job`, which gives its type, label, help,
default and limits. The table here adds only where it is offered. The form, Django admin, the YAML
keys, the API's schema and the options of `crawl` are all derived from the two.
"""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from django import forms

from jobs.policy.common.connector_traits import Traits


class Placement(NamedTuple):
    # The part of the form that the setting folds away in. With none, a template places it.
    section: str = ""
    # Forms offer the setting only to kinds with this trait: see `trait_names`.
    trait: str = ""
    # Its option of the `crawl` command.
    option: str = ""
    # For a length of time, what a number typed without a unit counts in.
    unit: str = ""


_TEAM = "Team and tags"
_PACE = "Pace and priority"
_TEXT = "File types and text"
ROBOTS_SECTION = "Robots and identification"
_IDENTITY = "Telling addresses apart"
_REMOVAL = "Hop counts and removal"
_INCREMENTAL = "Incremental crawls and outputs"

COMMON_SETTINGS = {
    "name": Placement(),
    "team": Placement(_TEAM),
    "tags": Placement(_TEAM),
    "crawl_setting": Placement(trait="follows_links"),
    "max_depth": Placement(option="--depth"),
    "max_server_hops": Placement(trait="follows_links", option="--server-hops"),
    "subfolders": Placement(trait="has_subfolders"),
    "audience": Placement(option="--audience"),
    "readers": Placement(option="--reader"),
    "connections": Placement(_PACE, option="--connections"),
    "delay": Placement(_PACE, "is_paced", "--delay"),
    "priority": Placement(_PACE),
    "file_types": Placement(_TEXT),
    "content_selector": Placement(_TEXT),
    "ignore_selector": Placement(_TEXT),
    "property_selectors": Placement(),
    "obey_robots_tags": Placement(ROBOTS_SECTION),
    "dropped_parameters": Placement(_IDENTITY, "follows_links"),
    "ignore_path_case": Placement(_IDENTITY),
    "max_redirects": Placement(_REMOVAL, "follows_links"),
    "hop_mode": Placement(_REMOVAL),
    "store_links": Placement(_REMOVAL, "follows_links"),
    "failure_crawls": Placement(_REMOVAL),
    "failure_days": Placement(_REMOVAL),
    "trust_dates": Placement(_INCREMENTAL, "follows_links"),
    "continuous": Placement(option="--continuous"),
    "min_interval": Placement(option="--min-interval", unit="minutes"),
    "max_interval": Placement(option="--max-interval", unit="days"),
    "checks_a_day": Placement(option="--checks-a-day"),
    "reseed_interval": Placement(unit="minutes"),
    "expiry": Placement(unit="days"),
    "outputs": Placement(_INCREMENTAL, option="--output"),
}
# A source's other keys in YAML. Each has a module of its own in `jobs.config`, or is no setting.
OTHER_KEYS = ("uuid", "kind", "start_addresses", "rules", "schedules", "properties", "login")
# What the API's answers and the source form use besides.
_OTHER_NAMES = (
    *("id", "follows", "addresses", "upload", "forget", "shown_kind", "setting_is_suggested"),
    *("settings", "test_connection"),
    *("version", "confirmed", "probe", "trial", "save_only", "csrfmiddlewaretoken"),
    "audience_is_asked",
)
_NAME = re.compile(r"[a-z][a-z0-9_]*")
_JSON_FIELDS = (forms.CharField, forms.IntegerField, forms.BooleanField, forms.ChoiceField)
# These are subclasses of the above, and their values are not what JSON holds.
_OTHER_FIELDS = (forms.DecimalField, forms.UUIDField, forms.JSONField, forms.ModelChoiceField)


def trait_names(traits: Traits) -> list[str]:
    """The traits that hold. A kind that follows no links has subfolders instead."""
    names = [name for name, holds in traits._asdict().items() if holds]
    return names if traits.follows_links else [*names, "has_subfolders"]


def is_offered(key: str, traits: Traits) -> bool:
    return COMMON_SETTINGS[key].trait in ("", *trait_names(traits))


def check_own_settings(settings: Mapping[str, forms.Field]) -> None:
    """Raises ValueError or TypeError for a setting that a connector may not declare."""
    for name, field in settings.items():
        if name in (*COMMON_SETTINGS, *OTHER_KEYS, *_OTHER_NAMES):
            raise ValueError(f"its setting “{name}” has a name that crawladmin uses itself")
        if not _NAME.fullmatch(name):
            raise ValueError(f"the name of its setting “{name}” is not of the form page_size")
        if not isinstance(field, _JSON_FIELDS) or isinstance(field, _OTHER_FIELDS):
            raise TypeError(f"its setting “{name}” is not a text, number, switch or choice field")
        try:
            json.dumps(field.initial)
        except TypeError:
            raise TypeError(f"the initial value of its setting “{name}” is not JSON") from None
