from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from jobs.views.people.accounts import to_the_login

# Here and not at start-up, which spares commands and workers the screens' code.
admin.autodiscover()

urlpatterns = [
    path("admin/login/", to_the_login),
    path("admin/password_change/", RedirectView.as_view(pattern_name="password")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("jobs.api.urls")),
    path("", include("jobs.urls")),
]
