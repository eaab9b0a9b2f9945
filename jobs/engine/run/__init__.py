"""What the Celery tasks and the `crawl` command drive."""
