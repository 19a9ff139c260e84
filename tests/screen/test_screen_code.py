"""From a function to its lines, instructions, graph, addresses and loops."""

import shutil

import pytest

import harness

HOT_LINE = r"^ +\d+\.\d% .* 14 +return value / \(sink"


@pytest.fixture(scope="module")
def program(build):
    return build("loops.c", "-O2", "-g")


@pytest.fixture(scope="module")
def absent(program, tmp_path_factory):
    """A recording whose binary is gone."""
    folder = tmp_path_factory.mktemp("absent")
    copy = shutil.copy(program, folder)
    harness.run("--record", folder / "loops.drill", "-F", "999", "--", copy, "0.6")
    (folder / "loops").unlink()
    return folder / "loops.drill"


def open_function(screen, name):
    screen.expect("REPLAY")
    screen.keys("Enter")
    screen.expect("Hotspots")
    screen.keys("/", *name, "Enter", "v")
    screen.expect(rf"^ {name}  loops ")


def test_enter_follows_calls_and_escape_returns(screen, absent):
    screen.start(absent, size=(120, 40))
    open_function(screen, "descend")
    screen.keys("L", "s", "Enter")
    screen.expect(r"^ main  loops ")
    screen.keys("/", *"= nest", "Enter", "Enter")
    screen.expect(r"› nest  loops ")
    screen.expect(HOT_LINE)
    screen.expect("^ Skid: ")
    screen.keys("Escape", "Escape")
    screen.expect(r"^ main  loops ")


def test_each_way_of_showing_a_function(screen, absent):
    screen.start(absent, "--ascii")
    open_function(screen, "nest")
    screen.keys("i")
    screen.expect(r"\[mixed\](.|\n)*return value / (.|\n)* \w*div ")
    screen.keys("i", "i")
    block = screen.expect(r"\[graph\](.|\n)*\+ ([0-9a-f]+) -")[2]
    screen.keys("Right", "Enter")
    screen.expect(rf"\+ (?!{block})[0-9a-f]+ -")
    screen.keys("i")
    start = screen.expect(r"([0-9a-f]+) in loops, ")[1]
    screen.keys("z")
    screen.expect(rf" (?!{start})[0-9a-f]+ in loops, .*\n.*nest .*interpret")
    screen.keys(".", "Enter")
    screen.expect(r"\[mixed\]")


def test_a_hot_line_leads_to_its_source_live(screen, program):
    screen.start("-F", "499", "--", program, "20")
    screen.expect(r"\d% .* scramble")
    screen.keys("Enter")
    screen.expect("Hotspots")
    screen.keys(*"gggggg", "/", *"c:14", "Enter")
    screen.expect(r"loops\.c:14 in scramble")
    screen.keys("Enter")
    screen.expect(HOT_LINE)
    screen.keys("q")
