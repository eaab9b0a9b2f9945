from django.contrib import admin
from django.urls import include, path

from jobs.views.accounts import to_the_login

# Here and not at start-up, which spares commands and workers the screens' code.
admin.autodiscover()

urlpatterns = [
    path("admin/login/", to_the_login),
    path("admin/", admin.site.urls),
    path("api/v1/", include("jobs.api.urls")),
    path("", include("jobs.urls")),
]
