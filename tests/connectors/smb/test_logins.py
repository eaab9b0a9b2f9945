"""Against a real Samba server: Kerberos, signatures, and the buttons that try a share."""

import socket
from unittest.mock import patch

import pytest
from django.contrib import messages
from django.urls import reverse
from smbprotocol.header import Commands, Smb2Flags
from smbprotocol.transport import Tcp

from jobs.connectors.smb import connection, server_facts
from jobs.connectors.smb.rpc import CallFailed
from jobs.connectors.smb.settings import has_kerberos
from jobs.models import Job
from jobs.policy.common.job_states import JobState
from tests.connectors.contract import DOCUMENTS
from tests.connectors.smb.shares import ShareSource
from tests.domain import PASSWORD

pytestmark = [pytest.mark.domain, pytest.mark.slow, pytest.mark.django_db]

_REALM = """
[libdefaults]
    dns_lookup_kdc = false
    dns_lookup_realm = false
    dns_uri_lookup = false
    dns_canonicalize_hostname = false
    rdns = false
    qualify_shortname = ""
[realms]
    CORP.TEST = {{
        kdc = {host}
    }}
"""


@pytest.mark.skipif(not has_kerberos(), reason="It needs the extra `kerberos`.")
def test_kerberos(place, domain, tmp_path, monkeypatch, clock, caplog):
    (config := tmp_path / "krb5.conf").write_text(_REALM.format(host=domain.host))
    monkeypatch.setenv("KRB5_CONFIG", str(config))
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *more, **named: look_up(domain.host, *more, **named)
    )
    user = domain.add_user(domain.new_name("robot"))
    place.start = f"smb://dc.corp.test/{place.name}/"
    place.settings = {"user": f"{user}@corp.test", "password": PASSWORD}
    (source := ShareSource(place, DOCUMENTS, authentication="kerberos")).crawl()
    assert (source.texts(), source.open_to()) == (DOCUMENTS, set(DOCUMENTS))

    # NTLM would not need the realm's server.
    config.write_text(_REALM.format(host=f"{domain.host}:1"))
    monkeypatch.setenv("KRB5_CONFIG", str(config.rename(tmp_path / "down.conf")))
    assert source.crawl().counts["failed"]
    assert (source.job.state, source.texts()) == (JobState.IDLE, DOCUMENTS)
    assert not [record for record in caplog.records if record.exc_info]

    config.write_text(_REALM.format(host=domain.host))
    monkeypatch.setenv("KRB5_CONFIG", str(config))
    clock.skip(minutes=5)
    source.edit(password="another")
    source.start()
    source.work()
    assert (source.job.state, source.texts()) == (JobState.PAUSED, DOCUMENTS)


@pytest.mark.parametrize(("at", "bit"), [(16, Smb2Flags.SMB2_FLAGS_SIGNED), (48, 1)])
def test_an_answer_with_no_signature_or_a_wrong_one_is_refused(place, monkeypatch, at, bit):
    """SMB 2.1 has no encryption, so only the signature protects it."""
    connect, receive = connection.Connection.connect, Tcp.recv

    def damaged(self, timeout):
        data = bytearray(receive(self, timeout))
        if data and data[12] == Commands.SMB2_READ:
            data[at] ^= bit
        return bytes(data)

    monkeypatch.setattr(Tcp, "recv", damaged)
    monkeypatch.setattr(
        connection.Connection, "connect", lambda self, timeout: connect(self, 0x210, timeout)
    )
    assert (source := ShareSource(place, DOCUMENTS)).crawl().counts["failed"]
    assert source.texts() == {}


def test_the_form_tries_a_share_and_tests_the_connection(place, domain, admin_client):
    def levels(**changes):
        page = admin_client.get(edit).context
        form = page["editor"].form
        values = {field.html_name: field.value() for field in form if field.value()}
        data = values | rules | {"test_connection": 1} | changes
        shown = admin_client.post(edit, data, follow=True).context["messages"]
        return {message.level for message in shown}

    place.put("a.txt", DOCUMENTS["a.txt"])
    blank = admin_client.get(reverse("source_add"), {"address": place.start}).context["editor"]
    rules = {field.html_name: field.value() for field in blank.rules.management_form}
    typed = {field.html_name: field.value() for field in blank.form if field.value()}
    typed |= rules | place.settings | {"addresses": f"\\\\{domain.host}\\{place.name}"}
    trial = admin_client.post(reverse("source_add"), typed | {"trial": 1}).context["trial"]
    reports = [document.report for document in trial.documents]
    assert [report.address for report in reports if report.works] == [f"{place.start}a.txt"]

    admin_client.post(reverse("source_add"), typed | {"save_only": 1}, follow=True)
    edit = reverse("source_edit", args=[Job.objects.get().source_id])
    assert levels() == {messages.SUCCESS}
    with patch.object(server_facts, "share_descriptor", side_effect=CallFailed):
        assert messages.ERROR in levels()
    assert messages.ERROR in levels(password="another")
