"""Stores as values the causes that earlier versions could tell only from a sentence."""

from typing import Any

from django.db import migrations, models
from django.db.models import Q

# Parts of the sentences that earlier versions wrote for a missing or broken login.
_ABOUT_A_LOGIN = (
    "It is a login page.",
    "It leads to the login page",
    "It may need a login.",
    "It needs a login:",
    "It redirects to what looks like a login page:",
    "NTLM challenge cannot be read.",
    "The check of the login was answered",
    "The login at ",
    "The login does not work:",
    "The login works, but",
    "The server answered 401",
    " refused the credentials with ",
)


def _add(model: str, name: str, column: str, field: Any) -> migrations.RunSQL:
    """With AddField, Django would copy the whole table on SQLite."""
    return migrations.RunSQL(
        f"ALTER TABLE jobs_{model} ADD COLUMN {name} {column} NOT NULL",
        f"ALTER TABLE jobs_{model} DROP COLUMN {name}",
        state_operations=[migrations.AddField(model, name, field)],
    )


def _add_choice(model: str, name: str, length: int, choices: Any) -> migrations.RunSQL:
    field: Any = models.CharField(max_length=length, choices=choices, blank=True, db_default="")
    return _add(model, name, f"varchar({length}) DEFAULT ''", field)


def _read_the_sentences(apps: Any, schema_editor: Any) -> None:
    documents, crawls, history = (
        apps.get_model("jobs", name).objects.using(schema_editor.connection.alias)
        for name in ("Document", "Crawl", "HistoryEntry")
    )
    documents.filter(verdict_reason__startswith="Suspected trap").update(is_trap=True)
    documents.filter(answer="obstacle").update(
        obstacle=models.Case(
            models.When(answer_reason="It is a login page.", then=models.Value("login_page")),
            default=models.Value("needs_javascript"),
        )
    )
    failed = documents.exclude(error="")
    about_a_login = Q(*(Q(error__contains=words) for words in _ABOUT_A_LOGIN), _connector=Q.OR)
    failed.filter(about_a_login).update(error_cause="login")
    failed.filter(error__contains=" is not trusted: ").update(error_cause="untrusted_certificate")
    repair = "the built-in search was found to have lost documents"
    crawls.filter(cause=repair).update(repairs_search=True)
    for action in ("Added", "Changed", "Deleted"):
        history.filter(action=action).update(edit=action.lower())


class Migration(migrations.Migration):
    dependencies = [("jobs", "0012_connectors")]

    operations = [
        _add(
            "document",
            "is_trap",
            "bool DEFAULT false",
            models.BooleanField("suspected trap", db_default=False),
        ),
        _add_choice(
            "document",
            "obstacle",
            24,
            [("login_page", "Login page"), ("needs_javascript", "Needs javascript")],
        ),
        _add_choice(
            "document",
            "error_cause",
            24,
            [("", "Other"), ("login", "Login"), ("untrusted_certificate", "Untrusted certificate")],
        ),
        _add(
            "crawl",
            "repairs_search",
            "bool DEFAULT false",
            models.BooleanField(
                db_default=False, help_text="The built-in search lacked documents when it began."
            ),
        ),
        _add_choice(
            "historyentry",
            "edit",
            10,
            [("added", "Added"), ("changed", "Changed"), ("deleted", "Deleted")],
        ),
        migrations.RunPython(_read_the_sentences, migrations.RunPython.noop),
    ]
