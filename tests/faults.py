"""What the tests of faults share: their seed, their length, and what a torn recording owes."""

import os
import random
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from harness import query, run

SEED = os.environ.get("DRILLTOP_SEED", "1")
# How many times more cases to try than CI does.
EFFORT = int(os.environ.get("DRILLTOP_EFFORT", "1"))

FILE_HEADER_BYTES = 12
CHUNK_HEADER = struct.Struct("<4sBBBxIIQQ8x")
METRICS, END = 2, 7

Case = TypeVar("Case")


def chance(purpose: str) -> random.Random:
    return random.Random(f"{SEED} {purpose}")


def some(cases: Sequence[Case], count: int, purpose: str) -> list[Case]:
    """A seeded choice, in order. With enough effort it is all of them."""
    chosen = chance(purpose).sample(range(len(cases)), min(count * EFFORT, len(cases)))
    return [cases[index] for index in sorted(chosen)]


class Chunk(NamedTuple):
    kind: int
    to_ns: int
    end_offset: int


def whole_chunks(data: bytes) -> Iterator[Chunk]:
    """Read as docs/internals/format.md describes them, and not by drilltop."""
    offset = FILE_HEADER_BYTES
    while offset + CHUNK_HEADER.size <= len(data):
        magic, kind, _, _, size, _, _, to_ns = CHUNK_HEADER.unpack_from(data, offset)
        assert magic == b"\xd7ilt", f"no chunk starts at {offset}"
        offset += CHUNK_HEADER.size + size
        if offset <= len(data):
            yield Chunk(kind, to_ns, offset)


def check_intact(path: Path) -> bool:
    """Checks that all that reached the file opens, and returns whether it is complete."""
    chunks = list(whole_chunks(path.read_bytes()))
    if path.stat().st_size < FILE_HEADER_BYTES:
        assert path.name in run("info", path, status=1).stderr
        return False
    info = query("info", path)
    assert info["complete"] == (END in [chunk.kind for chunk in chunks])
    assert not any("damaged" in notice["text"] for notice in info["notices"])
    polled_ns = [chunk.to_ns for chunk in chunks if chunk.kind == METRICS]
    if polled_ns:
        series = query("counters", path, "--metric", info["metrics"][0]["name"])["series"]
        last_s = (polled_ns[-1] - info["start_monotonic_ns"]) / 1e9
        assert abs(series[0]["points"][-1][0] - last_s) < 1e-5
    return info["complete"]
