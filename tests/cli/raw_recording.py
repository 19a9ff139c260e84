"""Recordings built byte by byte from docs/internals/format.md, for what the writer never makes."""

import ctypes
import json
import struct
from collections.abc import Callable, Iterator
from ctypes import c_size_t
from pathlib import Path

META, METRICS, DICTIONARY, NAMES, SAMPLES, END = 1, 2, 3, 4, 5, 7
START = 10**12
SPAN = (START, START + 10**9)

xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH3_64bits.restype = ctypes.c_uint64
zstd = ctypes.CDLL("libzstd.so.1")


def checksum(content: bytes) -> bytes:
    return struct.pack("<I", xxhash.XXH3_64bits(content, c_size_t(len(content))) & 0xffffffff)


def varints(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def section(content: bytes) -> bytes:
    return varints(len(content)) + content


def compress(payload: bytes, chunk_bytes: int) -> bytes:
    """A skippable frame fills the chunk up to that size."""
    out = ctypes.create_string_buffer(len(payload))
    size = zstd.ZSTD_compress(out, c_size_t(len(out)), payload, c_size_t(len(payload)), 1)
    fill = max(chunk_bytes - 40 - size - 8, 0)
    return out[:size] + struct.pack("<II", 0x184d2a50, fill) + bytes(fill)


def chunk(kind: int, payload: bytes = b"", span: tuple[int, int] = (0, 0), segment: int = 0,
          packed_to: int | None = None) -> bytes:
    stored = payload if packed_to is None else compress(payload, packed_to)
    header = struct.pack("<4s4BIIQQ", b"\xd7ilt", kind, 0, packed_to is not None, 0, len(stored),
                         segment, *span) + checksum(stored)
    return header + checksum(header) + stored


def chunks(path: Path) -> Iterator[tuple[int, bytes]]:
    """The kind and the unpacked payload of each chunk of a sound recording."""
    data, at = path.read_bytes(), 12
    while at < len(data):
        kind, packed, size = struct.unpack_from("<4xBxBxI", data, at)
        payload = data[at + 40:at + 40 + size]
        if packed:
            length = zstd.ZSTD_getFrameContentSize(payload, c_size_t(size))
            out = ctypes.create_string_buffer(length)
            assert zstd.ZSTD_decompress(out, c_size_t(length), payload, c_size_t(size)) == length
            payload = out.raw
        yield kind, payload
        at += 40 + size
    assert at == len(data)


def with_meta_changed(path: Path, change: Callable[[bytes], bytes]) -> bytes:
    """A small recording with other JSON in its meta chunks."""
    data, at = path.read_bytes(), 12
    out = bytearray(data[:at])
    for kind, payload in chunks(path):
        size = 40 + struct.unpack_from("<I", data, at + 8)[0]
        out += chunk(META, change(payload)) if kind == META else data[at:at + size]
        at += size
    return bytes(out)


def meta(**keys: object) -> bytes:
    return chunk(META, json.dumps(keys).encode())


def dictionary(modules: bytes = b"", tasks: bytes = b"", frames: bytes = b"", stacks: bytes = b"",
               first_frame: int = 2, segment: int = 0) -> bytes:
    tables = zip((1, 1, first_frame, 3), (modules, tasks, frames, stacks))
    return chunk(DICTIONARY, b"".join(varints(first) + section(entries)
                                      for first, entries in tables), segment=segment)


def samples(count: int = 1, stack: int = 0, segment: int = 0) -> bytes:
    """All alike, with a weight of 1."""
    columns = b"".join(varints(column, 0, value, 0, 0)
                       for column, value in enumerate((START, 1, stack)))
    return chunk(SAMPLES, varints(count) + columns, SPAN, segment)


def recording(*chunks: bytes) -> bytes:
    """One second with the profile `cpu`."""
    head = meta(run={"start_ns": START, "interval_ns": 10**9}, profiles=[{"id": 0, "name": "cpu"}])
    return b"".join((b"DRILLTOP\1\0\0\0", head, *chunks, chunk(END, span=(SPAN[1], SPAN[1]))))
