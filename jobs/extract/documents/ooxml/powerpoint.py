"""PowerPoint's presentations, shows and templates."""

from collections.abc import Iterator

from jobs.extract.documents.archive import Archive
from jobs.extract.documents.document import DAMAGED, ParsedFile, UnreadableFile, parsed
from jobs.extract.documents.flow import Piece, slide_pieces, written
from jobs.extract.documents.ooxml.drawings import drawing_pieces, figure_pieces, related_pieces
from jobs.extract.documents.ooxml.package import main_part, parts_by_id, properties
from jobs.extract.documents.raw_file import RawFile


def read_pptx(file: RawFile) -> ParsedFile:
    archive = Archive(file.body, file.limits)
    return parsed(written(_pieces(archive)), properties(archive))


def _pieces(archive: Archive) -> Iterator[Piece]:
    for number, slide in enumerate(_slides(archive), 1):
        pieces = drawing_pieces(archive, slide, is_slide=True) + figure_pieces(archive, slide)
        pieces += related_pieces(archive, slide, "notesSlide", "comments")
        yield from slide_pieces(number, pieces)


def _slides(archive: Archive) -> list[str]:
    """In the order of the show, which the parts' names need not follow."""
    main = main_part(archive)
    parts = parts_by_id(archive, main)
    listed = archive.tree(main).findall("{*}sldIdLst/{*}sldId")
    slides = [parts[key] for element in listed for key in element.values() if key in parts]
    if listed and not slides:
        raise UnreadableFile(DAMAGED)
    return list(dict.fromkeys(slides))
