"""Behind nginx, with TLS and under a path; and with a certificate of its own."""

import ssl
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest
import trustme
from playwright.sync_api import expect

from tests.browser.conftest import NAME, press, sign_up
from tests.installation import free_port
from tests.servers import nginx, nginx_program

pytestmark = [pytest.mark.browser, pytest.mark.process, pytest.mark.slow]


@pytest.fixture
def authority(tmp_path):
    certificate = (authority := trustme.CA()).issue_cert(NAME, "127.0.0.1")
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    return authority


@pytest.mark.skipif(not nginx_program(), reason="nginx is not installed.")
def test_behind_a_tls_proxy_under_a_path(installation, page, authority, tmp_path):
    port, pem, failed = free_port(), tmp_path / "own.pem", []
    directives = f"""ssl_certificate {pem}; ssl_certificate_key {pem};
        location /Tools/crawler/ {{ proxy_pass http://127.0.0.1:{port}; }}
        location /Tools/crawler/search/ {{ proxy_pass http://127.0.0.1:{port}/search/; }}"""
    with nginx(tmp_path, directives) as origin:
        url = f"{origin.replace('127.0.0.1', NAME)}/Tools/crawler"
        installation.serve("--workers=1", port=port, CRAWLADMIN_URL=url)
        page.on("response", lambda answer: answer.status >= 400 and failed.append(answer.url))
        sign_up(page, installation)
        press(page, "Try it on a sample site")
        expect(page.locator("#summary")).to_contain_text("up to date")
        expect(page.locator("#history")).to_contain_text("Finished")
        page.get_by_role("link", name="Search", exact=True).click()
        page.get_by_label("Words to look for").fill("zuri")
        page.get_by_role("option", name="zürich").first.click()
        expect(page.locator(".hit h2 mark")).to_have_text(["Zürich"])
        page.goto(f"{url}/api/v1/docs")
        expect(page.locator("main")).to_contain_text("/Tools/crawler/api/v1/changes")
        page.goto(f"{url}/admin/")
        page.get_by_role("link", name="The console").click()
        page.locator(".account summary").click()
        press(page, "Sign out")
        expect(page).to_have_url(f"{url}/login/")
    assert failed == []
    result = installation.run("check", "--deploy", "--fail-level=WARNING", CRAWLADMIN_URL=url)
    assert result.returncode == 0, result.stderr


def test_serve_takes_a_certificate(installation, authority, tmp_path):
    assert "No such file" in installation.run("serve", "--certificate=nothing.pem").stderr
    installation.serve("--workers=1", f"--certificate={tmp_path / 'own.pem'}")
    authority.configure_trust(context := ssl.create_default_context())
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=context))
    with opener.open(installation.setup_link(), timeout=30) as answer:
        assert "Secure" in answer.headers["Set-Cookie"]
