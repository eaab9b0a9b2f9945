"""Real servers on loopback that ask for a login."""

import contextlib
import shutil
import subprocess
import sys

from tests.installation import eventually, free_port, listens

_NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log;
events {{}}
http {{
    default_type text/html; log_format brief '$status $uri'; access_log {folder}/access.log brief;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    server {{ listen 127.0.0.1:{port} {tls}; root {folder}/site; {directives} }}
}}
"""


def nginx_program():
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@contextlib.contextmanager
def running(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def nginx(folder, directives):
    """Serves `folder/site`, and gives its origin."""
    port, is_secure = free_port(), "ssl_certificate" in directives
    config = _NGINX.format(folder=folder, port=port, tls="ssl" * is_secure, directives=directives)
    (folder / "nginx.conf").write_text(config)
    with running([nginx_program(), "-c", folder / "nginx.conf", "-e", folder / "nginx.log"], port):
        yield f"http{'s' * is_secure}://127.0.0.1:{port}"


@contextlib.contextmanager
def django_site(folder):
    port = free_port()
    with running([sys.executable, "-m", "tests.django_site", folder, str(port)], port):
        yield f"http://127.0.0.1:{port}"


def slapd_program():
    return shutil.which("slapd") or shutil.which("slapd", path="/usr/sbin")


@contextlib.contextmanager
def slapd(folder, base, entries, certificate, directives=""):
    """OpenLDAP with these LDIF entries. It offers StartTLS if it has a certificate of trustme."""
    port, config, pem = free_port(), folder / "slapd.conf", folder / "own.pem"
    lines = [
        f"include /etc/ldap/schema/{n}.schema" for n in ("core", "cosine", "inetorgperson", "nis")
    ]
    if certificate:
        certificate.private_key_and_cert_chain_pem.write_to_path(pem)
        lines += [f"TLSCertificateFile {pem}", f"TLSCertificateKeyFile {pem}"]
    lines += ["modulepath /usr/lib/ldap", "moduleload back_mdb", directives]
    config.write_text(
        "\n".join([*lines, "database mdb", f"suffix {base}", f"directory {folder}\n"])
    )
    ldif = "\n\n".join(entries) + "\n"
    subprocess.run([slapd_program(), "-T", "add", "-f", config], input=ldif.encode(), check=True)
    address = f"ldap://127.0.0.1:{port}"
    with running([slapd_program(), "-d", "0", "-f", config, "-h", address], port):
        yield address
