"""What the program offers to the shells, and what Tab then does in real bash and zsh."""

import os
import re
import shutil
import subprocess

import pytest

import synthetic
from harness import DRILLTOP, ROOT, run, wait_for

# Each would run a command if a shell expanded it.
HOSTILE = [
    "a$(touch pwned)", "b`touch pwned`", "c; touch pwned", "d' ; touch pwned '", 'e"$(touch pwned)',
    "f\\;touch pwned", "g::h<int, *>::operator[](é) !x ~ {1,2}",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    recording = synthetic.Recording(2)
    for name in ["parse", "x\x1b[2J", "x\ny", "x\ty", *HOSTILE]:
        recording.sample(0.5, ["main", name], process="web server")
    shutil.copy(recording.write(folder / "night.drill"), folder / "my day.drill")
    (folder / "sources").mkdir()
    (folder / "source.txt").touch()
    os.mkfifo(folder / "pipe")
    return folder


def offered(*words, index=None, **options):
    answer = run("__complete", index or len(words), *words, **options).stdout.splitlines()
    return [line.split("\t")[0] for line in answer[1:]]


def options_in_help(*command):
    return sorted(re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)", run(*command, "--help").stdout, re.M))


def test_every_command_and_option_is_offered():
    commands = offered("")
    listed = re.search(r"^Subcommands.*\n((?:  .*\n)+)", run("--help").stdout, re.M)[1]
    assert commands == [line.split()[0] for line in listed.splitlines()] == offered("help", "")
    assert sorted(offered("--")) == options_in_help()
    for command in commands:
        assert sorted(offered(command, "-")) == options_in_help(command)


@pytest.mark.parametrize("command, option", [
    ("report", "--by"), ("report", "--format"), ("diff --from 1", "--by"),
    ("processes", "--by"), ("processes", "--sort"), ("memory", "--show"),
    ("export", "--format"), ("annotate main", "--show"), ("annotate main", "--format"),
])
def test_the_choices_are_those_that_the_command_takes(folder, command, option):
    name, *operands = command.split()
    refusal = run(name, folder / "night.drill", *operands, option, "qqq", status=2).stderr
    taken = re.search(r"among (.*)", refusal)[1].split(", ")
    assert sorted(offered(name, option, "")) == sorted(taken)


@pytest.mark.parametrize("words, expected", [
    ("--theme=", ["--theme=dark", "--theme=light", "--theme=colorblind", "--theme=mono"]),
    ("--profile mem", ["memory"]),
    ("-e minor-faults,page-f", ["minor-faults,page-faults"]),
    ("report night.drill -e c", ["cpu", "cpu.network"]),
    ("--replay night.drill --charts cpu.busy,d", ["cpu.busy,disk.sda.busy"]),
    ("report -o out night.drill --comm ", ["web server"]),
    ("report night.drill --module ", ["app"]),
    ("annotate night.drill x", []),  # control characters
    ("annotate night.drill main m", []),
    ("annotate pipe ", []),
    ("annotate source.txt ", []),
    ("annotate absent ", []),
])
def test_values(folder, words, expected):
    assert offered(*words.split(" "), cwd=folder, timeout=30) == expected


def test_the_recording_may_follow_the_cursor(folder):
    assert offered("report", "--function", "pa", "night.drill", index=3, cwd=folder) == ["parse"]


@pytest.mark.parametrize("arguments", [[], ["1"], ["0", "a"], ["2", "a"], ["x", "a"]])
def test_a_wrong_request_has_no_answer(arguments):
    assert run("__complete", *arguments).stdout == ""


# Completion runs the real program. Enter runs this function, which tells what the line came to.
RECEIVER = r"""
drilltop() {
    if [ "$1" = __complete ]; then command drilltop "$@"; else printf '%s\n' "$@" END >|said; fi
}
"""
SHELLS = {
    "bash": ("bash --noprofile --norc",
             f". /usr/share/bash-completion/bash_completion; . '{ROOT}/data/completion.bash'"),
    "zsh": ("zsh -f", "fpath=(functions $fpath); autoload compinit; compinit -u -D"),
}


@pytest.fixture(scope="module", params=SHELLS)
def type_line(request, folder):
    """Types a line in the shell, and returns the arguments that drilltop would have got."""
    shell, setup = SHELLS[request.param]
    (folder / "functions").mkdir(exist_ok=True)
    shutil.copy(ROOT / "data" / "completion.zsh", folder / "functions" / "_drilltop")
    (folder / "setup").write_text(setup + RECEIVER)
    environment = {"PATH": f"{DRILLTOP.parent}:/usr/bin:/bin", "HOME": folder, "TERM": "vt100",
                   "LC_ALL": "C.UTF-8"}
    screen = folder / f"{request.param}.screen"
    terminal = subprocess.Popen(["script", "-qfc", shell, screen], cwd=folder,
                                env=environment, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    said = folder / "said"

    def type_and_read(line):
        said.unlink(missing_ok=True)
        terminal.stdin.write(line.encode() + b"\r")
        terminal.stdin.flush()
        wait_for(lambda: said.exists() and said.read_text().endswith("END\n"), repr(line))
        assert not (folder / "pwned").exists()
        return said.read_text().splitlines()[:-1]

    type_and_read(". ./setup; drilltop")
    yield type_and_read
    terminal.terminate()
    terminal.communicate()


@pytest.mark.parametrize("line, expected", [
    ("callg\t nig\t --crit\t", ["callgraph", "night.drill", "--critical-path"]),
    ("report --format=j\t --by mod\t", ["report", "--format=json", "--by", "module"]),
    ("--debug-dir sou\t --replay=my\t", ["--debug-dir", "sources", "--replay=my day.drill"]),
    ("counters my\t --metric cpu.busy,di\t",
     ["counters", "my day.drill", "--metric", "cpu.busy,disk.sda.busy"]),
    ("report 'my day.drill' --comm 'web s\t", ["report", "my day.drill", "--comm", "web server"]),
    ("--ascii --frequency=9 -- sha256s\t", ["--ascii", "--frequency=9", "--", "sha256sum"]),
    ("annotate night.drill g::\t", ["annotate", "night.drill", HOSTILE[-1]]),
])
def test_tab(type_line, line, expected):
    assert [word.removesuffix("/") for word in type_line(f"drilltop {line}")] == expected


@pytest.mark.parametrize("name", HOSTILE)
def test_a_name_from_a_recording_stays_text(type_line, name):
    assert type_line(f"drilltop annotate ~/night.drill {name[0]}\t")[-1] == name


def test_half_an_escape_does_not_free_the_rest(type_line):
    assert type_line("drilltop annotate night.drill f\\\\\\\t")[-1] == "f\\;touch pwned"
