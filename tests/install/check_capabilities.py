"""What the service loses with each capability. check_guest.py has CAP_SYS_ADMIN's part."""

import pytest

import service


@pytest.mark.parametrize("capability, lost", [
    ("CAP_SYS_PTRACE", {"container", "io"}),
    ("CAP_DAC_READ_SEARCH", {"stacks", "container", "jit", "io"}),
    ("CAP_SYSLOG", {"kernel"}),
    ("CAP_NET_ADMIN", {"exits"}),
])
def test_each_is_needed(capability, lost, build, tmp_path):
    # Only newer kernels show /proc/PID/maps to whoever may sample.
    by_kernel = {"stacks", "jit"} if capability == "CAP_SYS_PTRACE" else set()
    assert service.lost_without(capability, build, tmp_path) - by_kernel == lost
