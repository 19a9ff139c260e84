"""drilltop import against perf itself, public captures from real PMUs, and crafted files."""

import collections
import os
import random
import re
import shutil
import signal
import struct
import subprocess

import pytest

import perf_data as pd
from harness import DRILLTOP, ROOT, needs_root, query, run, wait_for

CAPTURES = ROOT.parent / "shared" / "data" / "perf"
LOADS = "MEM_TRANS_RETIRED.LOAD_LATENCY:ldlat=64:precise=2:mh:mg:pinned"
SECOND = 10**9

needs_captures = pytest.mark.skipif(not CAPTURES.is_dir(), reason="the public captures are absent")
needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """perf keeps copies of binaries in ~/.debug."""
    monkeypatch.setenv("HOME", str(tmp_path))


def convert(source, tmp_path):
    """Imports a path or bytes, and returns the recording and what was said."""
    if isinstance(source, bytes):
        (tmp_path / "crafted.data").write_bytes(source)
        source = tmp_path / "crafted.data"
    recording = tmp_path / "imported.dt"
    return recording, run("import", source, "-o", recording, "--force").stderr


def events(recording, key="samples"):
    return {event["name"]: event[key] for event in query("info", recording)["events"]}


def weights(recording, *args, key="self"):
    summed = collections.Counter()
    for row in query("report", recording, *args)["rows"]:
        summed[row["name"]] += row[key]
    return +summed


@needs_captures
@pytest.mark.parametrize("name, samples", [
    ("callgraph-3.8", {"cpu": 1768}),
    ("forkexit-3.8", {"cpu": 10335}),
    ("throttle-3.8", {"cpu": 9036, "instructions": 5944}),
    ("lost_samples-4.4", {"cpu": 97, "instructions:pp": 80, "branch-instructions:pp": 14}),
    ("hybrid_topology", {"cpu": 7, "cpu_atom/cycles:ppp/": 0}),
    ("weight_struct", {LOADS: 14}),
])
def test_public_captures_keep_every_sample(tmp_path, name, samples):
    recording, said = convert(CAPTURES / f"{name}.data", tmp_path)
    assert events(recording) == samples
    assert not re.search("left out|damaged|out of order", said)
    assert sum(events(recording, "lost").values()) == (2 if "lost" in name else 0)
    assert (sum(events(recording, "throttled").values()) >= 68) == ("throttle" in name)

    info = query("info", recording)
    series = {one["name"]: one["points"] for one in query("counters", recording)["series"]}
    for event, count in samples.items():
        rates = [rate for _, rate in series[f"samples.{event}"]]
        assert sum(rates) * info["interval_s"] == pytest.approx(count, abs=0.1)
    assert {metric["profile"] for metric in info["metrics"]} == set(samples)


@needs_captures
def test_another_machines_frames_have_a_module_and_no_name(tmp_path):
    recording, _ = convert(CAPTURES / "forkexit-3.8.data", tmp_path)
    report = query("report", recording)
    assert report["total"] == 1891051206
    assert all(row["name"].startswith(row["module"] + "+0x") for row in report["rows"])
    for comm, module, percent in [("find", "libc-2.15.so", 5.39), ("chown", "ld-2.15.so", 4.15)]:
        weight = weights(recording, "--by", "module", "--comm", comm)[module]
        assert 100 * weight / report["total"] == pytest.approx(percent, abs=0.005)
    recording, _ = convert(CAPTURES / "callgraph-3.8.data", tmp_path)
    assert {"[ath9k]", "[mac80211]"} <= set(weights(recording, "--by", "module"))


def perf(command, *args, **options):
    quick = ["--no-bpf-event"] if command == "record" else []  # its thread takes a second to end
    return subprocess.run(["perf", command, *quick, *map(str, args)], check=True,
                          capture_output=True, **options)


def perf_weights(data, event):
    """What perf report gives each function that it can name."""
    text = perf("report", "-i", data, "--stdio", "--no-children", "-g", "none", "--no-group",
                "-F", "period,sym", text=True).stdout
    part = next(part for part in text.split("# Samples: ")[1:] if event in part.split("\n")[0])
    summed = collections.Counter()
    for period, name in re.findall(r"^ *(\d+) +\[.\] (\S+)", part, re.M):
        summed[name] += int(period)
    return summed


@pytest.fixture
def phases(build):
    return build("phases.c", "-O1", "-g", "-fno-omit-frame-pointer")


WORK = ["alpha:120", "beta:60", "gamma:30"]


@needs_perf
@needs_root
@pytest.mark.parametrize("flags", [
    "", "-g", "--call-graph dwarf", "-z", "-z --call-graph dwarf", "piped", "piped -z -g",
    "--buildid-mmap", "-d -e page-faults/period=1/", "-e {cpu-clock,page-faults}:S",
])
def test_functions_weigh_what_perf_report_says(tmp_path, phases, flags):
    data, recording = tmp_path / "perf.data", tmp_path / "piped.dt"
    words = flags.replace("piped", "").split()
    words += [] if ":S" in flags else ["-e", "cpu-clock"]
    if "piped" in flags:
        data.write_bytes(perf("record", "-F", 999, *words, "-o", "-", phases, *WORK).stdout)
        run("import", "-", "-o", recording, input=data.read_bytes(), text=False)
    else:
        perf("record", "-F", 999, *words, "-o", data, phases, *WORK)
        recording, _ = convert(data, tmp_path)

    listed = perf("script", "-i", data, "-G", "-F", "event", text=True).stdout.split()
    names = {"cpu" if "clock" in name else name[:-1]: name[:-1] for name in set(listed)}
    assert events(recording) == {ours: listed.count(f"{name}:") for ours, name in names.items()}
    for ours, name in names.items():
        theirs = perf_weights(data, name)
        assert query("report", recording, "-e", ours)["total"] == sum(theirs.values())
    theirs, found = perf_weights(data, "cpu-clock"), weights(recording)
    for function in ("spin_alpha", "spin_beta", "spin_gamma"):
        assert found[function] == theirs[function] > 0
    if "-g" in words or "dwarf" in words:
        assert weights(recording, key="total")["main"] >= found["spin_alpha"] + found["spin_beta"]
    if "dwarf" in words:
        assert weights(recording, key="total")["_start"] >= found["spin_alpha"]


@needs_perf
@needs_root
@pytest.mark.parametrize("flags", [[], ["-z"]])
def test_the_kernel_is_named_as_perf_names_it(tmp_path, flags):
    data = tmp_path / "perf.data"
    perf("record", "-e", "cpu-clock:k", *flags, "-o", data,
         "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=20")
    name, weight = perf_weights(data, "cpu-clock").most_common(1)[0]
    assert weights(convert(data, tmp_path)[0])[name.split(".")[0]] == weight


@needs_perf
@needs_root
@pytest.mark.parametrize("flags, named", [([], True), (["-N"], False), (["-z"], False)])
def test_a_rebuilt_program_lends_no_names(tmp_path, build, phases, flags, named):
    """Only perf's own copy may name it, and -N and -z leave none."""
    program, data = shutil.copy(phases, tmp_path / "program"), tmp_path / "perf.data"
    perf("record", "-e", "cpu-clock", *flags, "-o", data, program, "alpha:60")
    if named:
        program.unlink()  # perf's copy is a hard link
    program.write_bytes(build("phases.c", "-O1", "-Dspin_alpha=impostor").read_bytes())
    hottest = weights(convert(data, tmp_path)[0]).most_common(1)[0][0]
    assert hottest == "spin_alpha" if named else hottest.startswith("program+0x")


@needs_perf
@needs_root
def test_lost_samples_count_once(tmp_path, phases):
    data = tmp_path / "perf.data"
    stall = f"kill -STOP $PPID; {phases} alpha:100; kill -CONT $PPID; {phases} beta:50"
    perf("record", "-e", "cpu-clock", "-m", 1, "-o", data, "sh", "-c", stall)
    dump = perf("script", "-i", data, "-D", text=True, errors="replace").stdout
    told = sum(map(int, re.findall(r"PERF_RECORD_LOST: id:\d+: lost:(\d+)", dump)))
    total = sum(map(int, re.findall(r"lost samples :(\d+)", dump)))
    assert events(convert(data, tmp_path)[0], "lost")["cpu"] == max(told, total) > 0


@needs_perf
@needs_root
def test_a_cut_file_gives_what_it_holds(tmp_path, phases):
    data = tmp_path / "perf.data"
    perf("record", "-e", "cpu-clock", "-o", data, phases, "alpha:100")
    whole = events(convert(data, tmp_path)[0])["cpu"]
    content = data.read_bytes()
    offset, size = struct.unpack_from("<QQ", content, 40)
    recording, said = convert(content[:offset + size - 403], tmp_path)
    assert "is cut off after byte" in said
    assert whole - 12 <= events(recording)["cpu"] < whole
    recording, said = convert(content[:48] + bytes(8) + content[56:offset + size], tmp_path)
    assert "never finished" in said and events(recording)["cpu"] == whole


PLAIN = pd.HEADER + pd.event() + pd.comm("plain") + pd.sample(SECOND) + pd.sample(2 * SECOND)


def test_what_is_left_out_is_named(tmp_path):
    aux = pd.record(71, struct.pack("<Q", 24).ljust(40, b"\0")) + b"\xff" * 24
    recording, said = convert(b"".join([
        PLAIN, aux, pd.record(55), pd.record(200), pd.record(9, b"short..."),
        pd.event(2, pd.BASIC | pd.BRANCH_STACK, kind=0, config=1),
        pd.event(3, pd.BASIC | pd.RAW, kind=2, config=0x55),
        pd.sample(SECOND, ident=2, rest=struct.pack("<4Q", 1, 2, 3, 0)),
        pd.sample(SECOND, ident=3, rest=struct.pack("<II", 4, 0)),
        pd.sample(SECOND)[:-3],
    ]), tmp_path)
    assert events(recording) == {"cpu": 2, "instructions": 1, "type=2,config=0x55": 1}
    kept = run("info", recording).stdout
    for words in ["AUX trace", "unknown type 55, 200", "Malformed records", "Tracepoint payloads",
                  "Branch stacks are not imported (instructions)", "cut off inside a record"]:
        assert words in said and words in kept


def test_this_machines_processes_are_not_consulted(tmp_path):
    with open("/proc/self/maps") as maps:
        address = int(next(line for line in maps if " r-xp " in line).split("-")[0], 16)
    content = pd.HEADER + pd.event() + pd.sample(SECOND, address, os.getpid())
    recording, _ = convert(content + pd.sample(SECOND, 1 << 63, pid=0), tmp_path)
    assert set(weights(recording, "--by", "process")) == {"[unknown]", "[idle]"}
    assert set(weights(recording, "--by", "module")) == {"[unknown]", "[kernel]"}


def test_a_kernel_from_another_boot_is_shifted(tmp_path):
    """Its modules lay elsewhere in that boot, so they get no names."""
    folder = tmp_path / ".debug" / ".build-id" / "ab" / ("cd" * 19)
    folder.mkdir(parents=True)
    (folder / "kallsyms").write_text(
        "ffffffff81000000 T _text\nffffffff81000100 T first\nffffffff81000200 T second\n"
        "ffffffff81000300 T _etext\nffffffffbf000000 t stale\t[snd_hda]\n")
    base, module = 0xffffffff82000000, 0xffffffffc0000000
    recording, _ = convert(b"".join([
        pd.HEADER, pd.event(), pd.host("elsewhere"),
        pd.build_id("[kernel.kallsyms]", "ab" + "cd" * 19, pd.KERNEL),
        pd.mmap("[kernel.kallsyms]_text", base, 0x300, base, -1, pd.KERNEL),
        pd.mmap("/lib/modules/6.1/snd-hda.ko.xz", module, 0x1000, 0, -1, pd.KERNEL),
        pd.sample(SECOND, base + 0x210), pd.sample(SECOND, module + 8),
    ]), tmp_path)
    assert set(weights(recording)) == {"second", f"[snd_hda]+{module + 8:#x}"}


def test_records_straddle_both_kinds_of_compressed_record(tmp_path):
    frame = pd.zstd_frame(b"".join(pd.sample(SECOND + i) for i in range(10)))
    aligned = struct.pack("<Q", len(frame) - 101) + frame[101:] + b"\xff" * 4
    content = PLAIN + pd.record(81, frame[:101]) + pd.record(68) + pd.record(83, aligned)
    recording, said = convert(content, tmp_path)
    assert events(recording) == {"cpu": 12} and "damaged" not in said


def test_a_large_file_is_sorted_by_rounds_and_shows_progress(tmp_path):
    """Each round holds the rename that splits the samples of the round before it."""
    parts, length = [pd.HEADER, pd.event(), pd.comm("even")], 10000
    for turn in range(40):
        start = SECOND + turn * length * 1000
        parts += [pd.sample(start + i * 1000) for i in range(length)] + [pd.record(68)]
        parts.append(pd.comm("even" if turn % 2 else "odd", start + length * 500 - 1))
    recording, said = convert(b"".join(parts), tmp_path)
    assert re.search(r"importing: \d+% of 18.3 MiB", said)
    assert weights(recording, "--by", "process") == {"even": 200000 * 10**6, "odd": 200000 * 10**6}


@pytest.mark.parametrize("content, words", [
    (b"", "is empty"),
    (b"hello, world", "not a perf.data file"),
    (b"2ELIFREP" + bytes(96), "other byte order"),
    (b"PERFILE2" + struct.pack("<Q", 104), "cut off or damaged inside its header"),
    (b"PERFILE2" + struct.pack("<4Q", 104, 144, 104, 1 << 60) + bytes(64), "list of events"),
    (pd.HEADER + pd.event(), "holds no samples"),
    (pd.HEADER + pd.event() + pd.record(71, bytes(40)), "holds no samples. AUX trace"),
])
def test_unusable_input_is_refused_and_replaces_nothing(tmp_path, content, words):
    output = tmp_path / "old.dt"
    output.write_text("precious")
    refusal = run("import", "-", "-o", output, "--force", input=content, text=False, status=1)
    assert words in refusal.stderr.decode()
    assert output.read_text() == "precious"


def test_usage(tmp_path):
    data, output = tmp_path / "perf.data", tmp_path / "out.dt"
    data.write_bytes(PLAIN)
    assert "-o FILE" in run("import", data, status=2).stderr
    assert "is a directory" in run("import", tmp_path, "-o", output, status=1).stderr
    assert "is the input" in run("import", data, "-o", data, "--force", status=2).stderr
    assert "No space left" in run("import", data, "-o", "/dev/full", status=1).stderr
    assert "drilltop import" in run(data, status=1).stderr
    output.write_bytes(run("import", data, "-o", "-", text=False).stdout)
    assert "--force" in run("import", data, "-o", output, status=1).stderr
    assert events(output) == {"cpu": 2}


def test_the_interrupt_that_ends_perf_does_not_end_the_import(tmp_path, spawn):
    output = tmp_path / "out.dt"
    process = spawn(DRILLTOP, "import", "-", "-o", output, stdin=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def catches_interrupts():
        with open(f"/proc/{process.pid}/status") as status:
            return int(re.search(r"SigCgt:\s*(\w+)", status.read())[1], 16) & 2

    wait_for(catches_interrupts, "the import to begin")
    process.send_signal(signal.SIGINT)
    process.communicate(PLAIN, timeout=30)
    assert process.returncode == 0 and events(output) == {"cpu": 2}


@needs_captures
def test_damage_never_crashes(tmp_path):
    original, chance = (CAPTURES / "lost_samples-4.4.data").read_bytes(), random.Random(5)
    for _ in range(25):
        content = bytearray(original)
        for _ in range(chance.choice([1, 5, 50])):
            at = chance.randrange(chance.choice([540, len(content)]))
            content[at] = chance.choice([0, 0xff, chance.randrange(256)])
        result = subprocess.run([DRILLTOP, "import", "-", "-o", "-"], input=content,
                                capture_output=True, timeout=60)
        assert result.returncode in (0, 1) and result.stderr.startswith(b"drilltop: ")
        if result.returncode == 0:
            run("report", "-", input=result.stdout, text=False)


def without_event_names(capture):
    """Leaves what an older perf wrote: tracepoints are then named only in the tracing data."""
    if struct.unpack_from("<Q", capture, 8)[0] != 16:
        features, = struct.unpack_from("<Q", capture, 72)
        event_descriptions = 12
        return capture[:72] + struct.pack("<Q", features % 2**event_descriptions) + capture[80:]
    tracing_data, event_update, feature = 66, 78, 80
    kept, rest = [capture[:16]], memoryview(capture)[16:]
    while rest:
        kind, size = struct.unpack_from("<I2xH", rest)
        size += struct.unpack_from("<I", rest, 8)[0] if kind == tracing_data else 0
        kept += [] if kind in (event_update, feature) else [rest[:size]]
        rest = rest[size:]
    return b"".join(kept)


@needs_perf
@needs_root
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_tracepoints_are_named_from_the_tracing_data(tmp_path, form):
    names = ["sched:sched_switch", "sched:sched_process_exec", "raw_syscalls:sys_enter"]
    data = tmp_path / "perf.data"
    try:
        piped = perf("record", "-e", ",".join(names), "-o", data if form == "file" else "-",
                     "sleep", 0.01).stdout
    except subprocess.CalledProcessError:
        pytest.skip("perf cannot record tracepoints here")
    recording, _ = convert(without_event_names(piped or data.read_bytes()), tmp_path)
    assert sorted(events(recording)) == sorted(names)
