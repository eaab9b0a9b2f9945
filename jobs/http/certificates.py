"""Reading CA and client certificates from PEM, DER and PKCS #12 files."""

import hashlib
import ssl

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.serialization import pkcs12

from jobs.http.tls import context


def read_authority(file: bytes) -> str:
    """The CA certificates of a PEM or DER file, as PEM. Raises ValueError."""
    try:
        is_pem = b"-----BEGIN" in file
        found = (
            x509.load_pem_x509_certificates(file)
            if is_pem
            else [x509.load_der_x509_certificate(file)]
        )
    except ValueError:
        raise ValueError(
            "That file holds no certificate. Give a .pem, .crt or .cer file."
        ) from None
    return "".join(one.public_bytes(form.Encoding.PEM).decode() for one in found)


def read_identity(file: bytes, passphrase: str) -> str:
    """A client certificate and its key, from PEM or PKCS #12, as PEM. Raises ValueError."""
    password = passphrase.encode() or None
    try:
        if b"-----BEGIN" in file:
            key = form.load_pem_private_key(file, password if b"ENCRYPTED" in file else None)
            chain = x509.load_pem_x509_certificates(file)
        else:
            found, own, others = pkcs12.load_key_and_certificates(file, password)
            if not (found and own):
                raise ValueError
            key, chain = found, [own, *others]
        plain = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption())
        pem = b"".join([plain, *(one.public_bytes(form.Encoding.PEM) for one in chain)]).decode()
        context("", pem, False)
    except (ValueError, TypeError, UnsupportedAlgorithm, ssl.SSLError):
        raise ValueError(
            "That is not a certificate with its own key, or the passphrase is wrong. Give a .p12 "
            "or .pfx file, or both in PEM."
        ) from None
    return pem


def end_point_hash(der: bytes) -> bytes:
    """The certificate's hash for channel binding (RFC 5929, section 4.1).

    It uses the hash function of the certificate's signature, or SHA-256 in place of a weak one. For
    a signature without a hash function the RFC defines none, and SHA-256 is the best guess.
    """
    try:
        used = x509.load_der_x509_certificate(der).signature_hash_algorithm
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        used = None
    name = used.name if used and used.name not in ("md5", "sha1") else "sha256"
    return hashlib.new(name.replace("-", "_"), der).digest()


def subject_of(pem: str) -> str:
    first = x509.load_pem_x509_certificates(pem.encode())[0]
    return f"{first.subject.rfc4514_string()}, valid until {first.not_valid_after_utc:%Y-%m-%d}"
