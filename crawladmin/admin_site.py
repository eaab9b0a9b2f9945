"""Django admin's site, which is open to whoever sees the console."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import SimpleAdminConfig


class ConsoleAdminSite(admin.AdminSite):
    site_header = site_title = "crawladmin"
    index_title = "Django admin"

    def has_permission(self, request: Any) -> bool:
        """Someone who is in a team through a group is not marked as staff."""
        return super().has_permission(request) or request.user.has_module_perms("jobs")


class ConsoleAdminConfig(SimpleAdminConfig):
    default_site = "crawladmin.admin_site.ConsoleAdminSite"
