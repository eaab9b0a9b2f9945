from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"
    verbose_name = "Crawling"

    def ready(self) -> None:
        from jobs.store import db_clock  # noqa: F401  # it listens for new connections
