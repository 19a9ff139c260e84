"""`export --format pprof --every` against the default limits in Pyroscope's source."""

import gzip
from collections import Counter, defaultdict

import pytest

from harness import run
from synthetic import Recording


def fields(data):
    """A protocol buffer as {field number: [values]}."""
    found, at = defaultdict(list), 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value |= (data[at] & 127) << shift
            shift, at = shift + 7, at + 1
            if data[at - 1] < 128:
                return value

    while at < len(data):
        key, value = varint(), varint()
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def export(recording, folder):
    """Checks the limits. Returns weights by stack, label sets, and starts with durations."""
    run("export", recording.write(folder / "r.drill"), "--format", "pprof", "--every", "1m", "-o",
        folder / "out")
    weights, series, times = Counter(), set(), []
    for file in (folder / "out").glob("*.pb.gz"):
        data = gzip.decompress(file.read_bytes())
        profile = fields(data)
        assert len(data) < 2 << 20 and len(profile[2]) <= 16000
        strings = [text.decode() for text in profile[6]]
        functions = {f[1][0]: strings[f[2][0]] for f in map(fields, profile[5])}
        names = {at[1][0]: functions[fields(at[4][0])[1][0]] for at in map(fields, profile[4])}
        assert list(names) == list(range(1, len(names) + 1))
        for sample in map(fields, profile[2]):
            assert len(sample[1]) <= 1000
            weights[tuple(names[at] for at in reversed(sample[1]))] += sample[2][1]
            labels = {strings[label[1][0]]: strings[label[2][0]]
                      for label in map(fields, sample[3]) if label[2]}
            assert max(len(value.encode()) for value in labels.values()) <= 2048
            series.add(frozenset(labels.items()))
        times.append((profile[9][0], profile[10][0]))
    return weights, series, times


@pytest.mark.parametrize("count, name_length", [(16500, 1), (2500, 900)], ids=["samples", "bytes"])
def test_a_large_interval_is_split_and_loses_nothing(tmp_path, count, name_length):
    recording, expected = Recording(60), Counter()
    for i in range(count):
        stack = ("main", f"caller{i % 100}", f"leaf{i}".rjust(name_length, "x"))
        recording.sample(i * 50 / count, stack, 1 + i % 7)
        expected[stack] += 1 + i % 7
    weights, _, times = export(recording, tmp_path)
    assert weights == expected
    (start, first_duration), (second_start, second_duration) = sorted(times)
    assert (second_start - start, first_duration + second_duration) == (first_duration, 60 * 10**9)

    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700

    # Parts of an earlier, larger export would be counted twice.
    small = Recording(60)
    small.sample(1, ["main"], 5)
    assert export(small, tmp_path)[0] == {("main",): 5}


def test_many_names_make_a_bounded_number_of_series(tmp_path):
    recording = Recording(60)
    for i in range(5500):
        recording.sample(i / 100, ["main"], 1, pid=1000 + i, process=f"job-{i}")
    recording.sample(56, ["main"], 900, process="db", thread="writer", cgroup="/" + "\1" * 900)
    weights, series, _ = export(recording, tmp_path)
    assert weights == {("main",): 6400} and len(series) == 1001
    assert [dict(each)["thread"] for each in series if ("process", "db") in each] == ["writer"]


def test_a_very_deep_stack_keeps_both_ends(tmp_path):
    recording = Recording(60)
    recording.sample(1, ["main", *["recurse"] * 1500, "leaf"], 5)
    assert export(recording, tmp_path)[0] == {("main", *["recurse"] * 998, "leaf"): 5}
