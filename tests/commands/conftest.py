import pytest

from tests.commands.test_crawl import run


@pytest.fixture
def apply(tmp_path):
    def apply(text, *options, encoding="utf-8"):
        (tmp_path / "file.yaml").write_bytes(text.encode(encoding))
        return run("apply", str(tmp_path / "file.yaml"), *options)

    return apply
