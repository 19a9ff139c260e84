"""--heap and --calls on plugins that look for symbols in their own libraries first."""

import pytest

from harness import query, run

WAYS = ["plain", "deepbind", "dlmopen"]
SHARED = ("-g", "-shared", "-fPIC", "-finstrument-functions")


@pytest.fixture(scope="module")
def guest(build):
    return build("plugin_guest.cpp", *SHARED, build("plugin_library.c", *SHARED), compiler="g++")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("runtime", [(), ("-Wl,--no-as-needed", "-lstdc++")], ids=["C", "C++"])
def test_only_true_leaks_are_reported(build, guest, tmp_path, way, runtime):
    path = tmp_path / "heap.drill"
    run("--heap", "--record", path, "--", build("plugin_host.c", "-g", *runtime), way, guest, 3)
    leaks = {row["name"]: row["self"] for row in query("heap", path)["owners"]
             if row["event"] == "heap.leaked"}
    assert leaks == {"guest_load": 3 * 7, "guest_leak": 3 * 500, "library_grow": 3 * 30}


@pytest.mark.parametrize("way", WAYS)
def test_every_call_is_counted_under_its_caller(build, guest, tmp_path, way):
    path = tmp_path / "calls.drill"
    run("--calls", "--record", path, "--", build("plugin_host.c", "-g"), way, guest, 3)
    lines = run("export", path, "--event", "calls", "--format", "folded").stdout.splitlines()
    assert sorted(line.partition(";")[2] for line in lines) == [
        "guest_load 3", "guest_work 3", "guest_work;guest_jump 3", "guest_work;guest_leak 3",
        "guest_work;library_grow 3"]
