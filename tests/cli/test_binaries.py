"""Which files are read for names and stacks, for how long they are held, and in what memory."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import harness

pytestmark = [harness.needs_root, pytest.mark.statistical]

CHAIN = "main;exported_work;hidden_work"
V1_MEMORY = Path("/sys/fs/cgroup/memory")


def share_of(recording, frames, *options):
    """The part of the workload's weight that is in whole stacks with these frames."""
    lines = harness.run("export", recording, "--format", "folded", *options).stdout.splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines if line.startswith("names;")]
    return (sum(int(weight) for stack, weight in stacks
                if frames in stack and "[truncated]" not in stack)
            / sum(int(weight) for _, weight in stacks))


def with_padding(program, path, section, size):
    """A copy of the program with `size` more bytes in one debug section."""
    padding = path.with_suffix(".padding")
    subprocess.run(["objcopy", f"--dump-section={section}={padding}", program, path], check=True)
    os.truncate(padding, padding.stat().st_size + size)
    subprocess.run(["objcopy", f"--update-section={section}={padding}", path], check=True)
    padding.unlink()
    return path


@pytest.mark.parametrize("kind", ["small", "large", "debug file"])
def test_a_mount_can_go_as_soon_as_its_program_has_ended(build, tmp_path, kind):
    files = tmp_path / "files"
    files.mkdir()
    program = Path(shutil.copy(build("names.c", "-O1", "-g"), files))
    if kind == "large":
        with_padding(build("names.c", "-O1", "-g"), program, ".debug_str", 9 << 20)
    elif kind == "debug file":
        subprocess.run(["objcopy", "--only-keep-debug", program, f"{program}.debug"], check=True)
        subprocess.run(["strip", program], check=True)
    # A read that is under way at that moment is allowed for; a descriptor that is kept is not.
    job = ("mkdir mnt && mount -t tmpfs none mnt && cp files/* mnt && mnt/names 0.8 && "
           "{ umount mnt || { sleep 0.4 && umount mnt; }; }")
    harness.run("--headless", "--record", "r.drill", "-F", "499", "--", "sh", "-c", job,
                prefix=["unshare", "--mount"], cwd=tmp_path)
    assert share_of(tmp_path / "r.drill", f"{CHAIN};middle_step;inner_step") > 0.8


def test_a_deleted_program_is_let_go(build, tmp_path, spawn):
    program = Path(shutil.copy(build("names.c", "-O1", "-g"), tmp_path))
    job = f"{program} 0.5; rm {program}; read line"
    recorder = spawn(harness.DRILLTOP, "--headless", "--record", tmp_path / "r.drill", "--",
                     "sh", "-c", job, stdin=subprocess.PIPE)
    harness.wait_for(lambda: not program.exists(), "the program's end")
    harness.wait_for(lambda: f"{program} (deleted)" not in harness.open_files(recorder.pid),
                     "the file to be closed", timeout=5)
    recorder.communicate(b"\n", timeout=30)
    assert share_of(tmp_path / "r.drill", CHAIN) > 0.8


def record(program, recording, *options, prefix=()):
    return harness.run("--headless", "--record", recording, "-F", "299", *options, "--", program,
                       "0.3", prefix=prefix).stderr


def test_large_dwarf_is_left_to_readers_unless_asked_for(build, tmp_path):
    program = with_padding(build("names.c", "-O1", "-g"), tmp_path / "names", ".debug_str",
                           40 << 20)
    assert "names: its 41 MiB of DWARF exceed" in record(program, tmp_path / "plain.drill")
    assert "DWARF" not in record(program, tmp_path / "lines.drill", "--lines")
    assert share_of(tmp_path / "plain.drill", "inner_step") > 0.8
    program.unlink()
    assert share_of(tmp_path / "plain.drill", "inner_step") == 0
    assert share_of(tmp_path / "plain.drill", CHAIN) > 0.8
    assert share_of(tmp_path / "lines.drill", "inner_step") > 0.8


@pytest.fixture
def limited():
    """A command prefix that runs in a cgroup whose parent has a limit of 128 MiB."""
    if "asan" in subprocess.run(["ldd", harness.DRILLTOP], capture_output=True, text=True).stdout:
        pytest.skip("the sanitizer needs more memory than that")
    paths = dict(line.split(":", 2)[1:]
                 for line in Path("/proc/self/cgroup").read_text().splitlines())
    is_v1 = "memory" in paths
    own = V1_MEMORY / paths["memory"].lstrip("/") if is_v1 else V1_MEMORY.parent
    parent = own / f"drilltop-test-{os.getpid()}"
    try:
        (parent / "child").mkdir(parents=True)
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    limit = parent / ("memory.limit_in_bytes" if is_v1 else "memory.max")
    try:
        if not limit.exists():
            pytest.skip("the memory controller is not enabled")
        limit.write_text(str(128 << 20))
        yield ["sh", "-c", f'echo $$ > {parent}/child/cgroup.procs && exec "$@"', "sh"]
    finally:
        (parent / "child").rmdir()
        parent.rmdir()


def test_dwarf_that_unpacks_past_half_of_the_cgroups_limit_is_not_loaded(build, tmp_path, limited):
    program = with_padding(build("names.c", "-O1", "-g"), tmp_path / "names", ".debug_str",
                           70 << 20)
    subprocess.run(["objcopy", "--compress-debug-sections=zlib", program], check=True)
    recording = tmp_path / "r.drill"
    assert "exceed the 64 MiB allowed" in record(program, recording, "--lines", prefix=limited)
    report = harness.run("report", recording, prefix=limited)
    assert "hidden_work" in report.stdout and "give drilltop more memory" in report.stderr


def test_unwind_tables_come_from_a_debug_file(build, tmp_path):
    whole = build("names.c", "-O1", "-g", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables")
    program = tmp_path / "names"
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", whole,
                    f"{program}.debug"], check=True)
    subprocess.run(["strip", whole, "-o", program], check=True)
    record(program, tmp_path / "r.drill")
    assert share_of(tmp_path / "r.drill", CHAIN) > 0.8


@pytest.mark.skipif(shutil.which("perf") is None, reason="perf is not installed")
def test_import_unwinds_with_a_binary_from_a_debug_dir(build, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = Path(shutil.copy(build("names.c", "-O1", "-g"), tmp_path))
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-F", "299", "--call-graph",
                    "dwarf", "-o", tmp_path / "perf.data", program, "0.3"], check=True)
    (tmp_path / "binaries").mkdir()
    program.rename(tmp_path / "binaries" / "another name")
    harness.run("import", tmp_path / "perf.data", "-o", tmp_path / "r.drill",
                "--debug-dir", tmp_path / "binaries")
    assert share_of(tmp_path / "r.drill", CHAIN) > 0.8
