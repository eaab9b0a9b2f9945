"""Folders as a kind of content source."""

import os
from collections.abc import Container
from functools import cached_property, lru_cache, partial
from pathlib import Path

from django.conf import settings

from jobs.connectors.base import Connector, Context, Fetched, Gate, Traits, Validators
from jobs.connectors.folder import files, lost_mounts, mount_points, paths
from jobs.connectors.folder.open_as import OpenAs
from jobs.connectors.folder.roots import check_under_a_root
from jobs.connectors.smb.addresses import rebased as rebased_share
from jobs.policy.addresses import clutter
from jobs.policy.addresses.urls import parent_of
from jobs.policy.content.results import Result
from jobs.policy.judging.judge import StoredDocument


class FolderConnector(Connector):
    label = "Folder"
    schemes = ("file",)
    example = "/srv/share"
    summary = "Files on this machine or a mounted disk, with their permissions."
    traits = Traits(lists_completely=True, has_permissions=True)
    settings = {"open_as": OpenAs()}
    needs_no_full_crawl = editor_settings = ("open_as",)

    @classmethod
    def read_address(cls, typed: str) -> str:
        path = paths.typed_path(typed)
        return paths.address_of(path if path.startswith(b"/") else b"/" + path)

    @classmethod
    def start_address(cls, typed: str) -> str:
        return files.start_address(paths.typed_path(typed), settings.HOME)

    @classmethod
    def check_permitted(cls, address: str) -> None:
        check_under_a_root(Path(os.fsdecode(paths.path_from(address))))

    @classmethod
    def notices(cls) -> list[str]:
        roots = " or ".join(map(str, settings.FILE_ROOTS))
        allowed = f"A folder must lie under {roots}." if roots else "No folder is allowed yet."
        return [
            f"{allowed} To add a root, list it in CRAWLADMIN_FILE_ROOTS, as in /srv/share:/mnt, "
            "and restart crawladmin.",
        ]

    def slot(self, address: str) -> str:
        """The mount point above the address, so that a slow share delays no other mount."""
        mount = next((m for m in self._mounts if address.startswith(m)), "")
        return mount.removesuffix("/") or super().slot(address)  # a typed UNC path is on no mount

    @cached_property
    def _mounts(self) -> list[str]:
        return mount_points.innermost_first()

    def display_address(self, address: str) -> str:
        return _rebased(address, self.root, self.values["open_as"])

    def stored_address(self, displayed: str) -> str:
        open_as = self.values["open_as"]  # a UNC path that is typed reads as a share's address
        return rebased_share(_rebased(displayed, open_as, self.root), open_as, self.root)

    def why_left_out(self, address: str, start_addresses: Container[str]) -> str:
        return clutter.why_left_out(address, start_addresses)

    def may_come_back(self, address: str, known: Validators) -> bool:
        return lost_mounts.was_a_mount_point(address, known)

    def suspect(self, before: StoredDocument, result: Result) -> str:
        return lost_mounts.why_unmounted(before, result)

    def open(self, context: Context) -> None:
        super().open(context)
        file_types = context.profile.reading.file_types
        self._reader = files.FileReader(settings.HOME, file_types, context.limits)
        self._is_folder_left_out = lru_cache(maxsize=64)(
            partial(clutter.why_left_out, start_addresses=context.profile.start_addresses)
        )

    async def fetch(self, address: str, known: Validators, gate: Gate) -> Fetched:
        if self._is_left_out(address):
            return files.MISSING  # listings omit it, so it leaves the index like a deleted file
        return await self._reader.read(address, known)

    def _is_left_out(self, address: str) -> bool:
        if address.endswith("/"):
            return bool(self._is_folder_left_out(address))
        in_clutter = self._is_folder_left_out(parent_of(address))
        return bool(in_clutter) or clutter.is_clutter(paths.path_from(address))


def _rebased(address: str, old_start: str, new_start: str) -> str:
    if old_start and new_start and address.startswith(old_start):
        return new_start + address.removeprefix(old_start)
    return address
