"""Each stated limit, at it and just past it, with drilltop's memory capped."""

import array
import json
import re
import resource
import struct

import pytest

import perf_data as pd
import raw_recording as raw
from harness import DRILLTOP, query, run

MIB = 1 << 20
SECOND = 10**9
# ASan reserves terabytes, so there the cases run without the cap.
SANITIZED = b"__asan_init" in DRILLTOP.read_bytes()


def capped(*args, cap=256 * MIB, **options):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    return run(*args, preexec_fn=None if SANITIZED else limit, **options)


# Recordings

def read(tmp_path, *chunks, command=("report",), **options):
    (tmp_path / "file.dt").write_bytes(raw.recording(*chunks))
    return capped(*command, tmp_path / "file.dt", **options)


def padded_meta(size, packed_to=None):
    return raw.chunk(raw.META, b"{}".ljust(size), packed_to=packed_to)


def intervals(count, time=raw.START):
    return raw.chunk(raw.METRICS, raw.section(b"\0\1" * count), (time, time + count))


def deep_stack(depth):
    """Below the root of truncated stacks."""
    chain = raw.varints(2, 2) + raw.varints(1, 2) * (depth - 1)
    return raw.dictionary(frames=b"\0\0", stacks=chain) + raw.samples(stack=2 + depth)


def names(levels, count=1, packed_to=None):
    sections = (b"", raw.varints(0, 1, 0, levels) * count, bytes(count),
                bytes(2 * levels * count), bytes(levels * count))
    return raw.chunk(raw.NAMES, b"".join(map(raw.section, sections)), packed_to=packed_to)


def task_named(length):
    return raw.dictionary(tasks=b"\1\1\0" + b"x" * length + bytes(5))


def metrics(count, time=raw.START):
    """One interval, with a value for each. The chunk has 1,000 bytes."""
    return raw.chunk(raw.METRICS, raw.section(b"\0\1") + b"\0\1" * count, (time, time + 1),
                     packed_to=1000)


def sparse_pages(count):
    """Each has 256 intervals, and takes 8 MiB for the values in its first."""
    times = range(raw.START, raw.START + 256 * count, 256)
    return b"".join(metrics(65536, time) + intervals(255, time + 1) for time in times)


@pytest.mark.parametrize("make, limit, words", [
    (padded_meta, 16 * MIB, "16 MiB in a chunk"),
    (lambda size: padded_meta(size, MIB), 16 * MIB, "16 MiB in a chunk"),
    (lambda size: padded_meta(size, 1000), 256000, "256 bytes unpacked for each byte"),
    (lambda time: raw.chunk(200, span=(time, time)), 1 << 62, "2^62 ns"),
    (raw.samples, 32768, "32,768 rows"),
    (intervals, 32768, "32,768 rows or intervals"),
    (lambda count: raw.dictionary(frames=bytes(2 * (count - 2))), 1 << 20, "1,048,576 entries"),
    (lambda count: raw.dictionary(first_frame=2 + count), 256 * 49, "256 skipped ids"),
    (deep_stack, 8192, "8,192 frames"),
    (names, 64, "64 inlined levels"),
    (task_named, 4096, "4,096 bytes in a string"),
    (lambda length: raw.meta(metrics=[{"name": "x" * length}]), 4096, "4,096 bytes in a string"),
    (lambda count: raw.meta(profiles=[{"id": i} for i in range(count)]), 64, "64 profiles"),
    (lambda count: raw.meta(unknown=[0] * (count - 1)), 262144, "262,144 values"),
    (metrics, 65536, "65,536 metrics"),
    (sparse_pages, 9, "64 MiB of memory for metrics"),
])
def test_a_chunk_past_a_limit_is_left_out_and_the_limit_named(tmp_path, make, limit, words):
    result = read(tmp_path, make(limit), raw.samples(), command=("report", "--format", "json"))
    assert json.loads(result.stdout)["complete"]
    result = read(tmp_path, make(limit + 1), raw.samples(), command=("export",))
    assert f"pass the limit of {words}" in result.stderr
    assert result.stdout != ""


def test_a_dictionary_stops_growing_at_its_limit(tmp_path):
    """Each chunk of 64 KiB would take 120 MiB."""
    bomb = names(64, 80000, packed_to=65536)
    said = read(tmp_path, bomb * 100, raw.samples(), cap=512 * MIB).stderr
    assert "pass the limit of 256 MiB of memory for a segment's dictionary" in said


def test_many_segments_and_clock_steps_cost_little(tmp_path):
    count = 30000
    segments = (raw.dictionary(segment=i) + raw.samples(segment=i) for i in range(count))
    clocks = raw.meta(clocks=[{"time_ns": raw.START + i, "wall_ns": i} for i in range(count)])
    result = read(tmp_path, clocks, *segments, command=("report", "--format", "json"),
                  cap=128 * MIB)
    assert json.loads(result.stdout)["samples"] == count


def test_a_time_of_day_is_found_after_a_clock_was_set_by_decades(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    noon = (20000 * 86400 + 12 * 3600) * SECOND
    steps = [{"time_ns": raw.START + i, "wall_ns": i} for i in range(3000)]
    clocks = raw.meta(clocks=[*steps, {"time_ns": raw.START + SECOND // 2, "wall_ns": noon}])
    result = read(tmp_path, clocks, raw.dictionary(), raw.samples(),
                  command=("report", "--format", "json", "--from", "12:00:00.25"))
    assert json.loads(result.stdout)["from_s"] == 0.75


# Settings

def read_settings(tmp_path, option, text, status):
    (tmp_path / "file.ini").write_text(text)
    command = ["profiles"] if option == "--config" else ["--version"]
    return capped(*command, option, tmp_path / "file.ini", status=status).stderr


def comments(size):
    return ("#" * 1023 + "\n") * (size // 1024) + "#" * (size % 1024)


def items(count):
    return "[profile x]\n" + "".join(f"charts = c{i}\n" for i in range(count))


@pytest.mark.parametrize("option, make, limit, words", [
    ("--config", comments, MIB, "over 1 MiB"),
    ("--theme", comments, MIB, "over 1 MiB"),
    ("--config", lambda count: "\n" * count, 10000, "at most 10000 lines"),
    ("--theme", lambda size: "#" * size, 16384, "at most 16384 bytes"),
    ("--config", items, 1024, "at most 1024 items"),
    ("--config", lambda count: "".join(f"[profile p{i}]\nevents = cs\n" for i in range(count - 5)),
     1000, "at most 1000 sets"),
])
def test_settings(tmp_path, option, make, limit, words):
    assert read_settings(tmp_path, option, make(limit), 0) == ""
    assert words in read_settings(tmp_path, option, make(limit + 1), 1)


def test_settings_that_once_took_quadratic_time(tmp_path):
    spaces = ("\u00a0" * 8000 + "\n") * 30
    equals = "[profile x]\n" + ("events = /" + "=" * 16000 + "\n") * 30
    assert read_settings(tmp_path, "--config", spaces + equals, 0) == ""


# perf.data

def convert(tmp_path, content, status=0, **options):
    (tmp_path / "perf.data").write_bytes(content)
    return capped("import", tmp_path / "perf.data", "-o", tmp_path / "out.dt", "--force",
                  status=status, **options).stderr


def piped(*records):
    return b"".join((pd.HEADER, pd.event(), *records, pd.sample(2 * SECOND)))


def with_events(count):
    return piped(*(pd.event(ident, config=9) for ident in range(2, count + 1)))


def file_form(ids=1, section=b""):
    """One event, one sample, and the section that has the host's name."""
    events_at = 104 + 8 * ids
    attr, sample = pd.event()[8:72] + struct.pack("<QQ", 104, 8 * ids), pd.sample(SECOND)
    data_at = events_at + len(attr)
    header = struct.pack("<8s12Q", b"PERFILE2", 104, len(attr), events_at, len(attr), data_at,
                         len(sample), 0, 0, 1 << 3, 0, 0, 0)
    return b"".join((header, array.array("Q", range(1, ids + 1)), attr, sample,
                     struct.pack("<QQ", data_at + len(sample) + 16, len(section)), section))


def with_build_ids(count):
    """Each counts for 32 KiB."""
    return piped(*(pd.build_id(f"/{i:04}".ljust(32768 - 128, "x"), "aa") for i in range(count)))


def with_bomb(byte, blocks):
    """Blocks of 128 KiB of one byte. Its repeats make a header too, of an unknown type."""
    runs = ((128 << 10 << 3 | 2).to_bytes(3, "little") + bytes([byte])) * blocks
    return pd.HEADER + pd.event() + pd.sample(SECOND) + pd.record(81, pd.zstd_frame(b"")[:6] + runs)


def with_tiny_records(blocks):
    """One empty record, then blocks that repeat it 8,192 times."""
    stored = (8 << 3).to_bytes(3, "little") + pd.record(68)
    # No literals, and one sequence, each of whose three codes has a table of one symbol.
    extra_bits = (1 << 18 | 3 << 15 | (65536 - 32771) << 0)
    body = bytes([0, 1, 0x54, 0, 3, 51]) + extra_bits.to_bytes(3, "little")
    repeat = (len(body) << 3 | 4).to_bytes(3, "little") + body
    return piped(pd.record(81, pd.zstd_frame(b"")[:6] + stored + repeat * blocks))


@pytest.mark.parametrize("make, limit, words", [
    (with_events, 16384, "more than 16,384 events"),
    (file_form, 1 << 21, "more than 2,097,152 ids"),
    (lambda size: file_form(section=bytes(size)), 64 * MIB, "section of more than 64 MiB"),
    (with_build_ids, 2048, "more than 64 MiB of build ids"),
    # The limit is (32,768 + 6 + 4 × blocks) × 8 KiB, and (32,768 + 17 + 12 × blocks) × 16 records.
    (lambda blocks: with_bomb(0xff, blocks), 2731, "more than 8 KiB of records for each"),
    (with_tiny_records, 65, "more than 16 records for each"),
])
def test_perf_data_past_a_limit_is_refused(tmp_path, make, limit, words):
    assert words in convert(tmp_path, make(limit + 1), status=1)
    assert not (tmp_path / "out.dt").exists()
    assert "cpu (cpu-clock): 1 sample" in convert(tmp_path, make(limit))


def mappings(count):
    one = pd.mmap("/bin/x", 0, 0x1000)
    return b"".join(one[:16] + struct.pack("<Q", 0x1000 * (i + 1)) + one[24:] for i in range(count))


def forks(count):
    """Each child has 16,384 mappings that count twice, as its parent has."""
    return mappings(16384) + b"".join(
        pd.side_band(7, struct.pack("<4iQ", pid, 7, pid, 7, SECOND), SECOND)
        for pid in range(100, 100 + count))


@pytest.mark.parametrize("make, limit", [(mappings, 131072), (forks, 255)])
def test_mappings_past_a_limit_are_forgotten(tmp_path, make, limit):
    assert "limit" not in convert(tmp_path, piped(make(limit)))
    assert query("report", tmp_path / "out.dt")["rows"][0]["module"] == "x"
    assert "131,072 mappings in a process or 8,388,608 in all" in convert(
        tmp_path, piped(make(limit + 1)))


def test_kernel_modules_past_the_limit_have_no_name(tmp_path):
    starts = [0xffffffffc0000000 + 0x1000 * i for i in range(8193)]
    modules = (pd.mmap(f"/lib/m{i}.ko", start, 0x1000, pid=-1, misc=pd.KERNEL)
               for i, start in enumerate(starts))
    convert(tmp_path, piped(*modules, *(pd.sample(SECOND, start) for start in starts[-2:])))
    rows = query("report", tmp_path / "out.dt", "--by", "module")["rows"]
    assert {row["name"] for row in rows} == {"[m8191]", "[kernel]", "[unknown]"}


@pytest.mark.parametrize("length", [1024, 1025])
def test_imported_names_are_cut_at_their_limit(tmp_path, length):
    convert(tmp_path, b"".join((
        pd.HEADER, pd.event(kind=4), pd.event_name("e" * length), pd.host("h" * length),
        pd.command_line("c" * length), pd.sample(SECOND))))
    info = query("info", tmp_path / "out.dt")
    assert (info["events"][0]["source"], info["host"]) == ("e" * 1024, "h" * 1024)
    assert re.findall("c{9,}", json.dumps(info)) == ["c" * 1024]


def test_readings_past_the_limit_are_left_out(tmp_path):
    """Threads that each read 2,048 counters, none of which has moved."""
    read, group_with_ids, inherit = 1 << 4, 1 << 3 | 1 << 2, 1 << 1
    attr = struct.pack("<IIQQQQQ", 1, 64, 0, 1, pd.BASIC | read, group_with_ids, inherit)
    event = pd.record(64, attr.ljust(64, b"\0") + array.array("Q", range(1, 2049)).tobytes())
    readings = struct.pack("<Q", 2048) + b"".join(struct.pack("<QQ", 0, i + 1) for i in range(2048))
    samples = [pd.sample(SECOND, pid=pid, rest=readings) for pid in range(1, 1026)]
    said = convert(tmp_path, pd.HEADER + event + b"".join(samples), cap=384 * MIB)
    assert "limit of 2,097,152 counters" in said and "(2,048 readings)" in said


def test_a_span_of_decades_costs_no_more_than_a_short_one(tmp_path):
    convert(tmp_path, piped(pd.sample(1), pd.sample((1 << 61) - 1)))
    assert (tmp_path / "out.dt").stat().st_size < 100_000
    assert query("report", tmp_path / "out.dt")["samples"] == 3
