import json

import pytest

from jobs.policy.common.roles import Role

pytestmark = [pytest.mark.process, pytest.mark.slow]


def test_no_secret_is_shown_dumped_logged_or_backed_up(installation, tmp_path):
    installation.environment |= {"CRAWLADMIN_LOG_LEVEL": "info", "CRAWLADMIN_LOG_FORMAT": "json"}
    code = f"from tests.secrets.survey import survey; survey({str(tmp_path / 'survey')!r})"
    process = installation.spawn("shell", "--command", code, output=installation.journal)
    process.wait(900)
    log = (tmp_path / "others.log").read_text()
    assert process.returncode == 0, log[-3000:]
    survey = json.loads((tmp_path / "survey").read_text())
    secrets, settings, answers = survey["secrets"], survey["settings"], survey["answers"]
    secrets[(installation.home / "secret_key").read_text()] = "the secret key"
    installation.run("backup", tmp_path / "backup").check_returncode()
    others = {"the log": log, "the backup": (tmp_path / "backup").read_text("latin-1")}
    for command in ("dump", "doctor", "export"):
        result = installation.run(command)
        others[command] = result.stdout + result.stderr
    everything = [*answers, *((Role.ADMINISTRATOR, *other) for other in others.items())]

    leaks = {
        (what, Role(role).label, place)
        for role, place, text in everything
        for marker, what in (secrets if role == Role.ADMINISTRATOR else secrets | settings).items()
        if marker in text
    }
    assert not leaks, "\n".join(map(str, sorted(leaks)))

    # The secrets were used, and the search would have found them.
    received = " ".join(survey["received"])
    used = {what for marker, what in secrets.items() if marker in received}
    assert used >= {"url of webhook", "token of solr", "a channel", "the header Authorization"}
    showing = {place for _, place, text in everything if any(m in text for m in settings)}
    assert showing >= {"/system/history/?format=csv", "/api/v1/outputs", "dump", "the backup"}
    assert "url: ${MARKED_WEBHOOK_URL}" in others["dump"]
    assert all(told in log for told in ("output_down", "document_refused", "Traceback"))
