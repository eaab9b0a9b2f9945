"""Django admin. What the engine owns is read-only here, and edits go through the engine."""

from django.contrib import admin
from django.contrib.auth import admin as people  # noqa: F401  # it registers what goes below
from django.contrib.auth.models import Group, User

from jobs.admin import records, sources  # noqa: F401

# The People screen keeps one administrator, and writes the history.
admin.site.unregister([Group, User])
