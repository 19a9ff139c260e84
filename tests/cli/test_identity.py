"""One process is the same process, by pid and start time, to every collector."""

import io
from collections import defaultdict

from harness import needs_root, query, run
from raw_recording import DICTIONARY, chunks


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value |= (byte & 0x7f) << shift
        shift += 7
    return value | byte << shift


def starts_by_pid(path):
    """The start time of each task in the recording; docs/internals/format.md has the layout."""
    starts = defaultdict(list)
    for dictionary in (io.BytesIO(payload) for kind, payload in chunks(path) if kind == DICTIONARY):
        for _ in "modules", "tasks":
            varint(dictionary)
            table = dictionary.read(varint(dictionary))
        while table:
            entry = io.BytesIO(table)
            pid, _, start_ns = varint(entry), varint(entry), varint(entry)
            starts[pid].append(start_ns)
            table = entry.read().split(b"\0", 5)[5]
    return starts


@needs_root
def test_profiles_and_the_process_table_agree_on_each_start(build, tmp_path):
    phases = build("phases.c", "-O2", "-g", "-finstrument-functions")
    script = (f"for ms in 1 1 1 20 400; do {phases} alpha:$ms >/dev/null & echo $!; done; wait; "
              "echo $$")
    path = tmp_path / "run.drill"
    pids = run("--record", path, "--headless", "--heap", "--calls", "-F", "999", "-i", "100ms",
               "--", "sh", "-c", script).stdout.split()
    starts = starts_by_pid(path)
    assert [len(set(starts[int(pid)])) for pid in pids] == [1] * 6
    for profile in "cpu", "calls", "heap.allocated":
        assert query("report", path, "--event", profile, "--pid", pids[4])["total"] > 0
    assert query("processes", path, "--pid", pids[4])["rows"]
