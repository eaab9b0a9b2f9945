"""Archives and Outlook's files, built in memory."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from jobs.extract.content import extract
from jobs.policy.common.limits import Limits
from jobs.policy.content.results import Content, ExtractOptions
from jobs.policy.content.structure import sections
from jobs.policy.scope.file_types import FILE_TYPES, type_by_ending

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF


def read(name, body, file_types=FILE_TYPES, **limits):
    """As a file in a folder is read."""
    address = f"file:///share/{name}"
    body = body.encode() if isinstance(body, str) else body
    options = ExtractOptions(file_types=frozenset(file_types), follows_links=False)
    return extract(Content(address, type_by_ending(address), body), options, Limits(**limits))


def headings(page):
    return [(found["level"], found["heading"]) for found in sections(page.text, page.structure)]


def archive(members, method=ZIP_DEFLATED):
    with ZipFile(file := BytesIO(), "w", method) as made:
        for name, body in members.items():
            made.writestr(name, body)
    return file.getvalue()


def outlook(values, recipients=(), attachments=(), header=32):
    """A message's storage. An attachment's data may be another, made with `header=24`."""
    tree = _storage(values, header)
    for kind, parts in (("recip", recipients), ("attach", attachments)):
        tree |= {f"__{kind}_version1.0_#{n:08X}": _storage(p, 8) for n, p in enumerate(parts)}
    return tree


def _storage(values, header):
    tree, numbers = {}, bytes(header)
    for tag, value in values.items():
        if isinstance(value, int):
            numbers += struct.pack("<HH4xQ", 0x40 if value >> 32 else 3, tag, value)
        elif isinstance(value, str):
            tree[f"__substg1.0_{tag:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, dict):
            tree[f"__substg1.0_{tag:04X}000D"] = value
        else:
            kind = "0102" if tag in (0x1009, 0x1013, 0x3701) else "001E"
            tree[f"__substg1.0_{tag:04X}{kind}"] = value
    return tree | {"__properties_version1.0": numbers}


def compound_file(tree):
    """Storages, and streams of under 4,096 bytes, 60 KB in all."""
    entries, small, small_table, table, sectors = [["Root Entry", 5, FREE, 1, 0, 0]], [], [], [], []

    def chained(data, size, chain, store):
        pieces = [data[at : at + size].ljust(size, b"\0") for at in range(0, len(data), size)]
        start = len(chain) if pieces else END
        chain += [*range(start + 1, start + len(pieces)), END] if pieces else []
        store += pieces
        return start

    def add(children):
        for place, (name, value) in enumerate(children.items(), 1):
            entries.append(entry := [name, 1, FREE, len(entries) + 1, 0, 0])
            if isinstance(value, dict):
                add(value)
            else:
                entry[1:] = 2, FREE, FREE, chained(value, 64, small_table, small), len(value)
            entry[2] = len(entries) if place < len(children) else FREE

    def numbers(values):
        return struct.pack(f"<{len(values)}I", *values) + b"\xff" * (-4 * len(values) % 512)

    add(tree)
    table.append(0xFFFFFFFD)
    entries[0][4:] = chained(b"".join(small), 512, table, sectors), 64 * len(small)
    at_table = chained(small_numbers := numbers(small_table), 512, table, sectors)
    directory = b"".join(
        struct.pack(
            "<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, FREE, *rest
        )
        for name, kind, *rest in entries
    )
    at_directory = chained(directory, 512, table, sectors)
    places = (1, at_directory, 0, 4096, at_table, len(small_numbers) // 512, END, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1")
    header += struct.pack("<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, *places)
    return header.ljust(512, b"\xff") + numbers(table) + b"".join(sectors)
