"""A staged installation, the service's privileges, and the lists that packaging keeps."""

import re
import subprocess
from pathlib import Path

import pytest

import service
from harness import DRILLTOP, ROOT, needs_root, query, run, wait_for


@needs_root
def test_a_staged_installation_does_the_main_job(build, tmp_path):
    subprocess.run(["meson", "install", "-C", DRILLTOP.parent, "--no-rebuild", "--quiet",
                    "--destdir", tmp_path], check=True)
    [program] = tmp_path.glob("**/bin/drilltop")
    subprocess.run([ROOT / "tests" / "install" / "main-job", program.parents[1],
                    build("phases.c", "-O2", "-g")], check=True)


@needs_root
def test_the_capabilities_of_the_service_are_enough(build, tmp_path):
    assert service.lost_without(None, build, tmp_path) == set()


@needs_root
def test_they_show_where_another_user_has_long_been_asleep(build, spawn, tmp_path):
    sleeper = spawn(build("phases.c", "-O2", "-g"), "idle:900000")
    wait_for(lambda: "nanosleep" in Path(f"/proc/{sleeper.pid}/wchan").read_text(), "the sleep")
    recording = service.record(tmp_path / "a.drill", "--duration", "0.3s", "-p", sleeper.pid)
    assert service.mostly(service.read_stacks(recording, "blocked.all"), "phases",
                          ";_start;.*;main;.*;do_syscall_64;|;main;.*;el0_svc;")


@needs_root
def test_a_mounted_tracefs_is_found_by_capability(tmp_path):
    # The unit forbids mounting one. Without CAP_SYS_ADMIN, so does the kernel.
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if not Path("/sys/kernel/tracing/events").exists() or paranoid > 2:
        pytest.skip("this needs a mounted tracefs, and perf_event_paranoid at most 2")
    run("--record", tmp_path / "root.drill", "--duration", "0.1s")
    service.record(tmp_path / "a.drill", "--duration", "0.1s", without="CAP_SYS_ADMIN",
                   instead="CAP_PERFMON")
    as_root, as_service = (
        any(notice["text"].startswith("Waits are polled, which")
            for notice in query("info", tmp_path / name)["notices"])
        for name in ("root.drill", "a.drill"))
    assert as_service == as_root


def test_packaging_and_the_docs_list_every_dependency():
    packages = set(re.findall(r"^build (\S+)", (ROOT / "scripts/packages.txt").read_text(), re.M))
    control = set(re.findall(r"^ (\S+),$", (ROOT / "debian/control").read_text(), re.M))
    assert control == packages - {"gcc", "libc6-dev"}  # Debian takes those for granted
    docs = (ROOT / "docs/guides/install.md").read_text()
    assert [name for name in packages if f"`{name}`" not in docs] == []


def test_the_package_has_the_version():
    version = run("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"drilltop ({version}) ")


def test_the_manual_of_the_files_has_every_key(tmp_path):
    manual = subprocess.run(["groff", "-man", "-Tascii", "-ww", "-rLL=400n", "-P-cbou",
                             ROOT / "man" / "drilltop.5"], capture_output=True, text=True)
    assert manual.stderr == ""
    (tmp_path / "a.ini").write_text("nonsense = 1")
    refusal = run("--config", tmp_path / "a.ini", status=1).stderr
    settings = re.search(r"among (.*)", refusal)[1].split(", ")
    parts = re.findall(r"^([\w-]+) *=", (ROOT / "themes" / "dark.ini").read_text(), re.M)
    words = re.findall(r"[\w-]+", manual.stdout)
    assert "accent" in parts and [key for key in settings + parts if key not in words] == []
