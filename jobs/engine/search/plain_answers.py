"""A search's answer as plain values, which the API and `crawladmin search --json` give alike."""

from typing import Any

from jobs.engine.search.promotions import Promotion
from jobs.engine.search.searching import CuratedAnswer
from jobs.store.search.hits import SearchHit


def plain_answer(curated: CuratedAnswer) -> dict[str, Any]:
    found = curated.answer
    return {
        "items": [_hit(hit) for hit in found.hits],
        "total": found.total,
        "complete": found.complete,
        "corrected": found.corrected,
        "promoted": [_promotion(promotion) for promotion in curated.promoted],
        "facets": {
            name: [{"value": value, "label": label, "count": hits} for value, label, hits in values]
            for name, values in found.facets.items()
        },
        "facets_are_estimates": found.facets_are_estimates,
        "note": found.note,
    }


def _hit(hit: SearchHit) -> dict[str, Any]:
    return {
        "document": hit.document_id,
        "source": hit.source,
        "url": hit.address,
        "link": hit.link,
        "title": "".join(piece.text for piece in hit.title),
        "snippet": "".join(piece.text for piece in hit.snippet),
        "section": hit.section,
        "page": hit.page,
        "missing": hit.missing,
        "date": hit.date.isoformat() if hit.date else None,
        "type": hit.file_type,
        "also_at": [
            {"document": place.document_id, "source": place.source, "url": place.address}
            for place in hit.elsewhere.first
        ],
        "other_places": hit.elsewhere.total,
    }


def _promotion(promotion: Promotion) -> dict[str, Any]:
    return {
        "document": promotion.document_id,
        "url": promotion.address,
        "title": promotion.title,
        "description": promotion.description,
    }
