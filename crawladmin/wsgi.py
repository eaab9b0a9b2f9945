import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawladmin.settings")
application = get_wsgi_application()

from jobs.watch import watch_in_background  # noqa: E402  # it needs the models

watch_in_background()
