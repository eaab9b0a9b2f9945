"""HTTP for crawls, outputs and alerts. It knows nothing of Django."""
