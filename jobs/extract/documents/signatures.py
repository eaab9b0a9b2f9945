"""Knowing a file's type by its content, whatever it is called or served as."""

import re
from io import BytesIO

_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d")
_OLE_STREAMS = {
    "EncryptedPackage": "encrypted",
    "WordDocument": "doc",
    "PowerPoint Document": "ppt",
    "Workbook": "xls",
    "Book": "xls",
    "__properties_version1.0": "msg",
}
_OOXML_PARTS = {"word/document": "docx", "ppt/presentation": "pptx", "xl/workbook": "xlsx"}
_STATED_TYPES = {
    b"application/vnd.oasis.opendocument.text": "odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "ods",
    b"application/vnd.oasis.opendocument.presentation": "odp",
    b"application/epub+zip": "epub",
}


def recognise(body: bytes) -> str | None:
    try:
        if body.startswith(b"PK\x03\x04"):
            return _zip_type(body)
        if body.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
            return _ole_type(body)
    except (MemoryError, ImportError):
        raise
    except Exception:  # a broken container does not say what it held
        return None
    if body.startswith(b"{\\rtf"):
        return "rtf"
    return "pdf" if _PDF.match(body) else None


def _zip_type(body: bytes) -> str | None:
    from zipfile import ZipFile

    with ZipFile(BytesIO(body)) as archive:
        names = archive.namelist()
        if "[Content_Types].xml" in names:
            if "xl/workbook.bin" in names:
                return "xlsb"
            for start, file_type in _OOXML_PARTS.items():
                if any(name.startswith(start) and name.endswith(".xml") for name in names):
                    return file_type
        if "mimetype" in names:
            with archive.open("mimetype") as part:
                return _STATED_TYPES.get(part.read(100).strip().removesuffix(b"-template"))
    return None


def _ole_type(body: bytes) -> str | None:
    from olefile import OleFileIO

    with OleFileIO(BytesIO(body)) as container:
        return next((kind for name, kind in _OLE_STREAMS.items() if container.exists(name)), None)
