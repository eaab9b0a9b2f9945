"""What the screens say of a document's scans."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from jobs.engine.ocr import availability
from jobs.models.scan import ScanStage
from jobs.store import scans


def sentences(ids: Collection[int], now: datetime) -> dict[int, str]:
    """By document id, how its OCR stands. Documents without scans are left out."""
    told: dict[int, dict[str, None]] = defaultdict(dict)
    uses = scans.uses().filter(document__among=ids).order_by("id")
    rows = list(uses.values_list("document", "name", "stage", "added", "scan__problem"))
    is_waiting = any(stage != ScanStage.DONE for _, _, stage, _, _ in rows)
    is_blocked = is_waiting and availability.problem(now)
    waits = "It waits for OCR" + (", which cannot run: see the job’s page." if is_blocked else ".")
    for pk, name, stage, added, problem in rows:
        if added:
            told[pk]["Its scanned text was read by OCR, and may have errors."] = None
        if stage != ScanStage.DONE:
            told[pk][waits] = None
        elif problem:
            which = f"“{name[:100]}”" if name else "it"
            told[pk][f"OCR could not read {'all of ' if added else ''}{which}. {problem}"] = None
    return {pk: " ".join(list(own)[:4]) for pk, own in told.items()}
