"""What a secure connection trusts, and shows of itself."""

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
        made.post_handshake_auth = True  # how TLS 1.3 asks for it on a part of a site
    return made


def trust_the_system(made: ssl.SSLContext) -> None:
    """Alike on every Python: from 3.13 on it is strict, which home-made CAs seldom pass."""
    made.load_default_certs()
    made.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    made.verify_flags &= ~ssl.VERIFY_X509_STRICT
