"""Whether scans can be recognised, here or by any worker."""

from datetime import datetime

from django.conf import settings

from jobs.engine.core import workers
from jobs.extract.ocr import tesseract
from jobs.models import Worker


def problem_here() -> str:
    return tesseract.problem(settings.OCR_LANGUAGES)


def problem(now: datetime) -> str:
    """Why no scan is recognised, or "". While no worker is alive, this machine decides."""
    able = Worker.objects.exclude(ocr_problem=None)
    told = [worker.ocr_problem or "" for worker in able if workers.is_alive(worker, now)]
    return min(told, key=len) if told else problem_here()


def settings_in_force() -> str:
    """The settings that may make a page fail. Under others, it is worth another try."""
    limits = settings.LIMITS
    bounds = limits.ocr_pages, limits.ocr_page_seconds, limits.ocr_megapixels, limits.extract_mb
    return " ".join([*(f"{bound:g}" for bound in bounds), *settings.OCR_LANGUAGES])
