"""Setting crawladmin up for a directory."""

from jobs.models import Directory
from jobs.sealing import sealed
from tests.domain import PASSWORD


def use_directory(domain, password=PASSWORD, **fields):
    usual = {
        "servers": [f"ldaps://{domain.host}"],
        "user": "Administrator@corp.test",
        "authority": domain.authority_file.read_text(),
        "sealed_secrets": sealed({"password": password}),
    }
    (directory := Directory(**usual | fields)).save()
    return directory
