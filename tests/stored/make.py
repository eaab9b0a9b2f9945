"""Adds this version's home to those that every later version must open. Run it once a release:

python -m tests.stored.make
"""

import gzip
import json
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.installation import Installation

HERE = Path(__file__).parent
KEY = "the key of the stored homes, which guards nothing"
FURNISH = """
from tests import furnished
furnished.furnish()
Worker.objects.update(machine="elsewhere")
Output.objects.update(notes=[])
"""
# All that a later version must still have, in plain values.
CONTENTS = """
import json
from django.apps import apps
print(json.dumps({
    model.__name__: list(model.objects.order_by("pk").values())
    for model in [*apps.get_app_config("jobs").get_models(), User]
}, default=str))
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = {"DATABASE_URL": "", "CRAWLADMIN_SECRET_KEY": KEY}
        with Installation(Path(folder), **environment) as installation:
            installation.shell(FURNISH)
            rows, dump = json.loads(installation.shell(CONTENTS)), installation.run("dump").stdout
            stored = {"rows": rows, "dump": dump, "export": installation.export()}
            installation.run("backup", file := Path(folder, "backup")).check_returncode()
        for name, content in (
            ("sqlite3", file.read_bytes()),
            ("json", json.dumps(stored).encode()),
        ):
            (HERE / f"{version('crawladmin')}.{name}.gz").write_bytes(gzip.compress(content))


if __name__ == "__main__":
    main()
