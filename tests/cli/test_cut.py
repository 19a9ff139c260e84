"""cut on real runs. Its sums are compared with their source at random in test_properties.c."""

import os
import shutil

import pytest

import raw_recording
import synthetic
from harness import needs_root, query, run

WANTED = f"wanted{os.getpid()}"  # tests that run beside these must not have the same name


def unpacked(path):
    """The payloads of all chunks, decompressed: all that the file can tell anyone."""
    return b"".join(payload for _, payload in raw_recording.chunks(path))


def cut(source, folder, *args):
    path = folder / "cut.drill"
    run("cut", source, "-o", path, "--force", *args)
    return path


def rows(path, *args):
    return sorted((row["name"], row["self"], row["total"])
                  for row in query("report", path, *args)["rows"])


@pytest.fixture(scope="module")
def pair(build, tmp_path_factory):
    """`wanted` and `bystander`, side by side, with every profile. Their binaries are gone."""
    folder = tmp_path_factory.mktemp("pair")
    hooked = ("-O2", "-g", "-finstrument-functions")
    shutil.copy(build("phases.c", *hooked), folder / WANTED)
    (folder / "private").mkdir()
    shutil.copy(build("phases.c", *hooked, "-Dspin_beta=hidden_work"),
                folder / "private" / "bystander")
    script = ("private/bystander beta:900 idle:600 password:0 & "
              f"./{WANTED} alpha:450 idle:100 alpha:450 idle:500 token:0; wait")
    run("--record", "all.drill", "--heap", "--calls", "-F", "999", "-i", "50ms", "--", "sh", "-c",
        script, cwd=folder)
    (folder / WANTED).unlink()
    shutil.rmtree(folder / "private")
    return folder / "all.drill"


@needs_root
def test_a_process_cut_holds_nothing_of_the_others(pair, tmp_path):
    listing = query("annotate", pair, "hidden_work")
    assert listing["instructions"]
    secrets = [b"bystander", b"private", b"password", b"hidden_work", b"\0sh\0"]
    source = unpacked(pair)
    assert [secret for secret in [*secrets, b"token"] if secret not in source] == []

    kept = unpacked(cut(pair, tmp_path, "--comm", WANTED))
    assert [secret for secret in secrets if secret in kept] == []
    assert b"spin_alpha" in kept and b"token" in kept
    assert [row["name"] for row in query("processes", tmp_path / "cut.drill")["rows"]] == [WANTED]


@needs_root
def test_command_lines_can_stay_behind(pair, tmp_path):
    kept = unpacked(cut(pair, tmp_path, "--no-command-lines"))
    assert b"bystander" in kept and b"password" not in kept and b"token" not in kept
    path = tmp_path / "direct.drill"
    run("--record", path, "--no-command-lines", "--", "true", "token")
    assert b"token" not in unpacked(path)


@needs_root
@pytest.mark.parametrize("choice", [("--from", "0.3337", "--to", "1.2001"), ("--comm", WANTED)],
                         ids=["window", "process"])
def test_every_profile_the_table_and_the_code_survive(pair, choice, tmp_path):
    path = cut(pair, tmp_path, *choice)
    # A cut's edges are whole microseconds, which can move a span's share by as much.
    for event in query("info", pair)["events"]:
        expected = query("report", pair, "-e", event["name"], *choice)
        same = choice if choice[0] == "--comm" else ()
        found = query("report", path, "-e", event["name"], *same)
        assert found["total"] == pytest.approx(expected["total"], rel=1e-3), event["name"]
        assert ({row["name"] for row in found["rows"]}
                == {row["name"] for row in expected["rows"]}), event["name"]
    assert rows(path) == rows(pair, *choice)
    assert query("report", path, "-e", "calls")["total"] > 0
    assert query("report", path, "-e", "heap.peak")["total"] > 0

    code = query("annotate", path, "spin_alpha")["instructions"]
    assert code and code == query("annotate", pair, "spin_alpha", *choice)["instructions"]
    table, source_table = ({row["pid"]: row["command"] for row in query("processes", *one)["rows"]}
                           for one in ((path,), (pair, *choice)))
    assert table == source_table


def test_clock_times_and_pipes(tmp_path):
    shop = synthetic.shop(tmp_path / "shop.drill")
    stream = run("cut", "-", "-o", "-", "--from", "14:03:02Z", "--to", "7", "--pid", "100,300",
                 input=shop.read_bytes(), text=False).stdout
    path = tmp_path / "piped.drill"
    path.write_bytes(stream)
    assert query("info", path)["duration_s"] == 5
    assert query("report", path)["total"] == 300
    assert query("report", path, "--from", "14:03:03Z")["total"] == 250
    assert rows(cut(shop, tmp_path, "--cgroup", "/db")) == rows(shop, "--pid", "200")


def test_a_folder_is_cut_across_its_runs_and_the_pause_is_a_gap(tmp_path):
    for name, start in (("first", "14:03:00"), ("second", "14:04:00"), ("third", "14:05:00")):
        recording = synthetic.Recording(3, start=f"2031-05-17T{start}Z")
        recording.sample(1.5, ["main", name])
        recording.write_to_folder(tmp_path / "runs")
    path = cut(tmp_path / "runs", tmp_path, "--from", "14:03:01Z", "--to", "14:04:02Z")
    assert rows(path) == [("first", 10, 10), ("main", 0, 20), ("second", 10, 10)]
    [series] = query("counters", path, "--metric", "cpu.busy")["series"]
    assert {round(end_s): value for end_s, value in series["points"]} == {
        1: 1, 2: 2, 59: None, 60: 0, 61: 1}
    table = run("counters", path, "--metric", "cpu.busy", "--format", "csv").stdout
    assert [line.split(",")[2] for line in table.splitlines()[1:]] == ["1", "2", "", "0", "1"]


def test_other_cgroups_and_notices_stay_behind(tmp_path):
    recording = synthetic.Recording(0)
    recording.seconds = 1
    recording.add("readings", 0, synthetic.ns(1), "cgroup.web/a.pressure.io", 1,
                  "cgroup.payroll.throttled", 2)
    recording.sample(0.5, ["main"], cgroup="/web/a")
    source = recording.write(tmp_path / "a.drill")
    source.write_bytes(source.read_bytes()[:-1])
    info = query("info", cut(source, tmp_path, "--pid", "100"))
    assert [metric["name"] for metric in info["metrics"]] == ["cgroup.web/a.pressure.io"]
    assert "had 1 warning" in info["notices"][1]["text"]


@pytest.mark.parametrize("arguments, status, message", [
    ((), 2, "-o OUTPUT"),
    (("-o", "shop.drill", "--force"), 2, "is the input"),
    (("-o", "taken"), 1, "--force"),
    (("-o", "new", "--comm", "apq"), 2, "did you mean app?"),
    (("-o", "new", "--pid", "7"), 2, "no process with pid 7"),
    (("-o", "new", "--from", "1h"), 2, "the recording covers"),
    (("-o", "/dev/full"), 1, "No space"),
])
def test_mistakes_touch_no_file(arguments, status, message, tmp_path):
    synthetic.shop(tmp_path / "shop.drill")
    (tmp_path / "taken").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run("cut", "shop.drill", *arguments, status=status, cwd=tmp_path).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
