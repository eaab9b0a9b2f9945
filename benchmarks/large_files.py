"""Files of any number of pages, each page with a heading and ten paragraphs or rows."""

import io
from collections.abc import Callable, Iterator
from email.message import EmailMessage
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pptx
import xlsxwriter

from jobs.sample import files
from tests.site import prose, word

_PARAGRAPHS = 10
_TEXTS = [prose(seed) for seed in range(997)]


def _pages(count: int) -> Iterator[tuple[str, list[str]]]:
    for page in range(count):
        numbers = range(page * _PARAGRAPHS, (page + 1) * _PARAGRAPHS)
        yield word(page), [f"{word(number)} {_TEXTS[number % len(_TEXTS)]}" for number in numbers]


def _lines(count: int) -> list[str]:
    return [line for heading, texts in _pages(count) for line in (heading, *texts)]


def _marked(count: int, heading: str, paragraph: str) -> str:
    parts = (heading.format(h) + "".join(map(paragraph.format, p)) for h, p in _pages(count))
    return "".join(parts)


def _html(count: int) -> bytes:
    return f"<!doctype html><body>{_marked(count, '<h2>{}</h2>', '<p>{}</p>')}</body>".encode()


def _docx(count: int) -> bytes:
    document = docx.Document()
    end = document.add_paragraph()
    for heading, texts in _pages(count):
        end.insert_paragraph_before(heading, "Heading 1")
        for text in texts:
            end.insert_paragraph_before(text)
    document.save(file := io.BytesIO())
    return file.getvalue()


def _pptx(count: int) -> bytes:
    slides = pptx.Presentation()
    for heading, texts in _pages(count):
        title, body = slides.slides.add_slide(slides.slide_layouts[1]).placeholders
        title.text, body.text = heading, "\n".join(texts)
    slides.save(file := io.BytesIO())
    return file.getvalue()


def _xlsx(count: int) -> bytes:
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for number, line in enumerate(_lines(count)):
            sheet.write_row(number, 0, line.split(maxsplit=7))
    return file.getvalue()


def _eml(count: int) -> bytes:
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "office@example.com", "Minutes"
    mail.set_content("They are attached.")
    mail.add_attachment(_html(count), maintype="text", subtype="html", filename="minutes.html")
    return mail.as_bytes()


def _zip(count: int) -> bytes:
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for number, (heading, texts) in enumerate(_pages(count)):
            archive.writestr(f"{number:04}/{heading}.txt", "\n".join(texts))
    return file.getvalue()


MAKERS: dict[str, Callable[[int], bytes]] = {
    "html": _html,
    "txt": lambda count: "\n".join(_lines(count)).encode(),
    "md": lambda count: _marked(count, "## {}\n\n", "{}\n\n").encode(),
    "csv": lambda count: "\n".join(
        ",".join(one.split(maxsplit=7)) for one in _lines(count)
    ).encode(),
    "xml": lambda count: (
        f"<book>{_marked(count, '<head>{}</head>', '<para>{}</para>')}</book>".encode()
    ),
    "pdf": lambda count: files.pdf("Minutes", _lines(count)),
    "docx": _docx,
    "pptx": _pptx,
    "xlsx": _xlsx,
    "eml": _eml,
    "zip": _zip,
}
