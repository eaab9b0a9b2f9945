import os

from django.core.wsgi import get_wsgi_application

from crawladmin.sqlite.lock import WriterLock

WriterLock.skips_the_line = True
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawladmin.settings")
application = get_wsgi_application()

# These need the models.
from crawladmin import preflight  # noqa: E402
from jobs import watch  # noqa: E402

preflight.start_or_exit()
watch.in_background(keeps_watch=True)
watch.save_query_counts_in_background()
