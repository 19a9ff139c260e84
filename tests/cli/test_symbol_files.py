"""Names for every instruction of real compilers' output, against LLVM's and binutils' tools."""

import collections
import json
import os
import random
import re
import shutil
import subprocess

import pytest

import harness

NAME_ADDRESSES = harness.DRILLTOP.parent / "tests" / "unit" / "symbol" / "name_addresses"
FOUND, STRIPPED = 1, 2
CHAIN = ["hidden_work", "middle_step", "inner_step"]

Naming = collections.namedtuple("Naming", "state start size functions places")

pytestmark = pytest.mark.skipif(not NAME_ADDRESSES.exists(), reason="the unit tests are not built")


def needs(*tools):
    for name in tools:
        if shutil.which(name) is None:
            pytest.skip(f"{name} is not installed")


def tool(*command, **options):
    needs(command[0])
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=120,
                          **options).stdout


def lines_of(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def name(program, addresses, *debug_dirs):
    namings = []
    output = tool(NAME_ADDRESSES, program, *debug_dirs, input=lines_of(addresses), errors="replace")
    for line in output.split("\n")[:-1]:
        words = line.split("\t")
        places = [(os.path.basename(file), int(row)) for file, row in zip(words[4::3], words[5::3])]
        namings.append(Naming(*map(int, words[:3]), words[3::3], places))
    assert len(namings) == len(addresses)
    return namings


def code_of(program, pattern=""):
    """Each byte's address in the functions whose symbols match."""
    symbols = re.findall(r"^(\w+) (\w+) [tTwW] (.*)$", tool("nm", "-S", program), re.MULTILINE)
    return [int(start, 16) + offset for start, size, symbol in symbols
            if re.search(pattern, symbol) for offset in range(int(size, 16))]


def chains(program, addresses, *debug_dirs):
    return [naming.functions for naming in name(program, addresses, *debug_dirs)]


def build_id_path(folder, program):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", program))[1]
    path = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def assert_places_match_llvm(program, addresses):
    output = tool("llvm-symbolizer", "--output-style=JSON", "-e", program,
                  input=lines_of(addresses))
    compared = 0
    for address, naming, line in zip(addresses, name(program, addresses), output.splitlines()):
        frames = json.loads(line)["Symbol"][::-1]
        if frames[-1]["Line"] != 0:
            expected = [(os.path.basename(frame["FileName"]), frame["Line"]) for frame in frames]
            assert naming.places == expected, hex(address)
            compared += 1
    assert compared > len(addresses) / 2


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0 -g"),
    ("gcc", "-O2 -gdwarf-4 -no-pie"),
    ("gcc", "-O3 -gdwarf-5 -gz"),
    ("gcc", "-O2 -gdwarf-4 -gz=zlib-gnu"),
    ("gcc", "-O2 -g -Wl,--compress-debug-sections=zstd"),
    ("gcc", "-O2 -g -flto"),
    ("gcc", "-O2 -g -static"),
    ("clang", "-O2 -gdwarf-4"),
    ("clang", "-O2 -gdwarf-5 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld"),
    ("clang", "-O2 -gline-tables-only"),
])
def test_inline_chains_and_lines_are_addr2lines(build, compiler, flags):
    needs(compiler)
    program = build("names.c", *flags.split(), compiler=compiler)
    addresses = code_of(program, "^hidden_work")
    # binutils 2.40 misses the inlined calls in clang's DWARF 5.
    oracle = "addr2line" if compiler == "gcc" else "llvm-addr2line"
    output = tool(oracle, "-afi", "-e", program, input=lines_of(addresses))
    namings = name(program, addresses)
    for naming, block in zip(namings, re.split(r"^0x\w+\n", output, flags=re.MULTILINE)[1:]):
        frames = re.findall(r"^(\w+).*\n.*:(\d+|\?)", block, re.MULTILINE)[::-1]
        assert naming.functions == [function for function, _ in frames]
        assert [row for _, row in naming.places] == [int(row.strip("?") or 0) for _, row in frames]
    assert CHAIN in [naming.functions for naming in namings]


@pytest.mark.parametrize("compiler, flags",
                         [("g++", "-O2"), ("g++", "-O2 -flto"), ("clang++", "-O2")])
def test_cxx_names_are_qualified_and_plain(build, compiler, flags):
    needs(compiler)
    program = build("names.cpp", "-g", *flags.split(), compiler=compiler)
    assert ["shapes::describe", "shapes::Box<int>::fill", "shapes::file_local",
            "shapes::(anonymous namespace)::Private::touch"] in chains(program, code_of(program))
    assert {chain[0] for chain in chains(program, code_of(program, "^_ZN6shapes8describe"))} == {
        "shapes::describe"}
    assert_places_match_llvm(program, code_of(program))


@pytest.mark.parametrize("flags, method", [
    ((), r"<?names::engine::Wheel>?::turn"),
    (("-Csymbol-mangling-version=v0",), r"<names::engine::Wheel>::turn"),
])
def test_rust(build, flags, method):
    needs("rustc")
    program = build("names.rs", "-O", "-g", *flags, compiler="rustc")
    found = chains(program, code_of(program, "5drive"))
    assert {chain[0] for chain in found} == {"names::engine::drive"}
    assert any(re.fullmatch(method, chain[1]) for chain in found if len(chain) > 1)
    assert_places_match_llvm(program, code_of(program)[::97])


def test_go_with_and_without_symbols(tmp_path):
    program = tmp_path / "names"
    tool("go", "build", "-o", program, harness.WORKLOADS / "names.go")
    assert ["main.cold", "main.step"] in chains(program, code_of(program, r"^main\.cold"))
    addresses = code_of(program, r"^(main|os)\.\w+$|^runtime\.memmove")[::13]
    expected = [chain[:1] for chain in chains(program, addresses)]
    tool("strip", program)
    assert chains(program, addresses) == expected


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fuse-ld=bfd"),
    ("gcc", "-fno-builtin -Wl,-z,now"),
    ("gcc", "-fuse-ld=gold -no-pie"),
    ("gcc", "-fuse-ld=lld"),
    ("gcc", "-fuse-ld=mold"),
    ("x86_64-linux-gnu-gcc", "-fcf-protection -Wl,-z,ibtplt"),
    ("aarch64-linux-gnu-gcc", "-O1"),
    ("aarch64-linux-gnu-gcc", "-no-pie -Wl,-z,force-bti,-z,pac-plt"),
])
def test_plt_stubs(build, compiler, flags):
    needs(compiler, *(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    program = build("names.c", *flags.split(), compiler=compiler)
    listing = tool(compiler.replace("gcc", "objdump"), "-d", program)
    stubs = re.findall(r"\t(?:call|bl)\s+(\w+) <(\w+)[@$]plt(?:got)?>", listing)
    assert {"clock", "strtod"} <= {function for _, function in stubs}
    for offset in (0, 5):
        assert chains(program, [int(address, 16) + offset for address, _ in stubs]) == [
            [f"{function}@plt"] for _, function in stubs]


def test_plt_stubs_of_ifuncs_in_a_static_program(build):
    program = build("names.c", "-O2", "-g", "-static")
    size, start = re.search(r" \.i?plt +(\w+) +(\w+)", tool("objdump", "-h", program)).groups()
    assert ["strlen@plt"] in chains(program, range(int(start, 16), int(start, 16) + int(size, 16)))


@pytest.fixture
def split(build, tmp_path):
    """split(FLAGS) gives a stripped program, its debug file elsewhere, and hidden_work's code."""
    def split_program(*flags):
        whole = build("names.c", "-O2", "-g", *flags)
        (tmp_path / "bin").mkdir(exist_ok=True)
        program, debug = tmp_path / "bin" / "names", tmp_path / "symbols.dbg"
        tool("objcopy", "--only-keep-debug", "--compress-debug-sections", whole, debug)
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", whole, program)
        return program, debug, code_of(whole, "^hidden_work")

    return split_program


def test_a_stripped_function_has_its_range_and_no_name(split):
    program, _, addresses = split("-shared", "-fPIC", "-DLIBRARY")
    for naming in name(program, addresses):
        assert naming == Naming(STRIPPED, addresses[0], len(addresses), [], [])


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("place", ["bin", "bin/.debug", "dir"])
def test_debuglink_is_followed_to_the_right_file_only(split, build, tmp_path, build_id, place):
    program, debug, addresses = split(f"-Wl,--build-id={build_id}")
    (tmp_path / place).mkdir(exist_ok=True)
    linked = tmp_path / place / debug.name
    other = build("names.c", "-O2", "-g", f"-Wl,--build-id={build_id}", "-DHIDDEN=other")
    shutil.copy(other, linked)
    assert name(program, addresses, tmp_path / "dir")[0].state == STRIPPED
    shutil.copy(debug, linked)
    assert CHAIN in chains(program, addresses, tmp_path / "dir")


def test_debug_dirs_are_searched_by_build_id(split, tmp_path):
    program, debug, addresses = split()
    (tmp_path / "flat").mkdir()
    shutil.copy(debug, tmp_path / "flat" / "any name")
    shutil.copy(debug, build_id_path(tmp_path / "tree", program))
    shutil.copy(debug, build_id_path(tmp_path / "package" / "usr/lib/debug", program))
    for folder in ("flat", "tree", "package"):
        assert CHAIN in chains(program, addresses, tmp_path / "absent", tmp_path / folder)


def test_minidebuginfo(split, tmp_path):
    program, debug, addresses = split()
    tool("objcopy", "--strip-all", "--keep-symbol=hidden_work", debug, tmp_path / "mini")
    tool("xz", tmp_path / "mini")
    tool("objcopy", f"--add-section=.gnu_debugdata={tmp_path / 'mini.xz'}", program)
    assert chains(program, addresses) == [["hidden_work"]] * len(addresses)


def test_dwz_and_a_fifo_in_place_of_its_common_file(build, tmp_path):
    whole = build("names.cpp", "-g", "-O2", compiler="g++")
    addresses = code_of(whole)[::3]
    for copy in ("a", "b"):
        shutil.copy(whole, tmp_path / copy)
    tool("dwz", "-m", "common", "a", "b", cwd=tmp_path)
    assert name(tmp_path / "a", addresses) == name(whole, addresses)
    (tmp_path / "common").unlink()
    os.mkfifo(tmp_path / "common")
    assert [chain[0] for chain in chains(tmp_path / "a", addresses)] == [
        chain[0] for chain in chains(whole, addresses)]


def test_fifos_and_link_loops_in_place_of_debug_files(split, tmp_path):
    program, debug, addresses = split()
    os.mkfifo(program.parent / debug.name)
    (program.parent / ".debug").symlink_to(".debug")
    build_id_path(tmp_path / "dir", program).symlink_to("/dev/zero")
    assert name(program, addresses, tmp_path / "dir")[0].state == STRIPPED


@pytest.mark.parametrize("compiler, flags, packer", [
    ("gcc", "-gdwarf-5", None),
    ("gcc", "-gdwarf-4 -fno-reorder-functions -fno-reorder-blocks-and-partition", "dwp"),
    ("g++", "-gdwarf-4 -gz", None),
    ("clang", "-gdwarf-5", "llvm-dwp"),
    ("clang++", "-gdwarf-5 -ffunction-sections", None),
    ("clang++", "-gdwarf-4", "llvm-dwp"),
])
def test_split_dwarf_gives_what_whole_dwarf_does(tmp_path, compiler, flags, packer):
    is_cxx = compiler.endswith("++")
    # The first unit moves the second's addresses and ranges away from the start of their tables.
    first = tmp_path / ("first.cpp" if is_cxx else "first.c")
    first.write_text("static int twice(int x) { return x > 3 ? x * x : x / 7; }\n"
                     "int first(int x, int *y) { while (*y < x) *y += twice(*y); return x; }\n")
    sources = [first, harness.WORKLOADS / ("names.cpp" if is_cxx else "names.c")]
    for folder, more in (("whole", []), ("split", ["-gsplit-dwarf"])):
        (tmp_path / folder).mkdir()
        tool(compiler, "-O2", "-g", *flags.split(), *more, "-c", *sources, cwd=tmp_path / folder)
        tool(compiler, "first.o", "names.o", "-o", "p", cwd=tmp_path / folder)
    addresses = code_of(tmp_path / "whole/p")
    expected = name(tmp_path / "whole/p", addresses)
    assert max(len(naming.functions) for naming in expected) >= 3
    if packer is not None:
        tool(packer, "first.dwo", "names.dwo", "-o", "p.dwp", cwd=tmp_path / "split")
        for dwo in tmp_path.glob("split/*.dwo"):
            dwo.unlink()
    assert name(tmp_path / "split/p", addresses) == expected

    (tmp_path / "split/p").rename(tmp_path / "p")
    (tmp_path / "split").rename(tmp_path / "moved")
    assert name(tmp_path / "p", addresses) != expected
    assert name(tmp_path / "p", addresses, tmp_path / "moved") == expected


def test_split_dwarf_gives_lines_with_a_fifo_in_place_of_its_dwo_file(tmp_path):
    tool("gcc", "-g", "-gsplit-dwarf", harness.WORKLOADS / "names.c", "-o", "p", cwd=tmp_path)
    (dwo,) = tmp_path.glob("*.dwo")
    dwo.unlink()
    os.mkfifo(dwo)
    naming = name(tmp_path / "p", code_of(tmp_path / "p", "^hidden_work"))[0]
    assert (naming.functions, naming.places[0][0]) == (["hidden_work"], "names.c")


@pytest.mark.parametrize("source, compiler", [("names.c", "gcc"), ("names.cpp", "g++")])
def test_damaged_files_are_survived(build, tmp_path, source, compiler):
    whole = build(source, "-g", "-O2", compiler=compiler)
    addresses = lines_of(code_of(whole)[::7])
    sound = whole.read_bytes()
    chance = random.Random(5)
    answered = 0
    for _ in range(int(os.environ.get("DRILLTOP_FUZZ_ROUNDS", 60))):
        damaged = bytearray(sound)
        reach = chance.choice([2500, len(sound)])  # the section headers are at the end
        for _ in range(chance.choice([1, 10, 100])):
            damaged[-1 - chance.randrange(reach)] = chance.choice([0, 255, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged)
        result = subprocess.run([NAME_ADDRESSES, tmp_path / "damaged"], input=addresses.encode(),
                                capture_output=True, timeout=30)
        assert result.returncode in (0, 1) and not result.stderr, result.stderr
        answered += result.returncode == 0
    assert answered > 0
