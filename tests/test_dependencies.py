"""A package that only comes along with another may go when that one is upgraded."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
OURS = ("crawladmin", "jobs")
IMPORT = re.compile(r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?:$| as |  #))", re.M)


def name_of(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def declared(*extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    optional = (one for extra in extras for one in project["optional-dependencies"][extra])
    return set(map(name_of, [*project["dependencies"], *optional]))


def test_every_imported_package_is_declared():
    sources = (file.read_text("utf-8") for top in OURS for file in (ROOT / top).rglob("*.py"))
    imported = {one or other for source in sources for one, other in IMPORT.findall(source)}
    assert {"django", "yaml"} < imported
    # Python 3.14 has `compression`, and earlier versions get it from `backports`.
    foreign = imported - {*OURS, *sys.stdlib_module_names, "compression", "backports"}
    providers, names = packages_distributions(), declared("embeddings", "mysql", "sqlserver")
    assert {m for m in foreign if names.isdisjoint(map(name_of, providers.get(m, [])))} == set()


def test_every_declared_package_is_in_the_requirements():
    for file in ("requirements.txt", "requirements-dev.txt"):
        lines = (ROOT / file).read_text("utf-8").splitlines()
        assert declared() <= {name_of(line) for line in lines if not line.startswith("#")}
