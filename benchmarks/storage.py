"""What the database holds. It runs inside an installation: see `measure.call_in`."""

from jobs.models import Document
from jobs.policy.access.rules import OPEN
from jobs.store import bulk

_SQLITE = (
    "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
)
_POSTGRES = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"
_PARTS = {
    "jobs_link": "links",
    "jobs_packedlink": "links",
    "jobs_documenttext": "texts",
    "jobs_document": "documents",
    "jobs_search": "search",
    "jobs_indexedwords": "search",
    "jobs_delivery": "deliveries",
    "jobs_logentry": "log",
}


def sizes() -> dict[str, int]:
    """Bytes of each part, with its indexes."""
    found = dict.fromkeys([*_PARTS.values(), "rest"], 0)
    for table, size in bulk.query(_SQLITE if bulk.is_sqlite() else _POSTGRES):
        found[next((part for t, part in _PARTS.items() if table.startswith(t)), "rest")] += size
    return found


def bytes_for_each() -> dict[str, float]:
    """For each document."""
    parts, documents = sizes(), Document.objects.count()
    return {part: size / documents for part, size in (parts | {"all": sum(parts.values())}).items()}


def open_documents() -> int:
    """How many indexed documents every account may open."""
    return Document.objects.filter(indexed=True, rule_id=OPEN).count()
