"""The real settings, with a home of their own and short waits."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith(("CRAWLADMIN_", "CELERY_"))]:
    del os.environ[_name]
os.environ["CRAWLADMIN_HOME"] = tempfile.mkdtemp(prefix="crawladmin-test-")
atexit.register(shutil.rmtree, os.environ["CRAWLADMIN_HOME"], ignore_errors=True)

from crawladmin.settings import *  # noqa: E402, F403
from crawladmin.settings import DATABASES, HOME  # noqa: E402

if DATABASES["default"]["ENGINE"] == "crawladmin.sqlite":
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
RETRY_WAIT_SECONDS = 0.01
BORROW_SECONDS = 0.2
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each new client would list all static files
TRANSACTION_IDLE_SECONDS = 600  # each test is one transaction
