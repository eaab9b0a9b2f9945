"""The entry points that the Celery tasks and the `crawl` command call to move jobs on."""
