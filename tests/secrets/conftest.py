import tempfile
from pathlib import Path

import pytest

from jobs.policy.common.roles import Role
from tests.secrets.restricted import MOST_BYTES, Restricted
from tests.views.test_every_route import signed_in


@pytest.fixture
def restricted(furnished, limit):
    limit(body_mb=MOST_BYTES / 2**20)
    with tempfile.TemporaryDirectory(dir="/tmp") as root:  # pytest's folder is for its owner alone
        Path(root).chmod(0o755)
        yield (planted := Restricted(Path(root).resolve(), signed_in(Role.ADMINISTRATOR)))
        planted.close()
