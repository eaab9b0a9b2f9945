"""The Celery app: `celery -A crawladmin worker`, `celery -A crawladmin beat`."""

import os

from celery import Celery, signals
from kombu.transport import TRANSPORT_ALIASES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawladmin.settings")
# They would load every screen and the API into each worker.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

TRANSPORT_ALIASES["amqps"] = "crawladmin.amqps:NameCheckingTransport"

app = Celery("crawladmin", include=["jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """With a receiver for this signal, Celery leaves the logging settings alone."""
