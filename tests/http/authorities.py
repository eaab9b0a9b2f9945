"""Certificates as people make them with a few openssl commands."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


class HomeMade:
    """A CA without key usage or key identifiers, and its certificate for 127.0.0.1."""

    def __init__(self, folder, signature=hashes.SHA256):
        self._key, self._signature = ec.generate_private_key(ec.SECP256R1()), signature
        own = self._issue("Our CA", self._key, x509.BasicConstraints(ca=True, path_length=None))
        self.file = folder / "ca.pem"
        self.file.write_bytes(own.public_bytes(_PEM))

        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        issued = self._issue("server", key, names)
        self.certificate = issued.public_bytes(serialization.Encoding.DER)
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (folder / "own.pem").write_bytes(
            issued.public_bytes(_PEM) + key.private_bytes(_PEM, *plain)
        )
        self.serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.serving.load_cert_chain(folder / "own.pem")

    def _issue(self, name, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("Our CA", name))
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), serial, now - day, now + day
        )
        return builder.add_extension(extension, critical=False).sign(self._key, self._signature())
