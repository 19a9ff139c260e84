"""Writes perf.data in its pipe form, for what the perf at hand cannot be made to record."""

import struct

IP, TID, TIME, PERIOD, RAW, BRANCH_STACK, IDENTIFIER = 1, 2, 4, 1 << 8, 1 << 10, 1 << 11, 1 << 16
BASIC = IP | TID | TIME | PERIOD | IDENTIFIER
KERNEL, USER = 1, 2
HEADER = b"PERFILE2" + struct.pack("<Q", 16)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text: str) -> bytes:
    return text.encode().ljust(len(text.encode()) // 8 * 8 + 8, b"\0")


def event(ident: int = 1, fields: int = BASIC, kind: int = 1, config: int = 0) -> bytes:
    """By default cpu-clock, with a period of a millisecond."""
    sample_id_all = 1 << 18
    attr = struct.pack("<IIQQQQQ", kind, 64, config, 1000000, fields, 0, sample_id_all)
    return record(64, attr.ljust(64, b"\0") + struct.pack("<Q", ident))


def host(name: str) -> bytes:
    return record(80, struct.pack("<QI", 3, len(padded(name))) + padded(name))


def command_line(word: str) -> bytes:
    return record(80, struct.pack("<QII", 11, 1, len(padded(word))) + padded(word))


def event_name(name: str, ident: int = 1) -> bytes:
    return record(78, struct.pack("<QQ", 2, ident) + padded(name))


def build_id(path: str, hex_id: str, misc: int = USER) -> bytes:
    return record(67, struct.pack("<i24s", -1, bytes.fromhex(hex_id)) + padded(path), misc)


def side_band(kind: int, body: bytes, time_ns: int, pid: int = 7, misc: int = USER) -> bytes:
    return record(kind, body + struct.pack("<iiQQ", pid, pid, time_ns, 1), misc)


def comm(name: str, time_ns: int = 0, pid: int = 7) -> bytes:
    return side_band(3, struct.pack("<ii", pid, pid) + padded(name), time_ns, pid)


def mmap(path: str, start: int, size: int, offset: int = 0, pid: int = 7,
         misc: int = USER) -> bytes:
    body = struct.pack("<iiQQQ", pid, pid, start, size, offset) + padded(path)
    return side_band(1, body, 0, pid, misc)


def sample(time_ns: int, ip: int = 0x1000, pid: int = 7, ident: int = 1,
           rest: bytes = b"") -> bytes:
    body = struct.pack("<QQiiQQ", ident, ip, pid, pid, time_ns, 1000000) + rest
    return record(9, body, KERNEL if ip >> 63 else USER)


def zstd_frame(content: bytes) -> bytes:
    """One frame with one stored block."""
    return b"\x28\xb5\x2f\xfd\x00\x58" + (len(content) << 3 | 1).to_bytes(3, "little") + content
