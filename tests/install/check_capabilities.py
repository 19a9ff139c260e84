"""What the service loses with each capability. check_guest.py has CAP_SYS_ADMIN's part."""

import pytest

import service


@pytest.mark.parametrize("capability, lost", [
    ("CAP_SYS_PTRACE", {"stacks", "container", "jit", "io"}),
    ("CAP_DAC_READ_SEARCH", {"stacks", "container", "jit", "io"}),
    ("CAP_SYSLOG", {"kernel"}),
    ("CAP_NET_ADMIN", {"exits"}),
])
def test_each_is_needed(capability, lost, build, tmp_path):
    assert service.lost_without(capability, build, tmp_path) == lost
