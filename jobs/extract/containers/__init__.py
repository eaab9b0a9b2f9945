"""Files that hold other files: ZIP archives and mail."""

from collections.abc import Callable

from jobs.extract.containers.container import Container
from jobs.extract.documents import RawFile
from jobs.extract.real_types import TNEF_SIGNATURE

CONTAINER_TYPES = ("zip", "eml", "msg")


def open_container(file_type: str, file: RawFile) -> Container:
    """Each opener's module loads its libraries, so it is imported only when a file needs it."""
    opener: Callable[[RawFile], Container]
    if file_type == "zip":
        from jobs.extract.containers.zip_archive import open_zip as opener
    elif file_type == "eml":
        from jobs.extract.containers.eml import open_eml as opener
    elif file.body.startswith(TNEF_SIGNATURE):
        from jobs.extract.containers.tnef import open_tnef as opener
    else:
        from jobs.extract.containers.msg import open_msg as opener
    return opener(file)
