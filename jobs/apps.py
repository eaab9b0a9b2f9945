from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "jobs"
    verbose_name = "Crawling"

    def ready(self) -> None:
        from jobs.store import shared_time  # noqa: F401  # it listens for new connections
