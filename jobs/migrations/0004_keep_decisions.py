import re
from typing import Any

from django.db import migrations
from django.db.models import Max
from django.utils import timezone

from jobs.policy.addresses.identity import digest


def _likeness(title: str, text: str) -> int:
    """How `Job.true_pages` named a page."""
    if len(text) < 2000:
        text = re.sub(r"[\w:.+-]{6,}", lambda w: "" if re.search(r"\d", w[0]) else w[0], text)
    return digest(f"{title}\n{text}")


def keep_decisions(apps: Any, schema_editor: Any) -> None:
    """What operators have approved and accepted stays so."""
    rows = {
        name: apps.get_model("jobs", name).objects.using(schema_editor.connection.alias)
        for name in (
            "Chore",
            "Document",
            "DocumentText",
            "FailureGroup",
            "Job",
            "Link",
            "ReplacedVersion",
        )
    }
    rows["Document"].filter(held=True).update(held_stamp=0)
    newest_link = rows["Link"].aggregate(id=Max("id"))["id"] or 0
    rows["ReplacedVersion"].update(newest_link=newest_link)
    for chore in rows["Chore"].filter(details__has_key="causes"):
        chore.details["shown"] = dict.fromkeys(chore.details.pop("causes"), 0)
        chore.save()
    for job_id, true_pages in rows["Job"].values_list("id", "true_pages"):
        wanted = set(true_pages)
        texts = rows["DocumentText"].filter(document__job=job_id)
        pages = texts.values_list("document__address", "title", "text")
        for address, title, text in pages.iterator() if wanted else ():
            if (likeness := _likeness(title, text)) in wanted:
                wanted.remove(likeness)
                rows["FailureGroup"].create(
                    job_id=job_id,
                    cause="alike",
                    accepted=True,
                    began_at=timezone.now(),
                    address=address,
                    after={"title": title, "text": text},
                )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_judge_of_answers")]

    operations = [migrations.RunPython(keep_decisions)]
