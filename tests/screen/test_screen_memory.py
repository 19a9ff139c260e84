"""From data to the code that touched it, and from an instruction to its data."""

import pytest

from touching import FLAGS, record


@pytest.fixture(scope="module")
def touched(build, tmp_path_factory):
    return record(tmp_path_factory.mktemp("memory"), build("touch.c", *FLAGS), "-F", "999")[0]


def test_an_object_leads_to_its_instruction_and_back(screen, touched):
    screen.start(touched)
    screen.expect("REPLAY")
    screen.keys("a", "M")
    screen.expect("Addresses of page faults")
    screen.keys("/", *"zeroed_t", "Enter", "Enter")
    screen.expect(r"› zeroed_table(.|\n)*100\S* .*fill_zeroed")
    screen.keys("v", "i", "i", ".", "D")
    screen.expect(r"touch\+0x(.|\n)*\[objects\](.|\n)*global +zeroed_table")
    screen.keys("i", "i", "i", "i")
    screen.expect(r"\+4096 rising(.|\n)*whole pages")
    screen.keys("i")
    screen.expect("Pages seen since the start")
    screen.keys("i")
    screen.expect("The heaviest stretches of")


def test_every_view_fits_any_terminal(screen, touched):
    screen.start(touched, "--ascii")
    screen.expect("REPLAY")
    screen.keys("a", "M")
    for view in ("objects", "pages", "lines", "latency", "strides", "working-set", "heat-map"):
        for width, height in ((1, 1), (14, 9), (160, 50)):
            screen.tmux("resize-window", "-x", str(width), "-y", str(height))
            screen.keys("Down")
        screen.expect(rf"\[{view}\]")
        screen.keys("i")
