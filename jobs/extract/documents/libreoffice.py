"""DOC and PPT files, which LibreOffice converts to their successors."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.extract.documents import ole
from jobs.extract.documents.document import LOCKED, OverLimit, ParsedFile, UnreadableFile, WhyNoText
from jobs.extract.documents.ooxml import read_docx, read_pptx
from jobs.extract.documents.raw_file import RawFile
from jobs.policy.common.limits import Limits, variable

_SHARE_OF_THE_TIME = 0.8
_ON_MACOS = "/Applications/LibreOffice.app/Contents/MacOS/soffice"
# Ends the whole process group once the command ends or standard input closes. That also happens
# when this process is killed, and so has no chance to clean up.
_WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & "$@" </dev/null; kill -s KILL 0'
# A crawled file may not run macros, nor have linked pictures fetched past the address guard.
# LibreOffice 7.4 fetches them even with BlockUntrustedRefererLinks, so its list of URL schemes
# is replaced by one that holds only local ones.
_LOCAL_SCHEMES = {
    "file": "File",
    "vnd.sun.star.expand": "Expand",
    "vnd.sun.star.pkg": "Package",
    "vnd.sun.star.tdoc": "TransientDocuments",
}
_PROVIDERS = "".join(
    f"""<node oor:name="{name}" oor:op="replace">
<prop oor:name="ServiceName"><value>com.sun.star.ucb.{name}ContentProvider</value></prop>
<prop oor:name="URLTemplate"><value>{scheme}</value></prop>
<prop oor:name="Arguments"><value/></prop>
</node>"""
    for scheme, name in _LOCAL_SCHEMES.items()
)
_SETTINGS = f"""<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="DisableMacrosExecution"><value>true</value></prop>
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
</item>
<item oor:path="/org.openoffice.ucb.Configuration/ContentProviders/Local/SecondaryKeys">
<node oor:name="Office" oor:op="replace"><node oor:name="ProviderData">
{_PROVIDERS}</node></node>
</item>
</oor:items>"""


def read_doc(file: RawFile) -> ParsedFile:
    return read_docx(RawFile(_convert(file.body, "MS Word 97", "docx", file.limits), file.limits))


def read_ppt(file: RawFile) -> ParsedFile:
    return read_pptx(
        RawFile(_convert(file.body, "MS PowerPoint 97", "pptx", file.limits), file.limits)
    )


def _convert(body: bytes, import_filter: str, target: str, limits: Limits) -> bytes:
    if ole.is_locked(body):
        raise UnreadableFile(LOCKED)
    program = shutil.which("soffice") or shutil.which(_ON_MACOS)
    if not program:
        raise UnreadableFile(
            WhyNoText("LibreOffice is needed to read this old format and is not installed")
        )
    with TemporaryDirectory(prefix="crawladmin-convert-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "file").write_bytes(body)
        (folder / "profile/user").mkdir(parents=True)
        (folder / "profile/user/registrymodifications.xcu").write_text(_SETTINGS)
        command = [program, f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
        command += ["--headless", f"--infilter={import_filter}", "--convert-to", target, "file"]
        _run(command, folder, limits.extract_seconds * _SHARE_OF_THE_TIME)
        if not (converted := folder / f"file.{target}").exists():
            raise UnreadableFile(WhyNoText("LibreOffice could not open it"))
        return converted.read_bytes()


def _run(command: list[str], folder: Path, seconds: float) -> None:
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env={
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(folder),
            "TMPDIR": str(folder),
        },
        start_new_session=True,
    ) as process:
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise OverLimit(
                f"LibreOffice took more than {seconds:g} s to convert it, which is "
                f"{_SHARE_OF_THE_TIME:.0%} of the time limit ({variable('extract_seconds')})."
            ) from None
