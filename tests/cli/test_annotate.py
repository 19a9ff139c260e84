"""Lines against addr2line, instructions against objdump, and loops against the source."""

import collections
import csv
import io
import os
import re
import shutil
import subprocess

import pytest

from harness import DRILLTOP, WORKLOADS, query, run

SOURCE = WORKLOADS / "loops.c"
FUNCTIONS = ["nest", "interpret", "descend", "main"]
# objdump's names for what Capstone calls otherwise.
ALIASES = {"nop": "xchg", "movz": "mov", "movn": "mov", "orr": "mov",
           "b.hs": "b.cs", "b.lo": "b.cc"}
TOOLCHAINS = {
    "gcc": ("x86_64-linux-gnu-gcc", "-O2"),
    "gcc-O0": ("x86_64-linux-gnu-gcc", "-O0"),
    "gcc-no-pie": ("x86_64-linux-gnu-gcc", "-O2", "-fno-pie", "-no-pie"),
    "clang": ("clang", "--target=x86_64-linux-gnu", "-O2", "-fno-unroll-loops", "-gdwarf-4"),
    "gcc-arm64": ("aarch64-linux-gnu-gcc", "-O2", "--param=case-values-threshold=4"),
    "clang-arm64": ("clang", "--target=aarch64-linux-gnu", "-O2", "-fno-unroll-loops", "-gdwarf-4"),
}


def line_of(comment):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text)


def tool(*command):
    if shutil.which(command[0]) is None:
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.check_output([str(word) for word in command], text=True)


def objdump(machine, binary, function):
    """Each instruction's address and text."""
    syntax = ["-Mintel"] if machine == "x86_64" else []
    text = tool(f"{machine}-linux-gnu-objdump", f"--disassemble={function}", "--no-show-raw-insn",
                *syntax, binary)
    return {int(at, 16): rest for at, rest in re.findall(r"^ +([0-9a-f]+):\t(.*)", text, re.M)}


def sample_everywhere(binary, *functions):
    recording = binary.with_suffix(".drill")
    helper = DRILLTOP.parent / "tests" / "sample_everywhere"
    subprocess.run([helper, recording, binary, *functions], check=True)
    return recording


Built = collections.namedtuple("Built", "machine binary recording annotations")


@pytest.fixture(scope="module", params=TOOLCHAINS)
def built(request, tmp_path_factory):
    """Annotated while the binary is not at its path."""
    machine = "aarch64" if "arm64" in request.param else "x86_64"
    tool(f"{machine}-linux-gnu-gcc", "--version")
    binary = tmp_path_factory.mktemp("built") / "loops"
    tool(*TOOLCHAINS[request.param], "-g", "-Wl,--build-id", SOURCE, "-o", binary)
    recording = sample_everywhere(binary, *FUNCTIONS)
    binary = binary.rename(binary.with_name("moved"))
    annotations = {name: query("annotate", recording, name) for name in [*FUNCTIONS, "scramble"]}
    return Built(machine, binary, recording, annotations)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_instructions_are_those_of_objdump(built, function):
    expected = objdump(built.machine, built.binary, function)
    found = built.annotations[function]["instructions"]
    assert [row["address"] for row in found] == list(expected)
    calls = 0
    for row in found:
        theirs = re.sub(r"^((data16|cs) +)+", "", expected[row["address"]])
        assert theirs.split()[0] in (row["text"].split()[0], ALIASES.get(row["text"].split()[0]))
        assert row["self"] == 1
        if target := re.match(r"(?:call|bl)\s+([0-9a-f]+) <(.*)>", theirs):
            assert row["text"].endswith(f"0x{target[1]} <{target[2]}>")
            assert row["target"] == target[2]
            calls += 1
    assert (calls > 0) == (function in ("descend", "main"))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_lines_are_those_of_addr2line(built, function):
    annotation = built.annotations[function]
    instructions = annotation["instructions"]
    printed = tool(f"{built.machine}-linux-gnu-addr2line", "-a", "-i", "-e", built.binary,
                   *(hex(row["address"]) for row in instructions))
    own, through = collections.Counter(), collections.Counter()
    answers = re.split(r"^0x.*\n", printed, flags=re.M)[1:]
    for row, answer in zip(instructions, answers, strict=True):
        chain = [(os.path.basename(path), int(line.replace("?", "0")))
                 for path, line in re.findall(r"^(.*):([0-9?]+)", answer, re.M)]
        assert (os.path.basename(row["file"]), row["line"]) == chain[0]
        own[chain[0][1]] += 1
        through.update({line for _, line in chain})
    for key, expected in (("self", own), ("total", through)):
        found = {row["line"]: row[key] for row in annotation["lines"] if row[key] and row["line"]}
        assert found == {line: count for line, count in expected.items() if line}


def test_blocks_tile_the_function_and_follow_its_jumps(built):
    jumps = 0
    for function in FUNCTIONS:
        annotation = built.annotations[function]
        blocks = annotation["blocks"]
        assert all(a["end"] == b["start"] for a, b in zip(blocks, blocks[1:]))
        assert sum(block["self"] for block in blocks) == len(annotation["instructions"])
        for address, text in objdump(built.machine, built.binary, function).items():
            if jump := re.match(rf"(?!call|bl\s|adr|lea)\S+\s.*?([0-9a-f]+) <{function}\+", text):
                block = next(b for b in blocks if b["start"] <= address < b["end"])
                assert int(jump[1], 16) in block["successors"]
                jumps += 1
    assert jumps > 0


def test_loops_nest_as_in_the_source(built):
    outer, inner = built.annotations["nest"]["loops"]
    assert (outer["depth"], outer["line"]) == (1, line_of("outer loop"))
    assert (inner["depth"], inner["line"]) == (2, line_of("inner loop"))
    assert inner["parent"] == outer["header"]
    assert outer["total"] == outer["self"] + inner["self"] > inner["total"]


def test_a_jump_table_keeps_its_cases_in_the_loop(built):
    annotation = built.annotations["interpret"]
    assert max(len(block["successors"]) for block in annotation["blocks"]) == 7
    assert not any(b["guessed"] or b["leaves"] == "unknown" for b in annotation["blocks"])
    [loop] = annotation["loops"]
    cases = max((block["successors"] for block in annotation["blocks"]), key=len)
    assert {b["loop"] for b in annotation["blocks"] if b["start"] in cases} == {loop["header"]}


def test_a_function_that_is_only_inlined(built):
    annotation = built.annotations["scramble"]
    assert [(part["name"], part["inlined"]) for part in annotation["parts"]] == [("nest", True)]
    lines = {row["line"]: row for row in built.annotations["nest"]["lines"]}
    inlined = sum(row["self"] for row in lines.values() if row["function"] == "scramble")
    assert len(annotation["instructions"]) == inlined
    assert inlined == lines[line_of("inlining line")]["inlined_self"]
    assert lines[line_of("inlined line")]["inlined"]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_unknown_instructions_derail_nothing(machine, tmp_path):
    binary = tmp_path / "exotic.so"
    tool(f"{machine}-linux-gnu-gcc", "-shared", "-nostdlib", WORKLOADS / "exotic.S", "-o", binary)
    annotation = query("annotate", sample_everywhere(binary, "exotic"), "exotic")
    addresses = list(objdump(machine, binary, "exotic"))
    assert [row["address"] for row in annotation["instructions"]] == addresses
    assert [(loop["header"], loop["self"]) for loop in annotation["loops"]] == [
        (addresses[1], len(addresses) - 2)
    ]
    assert annotation["blocks"][-1]["leaves"] == ("unknown" if machine == "x86_64" else "return")


@pytest.fixture
def project(tmp_path):
    """A copy of the source, and a recording of its build."""
    source = tmp_path / "src" / "loops.c"
    source.parent.mkdir()
    shutil.copy(SOURCE, source)
    tool("gcc", "-O1", "-g", source, "-o", tmp_path / "loops")
    return source, sample_everywhere(tmp_path / "loops", "nest")


def shown(recording, *args, function="nest"):
    lines = query("annotate", recording, function, *args)["lines"]
    [state] = {row["source"] for row in lines}
    assert all((row["text"] is None) == (state in ("missing", "changed", "newer")) for row in lines)
    return state


def test_a_changed_or_missing_source_is_said_and_not_shown(project, tmp_path):
    source, recording = project
    assert shown(recording) == "verified"
    source.write_text("\n" + SOURCE.read_text())
    assert shown(recording) == shown(recording, function="descend") == "changed"
    text = run("annotate", recording, "nest").stdout
    assert "has changed" in text and "scramble(" not in text
    source.unlink()
    assert shown(recording) == "missing"

    copy = tmp_path / "checkout" / "src" / "loops.c"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n"))
    assert shown(recording, "--source-dir", tmp_path / "checkout") == "verified"


def test_a_source_edited_between_build_and_recording(project, tmp_path):
    source, _ = project
    source.write_text("\n" + SOURCE.read_text())
    os.utime(tmp_path / "loops", (1, 1))
    recording = sample_everywhere(tmp_path / "loops", "nest")
    assert shown(recording) == "newer"
    assert shown(recording, "--source-dir", WORKLOADS) == "unverified"


@pytest.mark.parametrize("kind", ["other file", "link", "fifo"])
def test_a_source_path_reaches_only_source_files(kind, tmp_path):
    private = tmp_path / "private"
    private.write_text("not for listings\n" * 20)
    named = private if kind == "other file" else tmp_path / "named.c"
    if kind == "link":
        named.symlink_to(private)
    elif kind == "fifo":
        os.mkfifo(named)
    (tmp_path / "a.c").write_text(f'#line 3 "{named}"\nint main(void) {{ return 0; }}\n')
    tool("gcc", "-g", tmp_path / "a.c", "-o", tmp_path / "a")
    assert shown(sample_everywhere(tmp_path / "a", "main"), function="main") == "missing"


def test_cold_functions_come_from_the_same_build_only(project, tmp_path):
    source, recording = project
    cold = query("annotate", recording, "never_called")
    assert cold["function_total"] == 0
    assert "interpret" in [row["target"] for row in cold["instructions"]]
    tool("gcc", "-O2", "-g", source, "-o", tmp_path / "loops")
    assert "never_called" in run("annotate", recording, "never_called", status=2).stderr


def test_a_debug_file_adds_lines_to_recorded_code(tmp_path):
    binary = tmp_path / "loops"
    (tmp_path / "debug").mkdir()
    tool("gcc", "-O2", "-g", SOURCE, "-o", binary)
    tool("objcopy", "--only-keep-debug", binary, tmp_path / "debug" / "loops.debug")
    tool("strip", "--strip-debug", binary)
    recording = sample_everywhere(binary, "main")
    binary.unlink()
    assert query("annotate", recording, "main")["lines"] == []
    better = query("annotate", recording, "main", "--debug-dir", tmp_path / "debug")
    assert [loop["line"] for loop in better["loops"]] == [line_of("driving loop")]
    assert "clock@plt" in [row["target"] for row in better["instructions"]]


def test_csv_dot_and_limits(project):
    _, recording = project
    whole = query("annotate", recording, "nest")
    for part in ("lines", "instructions", "blocks", "loops"):
        printed = run("annotate", recording, "nest", "--format", "csv", "--show", part).stdout
        rows = list(csv.DictReader(io.StringIO(printed)))
        assert [int(row["self"]) for row in rows] == [row["self"] for row in whole[part]]
    dot = run("annotate", recording, "nest", "--format", "dot").stdout
    edges = {(int(a, 16), int(b, 16)) for a, b in re.findall(r"b1_(\w+) -> b1_(\w+)", dot)}
    assert edges == {(b["start"], to) for b in whole["blocks"] for to in b["successors"]}
    [hottest] = query("annotate", recording, "nest", "--limit", "1")["lines"]
    assert hottest["line"] == line_of("inlined line")


@pytest.mark.parametrize("args, message", [
    (["annotate"], "annotate FILE FUNCTION"),
    (["annotate", "nets"], "did you mean nest"),
    (["annotate", "nest", "--show", "asm"], "instructions"),
    (["addresses", "loop"], "did you mean loops"),
    (["addresses", "loops", "--address", "20-10"], "rising range"),
])
def test_mistakes_are_named(project, args, message):
    assert message in run(args[0], project[1], *args[1:], status=2).stderr


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    """Real runs of the program, whole and stripped, which is then deleted."""
    folder = tmp_path_factory.mktemp("sampled")
    tool("gcc", "-O2", "-g", SOURCE, "-o", folder / "whole")
    tool("strip", folder / "whole", "-o", folder / "bare")
    symbols = re.findall(r"(\w+) [tT] (\w+)", tool("nm", folder / "whole"))
    starts = {name: int(at, 16) for at, name in symbols}
    for name in ("whole", "bare"):
        run("--record", folder / f"{name}.drill", "-F", "999", "--", folder / name, "0.6")
        (folder / name).unlink()
    return folder / "whole.drill", folder / "bare.drill", starts


@pytest.mark.statistical
def test_a_real_run_finds_the_hot_line_loop_and_recursion(sampled):
    recording = sampled[0]
    annotation = query("annotate", recording, "nest")
    assert max(annotation["lines"], key=lambda row: row["self"])["line"] == line_of("inlined line")
    assert sum(row["self"] for row in annotation["instructions"]) == annotation["function_self"]
    assert annotation["skid"].startswith("Skid")

    loops = query("loops", recording)
    rows = {(row["name"], row["kind"], row["line"]): row for row in loops["rows"]}
    assert rows["nest", "loop", line_of("inner loop")]["self"] > 0.9 * annotation["function_self"]
    assert rows["main", "loop", line_of("driving loop")]["total"] > 0.9 * loops["total"]
    assert 8 <= rows["descend", "recursion", None]["depth"] <= 17


def test_lines_in_reports_and_addresses_in_filters(sampled):
    recording = sampled[0]
    report = query("report", recording, "--by", "line")
    assert sum(row["self"] for row in report["rows"]) == report["total"]
    call = next(row for row in report["rows"] if row["line"] == line_of("call of nest"))
    assert (call["name"], call["function"]) == (f"{SOURCE}:{call['line']}", "main")
    annotation = query("annotate", recording, "nest")
    assert call["total"] - call["self"] >= annotation["function_total"] > 0

    hottest = max(annotation["instructions"], key=lambda row: row["self"])
    addresses = f"{hottest['address']:x}-{hottest['address'] + hottest['size']:#x}"
    only = query("report", recording, "--address", addresses, "--function", "nest")
    assert only["total"] == hottest["total"]


def test_the_histogram_adds_up_and_zooms(sampled):
    recording = sampled[0]
    in_module = query("report", recording, "--module", "whole")["total"]
    assert sum(row["self"] for row in query("addresses", recording, "whole")["rows"]) == in_module
    instructions = query("annotate", recording, "nest")["instructions"]
    by_byte = query("addresses", recording, "nest", "--limit", "0")["rows"]
    assert {row["start"]: row["self"] for row in by_byte if row["self"]} == {
        row["address"]: row["self"] for row in instructions if row["self"]
    }
    start = instructions[0]["address"]
    zoomed = query("addresses", recording, "whole", "--address", f"{start:x}-{start + 64:x}",
                   "--limit", "4")
    assert [row["start"] for row in zoomed["rows"]] == list(range(start, start + 64, 16))


def test_without_symbols_there_are_still_blocks_and_loops(sampled):
    _, recording, starts = sampled
    annotation = query("annotate", recording, f"bare+{starts['nest']:#x}")
    assert annotation["lines"] == []
    assert max(annotation["loops"], key=lambda loop: loop["self"])["depth"] == 2
    inside = query("annotate", recording, f"bare+{starts['main'] + 9:#x}")
    assert annotation["function"] in [row["target"] for row in inside["instructions"]]


def test_a_template_needs_no_arguments(tmp_path):
    (tmp_path / "a.cpp").write_text("template <class T> T twice(T x) { return x + x; }\n"
                                    "int main() { return twice(0); }\n")
    tool("g++", tmp_path / "a.cpp", "-o", tmp_path / "a")
    recording = sample_everywhere(tmp_path / "a", "twice<int>")
    assert query("annotate", recording, "twice")["function"] == "twice<int>"


def test_page_faults_fall_on_their_line_without_skid(tmp_path):
    (tmp_path / "a.c").write_text("static volatile char pages[64 << 20];\n"
                                  "int main(void) { for (int i = 0; i < 64 << 20; i += 4096)\n"
                                  "    pages[i] = 1; }\n")
    tool("gcc", "-O2", "-g", tmp_path / "a.c", "-o", tmp_path / "a")
    run("--record", tmp_path / "a.drill", "-e", "minor-faults", "-F", 999, "--", tmp_path / "a")
    annotation = query("annotate", tmp_path / "a.drill", "main", "--event", "minor-faults")
    assert [row["line"] for row in annotation["lines"] if row["self"]] == [3]
    assert annotation["skid"] is None
