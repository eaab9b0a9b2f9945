"""What the tests of office files share.

samples.zip holds files that LibreOffice 7.4 saved: the reports from report.fodt, the workbooks
from rota.fods, and the talks from a presentation with the same text. The protected workbooks have
Excel's default password.
"""

from pathlib import Path
from zipfile import ZipFile

from jobs.policy.content.markdown import markdown
from tests.extract.test_documents_files import read


def sample(name):
    with ZipFile(Path(__file__).with_name("samples.zip")) as samples:
        return samples.read(name)


def as_markdown(body, file_type=None):
    """The lines of a whole file's Markdown, without the empty ones."""
    found = read(body, file_type)
    assert not found.is_damaged
    return list(filter(None, markdown(found.text, found.structure).splitlines()))
