"""A day's file on a quiet server, extrapolated from a headless recording."""

import struct
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measure import DRILLTOP, Row, duration_s, running, sleepers

DAY_S = 86400
SEGMENT_S = 600
KEYFRAME_S = 120
START_S = 5
FILE_HEADER_BYTES = 12
CHUNK_HEADER = struct.Struct("<4xBB2xI28x")
KINDS = {2: "counters", 3: "stacks", 4: "names", 5: "samples", 8: "processes"}


def chunks(path: Path) -> Iterator[tuple[int, str, int]]:
    """The offset, part and size of each."""
    data, offset = path.read_bytes(), FILE_HEADER_BYTES
    while offset + CHUNK_HEADER.size <= len(data):
        kind, profile, size = CHUNK_HEADER.unpack_from(data, offset)
        part = "keyframes" if (kind, profile) == (8, 1) else KINDS.get(kind, "the rest")
        yield offset, part, CHUNK_HEADER.size + size
        offset += CHUNK_HEADER.size + size


def run(scratch: Path) -> Iterator[Row]:
    """Each segment is charged with all that the start wrote, since it describes all afresh."""
    path, seconds = scratch / "quiet.drill", duration_s(50)
    with sleepers(500), running(DRILLTOP, "--headless", "--record", path):
        time.sleep(START_S)
        start_bytes = path.stat().st_size
        time.sleep(seconds)
    day: Counter[str] = Counter()
    for offset, part, size in chunks(path):
        if part == "keyframes":
            day[part] = max(day[part], size * DAY_S // KEYFRAME_S)
        else:
            day[part] += round(size * DAY_S / (SEGMENT_S if offset < start_bytes else seconds))
    yield Row(f"a day on a quiet server, 500 processes, extrapolated from {seconds:.0f} s",
              f"{day.total() / 1e6:.0f} MB", "", "100 MB", day.total() <= 100e6, headline=True)
    yield Row("a quiet day's file, MB by part",
              ", ".join(f"{part} {size / 1e6:.0f}" for part, size in day.most_common()))
