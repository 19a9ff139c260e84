"""--help, the manuals and the docs agree with each other and with the program, both ways."""

import functools
import re
import shlex
import subprocess

import pytest

import synthetic
from harness import ROOT, run

DOCS = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]}
LONG_OPTION = r"(?<![\w-])--[a-z][a-z-]*"


@functools.cache
def help_of(*command):
    return run(*command, "--help").stdout


@functools.cache
def manual(section=1):
    command = ["groff", "-man", "-Tascii", "-ww", "-rLL=2000n", "-rIN=4n", "-P-cbou",
               ROOT / "man" / f"drilltop.{section}"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    return result.stdout


def manual_section(heading, section=1):
    return re.search(rf"^{heading}\n(.*?)^\S", manual(section), re.M | re.S)[1]


def help_section(heading):
    block = re.search(rf"^{heading}.*:\n((?:  .*\n)+)", help_of(), re.M)[1]
    return [tuple(re.split(r"  +", line.strip(), maxsplit=1)) for line in block.splitlines()]


def commands():
    return [name for name, _ in help_section("Subcommands")]


def entries(text):
    """Each option as its heading has it, such as "-F, --frequency HZ", and what is said of it."""
    heading = r"^ {2,6}((?:-\w, )?--[a-z-]+(?: [A-Z]\S*)?)(?:  |$)"
    return re.findall(heading + r"(?=(.*(?:\n {7,}.*)*))", text, re.M)


def helped():
    return entries(help_of() + "".join(help_of(name) for name in commands()))


def flags_of(*command):
    return {flag for option, _ in entries(help_of(*command))
            for flag in re.findall(r"(?<!\S)--?[\w-]+", option)}


def name_of(option):
    return re.search(LONG_OPTION, option)[0]


def test_commands():
    assert "report" in commands()
    synopsis = re.findall(r"^ +drilltop ([a-z]+)", manual_section("SYNOPSIS"), re.M)
    subsections = re.findall(r"^   ([a-z]+)$", manual(), re.M)
    documented = re.findall(r"^drilltop ([a-z|]+)", DOCS["commands.md"].split("```")[1], re.M)
    for names in synopsis, subsections, "|".join(documented).split("|"):
        assert sorted(names) == sorted(commands())
    for name in commands():
        usage = re.match(r"Usage: (.*)", help_of(name))[1]
        assert f" {usage}\n" in manual_section("SYNOPSIS")


def test_options():
    options = {option for option, _ in helped()}
    assert "-F, --frequency HZ" in options
    assert {option for option, _ in entries(manual())} == options
    names = set(map(name_of, options))
    assert set(re.findall(LONG_OPTION, re.sub(r"systemctl( \S+){2}", "", manual()))) == names
    assert names - set(re.findall(LONG_OPTION, DOCS["commands.md"])) == set()
    first_cells = re.findall(r"^\| (`-.*?) \|", DOCS["commands.md"], re.M)
    assert set(re.findall(LONG_OPTION, " ".join(first_cells))) - names == set()


def test_the_manual_gives_a_command_only_options_that_it_takes():
    for name, text in re.findall(r"^   ([a-z]+)\n((?: {4}.*\n|\n)+)", manual(), re.M):
        assert {name_of(option) for option, _ in entries(text)} <= flags_of(name), name


def test_examples_use_options_that_their_commands_take():
    blocks = [block for text in DOCS.values() for block in text.split("```")[1::2]]
    text = "\n".join([*blocks, manual_section("EXAMPLES")]).replace("\\\n", " ")
    examples = re.findall(r"(?:^ *|\$ |\| |sudo )drilltop ([^|#>\n]*)", text, re.M)
    assert len(examples) > 50
    for example in examples:
        words = shlex.split(re.sub(r"'[^']*$|\"[^\"]*$", "", re.sub("'.*?'", "X", example)))
        own = words[:words.index("--")] if "--" in words else words
        flags = {match[0] for word in own if (match := re.match(r"--[a-z-]+|-[a-zA-Z]", word))}
        assert flags <= flags_of(*(name for name in own[:1] if name in commands())), example


def test_defaults():
    """tests/unit/cli/test_options.c holds --help to the values that the program uses."""
    stated = {name_of(option): match[1] for option, text in helped()
              if (match := re.search(r"\((\d\w*)\)$", text))}
    assert stated["--interval"] == "250ms"
    assert stated == {name_of(option): match[1] for option, text in entries(manual())
                      if (match := re.search(r"(\d\w*) by\s+default", text))}
    for name, value in stated.items():
        rows = re.findall(rf"^\|[^|]*`{name} .*", DOCS["commands.md"], re.M)
        assert re.search(rf"\b{value}\b", " ".join(rows)), name


@pytest.mark.parametrize("command, option", [
    ("report", "--by"), ("diff", "--by"), ("processes", "--by"), ("processes", "--sort"),
    ("memory", "--show"), ("annotate", "--show"), ("report", "--format"), ("diff", "--format"),
    ("annotate", "--format"), ("export", "--format"),
])
def test_choices(tmp_path, command, option):
    shop = synthetic.shop(tmp_path / "shop.drill")
    operands = {"annotate": [shop, "main"], "diff": [shop, shop]}.get(command, [shop])
    refusal = run(command, *operands, option, "?", status=2).stderr
    accepted = re.search(r"among ([^;\n]*)", refusal)[1].split(", ")
    (text,) = [text for name, text in entries(help_of(command)) if name_of(name) == option]
    offered = re.sub(r"^ *(only )?| for .*", "", text)
    assert sorted(re.split(r",? or |, ", offered)) == sorted(accepted)
    assert [word for word in accepted if not re.search(rf"\b{word}\b", manual())] == []


def test_settings(tmp_path):
    (tmp_path / "a.ini").write_text("? = 1\n")
    refusal = run("--config", tmp_path / "a.ini", status=1).stderr
    settings = set(re.search(r"among ([^;\n]*)", refusal)[1].split(", "))
    headings = re.findall(r"^ {4}([a-z, -]+)$", manual_section("SETTINGS", 5), re.M)
    assert set(", ".join(headings).split(", ")) == settings


def test_keys():
    keys = help_section("Keys")
    assert len(keys) > 10
    assert manual_section("KEYS").split() == " ".join(" ".join(entry) for entry in keys).split()

    arrows = {"Left": "←", "Right": "→", "Up": "↑", "Down": "↓"}
    bound = [[arrows.get(key, key) for key in names.split(", ")] for names, _ in keys]
    prose = "".join(DOCS.values())
    assert [first for first, *_ in bound
            if (f"`{first}`" if len(first) == 1 and first.isascii() else first) not in prose] == []
    tables = re.findall(r"^\| key \| action \|\n((?:\|.*\n)+)", prose, re.M)
    cells = re.findall(r"^\| (.*?) \|", "".join(tables), re.M)
    assert set(re.findall(r"`(.)`", " ".join(cells))) - set(sum(bound, [])) == set()
