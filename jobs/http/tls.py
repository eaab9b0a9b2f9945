"""TLS contexts: which CAs are trusted, certificate pinning, and client certificates."""

import ssl
import tempfile
from functools import lru_cache
from pathlib import Path


@lru_cache(maxsize=32)
def context(authority: str, certificate: str, is_pinned: bool) -> ssl.SSLContext:
    """With `is_pinned`, the server's fingerprint is checked in place of its name and issuer."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust_the_system(made)
    made.set_alpn_protocols(["http/1.1"])
    if authority:
        made.load_verify_locations(cadata=authority)
    if is_pinned:
        made.check_hostname, made.verify_mode = False, ssl.CERT_NONE
    if certificate:
        with tempfile.TemporaryDirectory() as folder:  # ssl loads a key only from a file
            (file := Path(folder) / "client.pem").write_text(certificate)
            made.load_cert_chain(file)
        made.post_handshake_auth = True  # TLS 1.3 asks this way when only part of a site needs it
    return made


def trust_the_system(made: ssl.SSLContext) -> None:
    """Trusts the system's CAs, in the same way on every version of Python.

    From 3.13 on, Python's default is a strict check that home-made CAs often fail.
    """
    made.load_default_certs()
    made.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    made.verify_flags &= ~ssl.VERIFY_X509_STRICT
