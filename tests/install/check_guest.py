"""The assertions on what tests/install/guest left in $RESULTS."""

import os
import re
from pathlib import Path

import pytest

import service
from harness import query

RESULTS = Path(os.environ["RESULTS"])
SAMPLED = service.FEATURES - {"io", "exits"}


def read(name):
    return (RESULTS / name).read_text()


def state(name):
    return dict(line.split("=") for line in read(f"{name}.state").splitlines())


@pytest.mark.parametrize("variant, lost", [
    ("as-shipped", set()),
    ("perfmon-at-3", SAMPLED),
    ("perfmon-at-2", set()),
])
def test_debians_kernel_wants_cap_sys_admin(variant, lost):
    assert read("paranoid") == "3\n"
    assert service.FEATURES - service.working_features(RESULTS / variant) == lost


def test_the_sandbox_takes_nothing_away():
    notices = query("info", RESULTS / "as-shipped")["notices"]
    assert [notice["text"] for notice in notices if notice["warning"]] == []
    assert not any("polled, which" in notice["text"] for notice in notices)
    assert "bpf-prog" in read("descriptors") and " -10\n" in read("niceness")
    assert re.search(r"^Uid:\t[1-9]", read("status"), re.M)
    assert "Seccomp:\t2" in read("status")


def test_systemd_finds_no_fault():
    assert read("verify.txt") == ""
    assert re.search(r"Overall exposure level .* OK", read("security.txt"))


def test_the_life_of_the_package():
    assert state("installed") == {
        "MainPID": "0", "ActiveState": "inactive", "UnitFileState": "disabled"}
    assert state("enabled")["ActiveState"] == state("upgraded")["ActiveState"] == "active"
    assert state("enabled")["MainPID"] != state("upgraded")["MainPID"]
    assert state("removed")["ActiveState"] == "inactive"
    kept = [query("info", path) for path in (RESULTS / "kept").glob("*.drill")]
    assert [(info["complete"], info["interval_s"]) for info in kept] == [(True, 2), (True, 2)]
    assert read("left") == ""
