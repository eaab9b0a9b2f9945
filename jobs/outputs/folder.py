"""A folder of JSON Lines files, which together hold each document once.

A document is in the file whose name ends in the start of its id. A file that grows too large is
split in sixteen, so a change rewrites little however many documents there are. Each file is
replaced as a whole, and a reader never sees half of one.
"""

import contextlib
import fcntl
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from jobs.outputs import fields
from jobs.outputs.base import Body, Change, Down, Held, Holdings, Problems, Sender, Target

LARGEST_FILE = 2**20

_OURS = re.compile(r"crawladmin-x([0-9a-f]*)\.jsonl")
_KEY = re.compile(r"[0-9a-f]{32}(-[0-9]+)?")
_FILES_A_PAGE = 8


def usual_root() -> Path:
    return settings.HOME / "outputs"


def path_for(typed: str) -> Path:
    return usual_root() / Path(typed).expanduser()


def is_same(one: str, other: str) -> bool:
    """Whether two typed paths lead to one folder, which need not exist yet."""
    with contextlib.suppress(OSError, RuntimeError, ValueError):
        first, second = path_for(one).resolve(), path_for(other).resolve()
        return first == second or first.samefile(second)
    return False


class FolderPath(fields.Text):
    """From a screen or the API, it must lie under an allowed root."""


class Folder(Sender):
    label = "Folder of JSON Lines"
    settings = {
        "path": FolderPath(
            "Folder",
            "A name, for a folder under “outputs” in crawladmin’s home, or a full path.",
            r"[^~].*",
        )
    }
    place = ("path",)
    carries_passages = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._folder = path_for(target.settings["path"])

    def check(self) -> list[str]:
        folder = self._folder
        is_usual = folder.is_relative_to(usual_root())
        existing = folder if folder.exists() else settings.HOME if is_usual else folder.parent
        if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
            raise Down(f"{existing} is not a folder that crawladmin may write to.")
        return [f"The files are written to {folder}."]

    def prepare(self) -> list[str]:
        notes = self.check()
        self._folder.mkdir(parents=True, exist_ok=True)
        return notes

    def send(self, changes: Sequence[Change]) -> Problems:
        with self._locked():
            self._undo_interrupted_splits()
            locate, by_start = self._locator(), defaultdict(list)
            for change in changes:
                by_start[locate(change.key)].append(change)
            for start, of_file in by_start.items():
                changed = {change.key for change in of_file}
                kept = [line for line in _lines(self._file(start)) if line.key not in changed]
                new = [_Line(c.key, c.json, {}) for c in of_file if c.body is not None]
                self._write(start, kept + new)
        return {}

    def holdings(self, cursor: Any) -> Holdings:
        """Gives each document once, however many lines have it, and each stray file once."""
        after, misplaced = cursor or ("", dict(self._misplaced()))
        files = (p for p in self._folder.iterdir() if p.name[0] != "." and p.is_file())
        names = sorted(file.name for file in files if file.name > after)
        held = [one for name in names[:_FILES_A_PAGE] for one in self._held_in(name, misplaced)]
        is_last = len(names) <= _FILES_A_PAGE
        return Holdings(held, None if is_last else [names[_FILES_A_PAGE - 1], misplaced])

    def _held_in(self, name: str, misplaced: dict[str, str]) -> Iterator[Held]:
        if not _OURS.fullmatch(name):
            told = "It is a stray file. What it holds is neither counted nor kept in step."
            yield Held(name.encode(errors="replace").decode(), {}, flaw=told)
            return
        by_key = defaultdict(list)
        for number, line in enumerate(_lines(self._folder / name), 1):
            by_key[line.key or f"{name}, line {number}"].append(line.body)
        for key, bodies in by_key.items():
            if misplaced.get(key) == name:
                yield Held(key, bodies[0], flaw=f"It has a line in the wrong file, {name}.")
            elif key not in misplaced:
                told = f"It has {len(bodies)} lines in {name}." if len(bodies) > 1 else ""
                yield Held(key, bodies[0], flaw=told)

    def _misplaced(self) -> Iterator[tuple[str, str]]:
        """The ids that have a line in a file other than their own, with that file's name."""
        locate = self._locator()
        for start in sorted(self._starts()):
            for line in _lines(file := self._file(start)):
                if _KEY.fullmatch(line.key) and locate(line.key) != start:
                    yield line.key, file.name

    def drop_copies(self, keys: Collection[str]) -> None:
        by_file = defaultdict(set)
        with self._locked():
            for key, name in self._misplaced() if keys else ():
                if key in keys:
                    by_file[self._folder / name].add(key)
            for file, dropped in by_file.items():
                _replace(file, _joined([line for line in _lines(file) if line.key not in dropped]))

    def holds(self, key: str) -> bool:
        return any(line.key == key for line in _lines(self._file(self._locator()(key))))

    def _file(self, start: str) -> Path:
        return self._folder / f"crawladmin-x{start}.jsonl"

    def _starts(self) -> set[str]:
        return {found[1] for p in self._folder.iterdir() if (found := _OURS.fullmatch(p.name))}

    def _undo_interrupted_splits(self) -> None:
        """The whole file is there until its parts all are."""
        starts = self._starts()
        for start in starts:
            if any(start[:length] in starts for length in range(len(start))):
                self._file(start).unlink()

    def _locator(self) -> Callable[[str], str]:
        """From an id to the start of it that names its file."""
        starts = self._starts()
        split = {start[:length] for start in starts for length in range(len(start))} - starts

        def locate(key: str) -> str:
            return next(key[:n] for n in range(len(key) + 1) if key[:n] not in split)

        return locate

    def _write(self, start: str, lines: list["_Line"]) -> None:
        file, content = self._file(start), _joined(lines)
        documents = {line.key.partition("-")[0] for line in lines}
        if len(content) <= LARGEST_FILE or len(documents) < 2 or len(start) > 8:
            _replace(file, content)
            return
        if not file.exists():
            _replace(file, b"")
        parts = defaultdict(list)
        for line in lines:
            parts[line.key[len(start)] if _KEY.fullmatch(line.key) else "0"].append(line)
        for digit in "0123456789abcdef":
            self._write(start + digit, parts[digit])
        file.unlink()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
            os.fsync(folder)
        finally:
            os.close(folder)


class _Line(NamedTuple):
    """One that is no document of ours is kept as it is."""

    key: str
    text: bytes
    body: Body


def _lines(file: Path) -> Iterator[_Line]:
    with contextlib.suppress(FileNotFoundError), file.open("rb") as lines:
        for text in filter(None, map(bytes.strip, lines)):
            try:
                body = json.loads(text)
            except (ValueError, RecursionError):
                body = None
            body = body if isinstance(body, dict) else {}
            yield _Line(str(body.get("id", "")), text, body)


def _joined(lines: list[_Line]) -> bytes:
    return b"".join(line.text + b"\n" for line in lines)


def _replace(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.draft")
    with draft.open("wb") as written:
        written.write(content)
        written.flush()
        os.fsync(written.fileno())
    draft.replace(file)
