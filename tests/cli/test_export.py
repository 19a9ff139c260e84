"""The export formats, each read back by a parser that is not ours where there is one."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import synthetic
from harness import run

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = ["a;b 1\nc", "]]></script><script>x", '"&amp;\x1b\ufffe', os.fsdecode(b"\xff")]

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="Go's pprof is not installed")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return synthetic.shop(tmp_path_factory.mktemp("shop") / "shop.drill")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    recording = synthetic.Recording(1, host=HOSTILE[1])
    for pid, process in enumerate([*HOSTILE, "", "#x"], 1):
        recording.sample(0.5, HOSTILE, process=process, pid=pid)
    return recording.write(tmp_path_factory.mktemp("hostile") / "hostile.drill")


def pprof(recording, folder, *options):
    run("export", recording, "-o", folder / "cpu.pb.gz")
    result = subprocess.run(["go", "tool", "pprof", *options, folder / "cpu.pb.gz"], check=True,
                            capture_output=True, text=True)
    return result.stdout


def flame_frames(recording):
    root = ElementTree.fromstring(run("export", recording, "--format", "svg").stdout)
    assert len(root.findall(f".//{SVG}script")) == 1
    return [(group.get("data-name"),
             *(float(group.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width")))
            for group in root.find(f"{SVG}g[@id='frames']")]


def test_folded(shop):
    result = run("export", shop, "--format", "folded")
    lines = sorted(re.sub("0x[0-9a-f]+", "0x", line) for line in result.stdout.splitlines())
    assert lines == ["app;main;parse 50", "app;main;parse;memcpy 400",
                     "app;main;walk;walk;visit;hash 250", "db;[truncated];libbare.so+0x 100",
                     "db;serve;memcpy 200"]
    assert "5 samples; 3 lost, 2 skipped, 1 truncated" in result.stderr
    assert run("export", shop, "--to", 2).stdout == "app;main;parse;memcpy 400\n"


def test_folded_names_add_no_frames_or_lines(hostile):
    lines = run("export", hostile).stdout.splitlines()
    assert len(lines) == 6
    for line in lines:
        assert line.isprintable() and line.endswith(" 10")
        assert len(line.split(";")) == 5 and all(line.split(";"))


def test_perf_script(shop):
    text = run("export", shop, "--format", "perf-script", "--tid", 101).stdout
    assert re.sub(r"\t *[0-9a-f]+ ", "\t", text) == (
        "worker 100/101 [001] 1003.500000: 250 cpu-clock:\n\thash (inlined)\n\tvisit (/bin/app)\n"
        "\twalk (/bin/app)\n\twalk (/bin/app)\n\tmain (/bin/app)\n\n")


def test_perf_script_names_keep_the_layout(hostile):
    samples = run("export", hostile, "--format", "perf").stdout.split("\n\n")[:-1]
    assert len(samples) == 6
    for sample in samples:
        header, *frames = sample.split("\n")
        assert re.fullmatch(r"[^\s#].* \d+/\d+ \[000\] 1000\.500000: 10 cpu-clock:", header)
        assert len(frames) == 4 and all(line.startswith("\t") for line in frames)


@needs_go
def test_pprof(shop, tmp_path):
    top = pprof(shop, tmp_path, "-top", "-unit=ns")
    assert "Type: cpu" in top and "Duration: 10s" in top and "3 lost" in top
    rows = {name: (int(flat), int(cum)) for flat, cum, name in
            re.findall(r"^ *(\d+)(?:ns)? +\S+ +\S+ +(\d+)ns +\S+ +(.*)$", top, re.M)}
    assert rows["memcpy"] == (600, 600) and rows["main"] == (0, 700)
    assert rows["hash (inline)"] == (250, 250) and rows["walk"] == (0, 250)
    assert "for 300ns" in pprof(shop, tmp_path, "-top", "-unit=ns", "-tagfocus=process=db")
    assert "parse app.c:7" in pprof(shop, tmp_path, "-top", "-lines")


@needs_go
def test_pprof_across_segments(tmp_path):
    recording = synthetic.Recording(1, segment_bytes=1 << 16)
    for i in range(6000):
        recording.sample(i / 6000, ["main", f"step{i % 3000}", "leaf<a>(int)"], 1)
    top = pprof(recording.write(tmp_path / "many.drill"), tmp_path, "-top", "-sample_index=samples")
    assert re.search(r"6000 +100% +100% +6000 +100% +leaf<a>\(int\)", top)


def test_flame_graph_geometry(shop):
    frames = flame_frames(shop)
    _, left, bottom, whole = frames[0]
    found = [(name, round(1000 * (x - left) / whole), round(1000 * width / whole),
              round((bottom - y) / 17)) for name, x, y, width in frames]
    assert found[:6] == [("all", 0, 1000, 0), ("app", 0, 700, 1), ("main", 0, 700, 2),
                         ("parse", 0, 450, 3), ("memcpy", 0, 400, 4), ("walk", 450, 250, 3)]
    assert ("[truncated]", 900, 100, 2) in found


def test_flame_graph_names_stay_text(hostile):
    names = {name for name, *_ in flame_frames(hostile)}
    assert {r"a;b 1\nc", HOSTILE[1], r"\xff"} <= names


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_flame_graph_zoom_and_search(shop):
    """Runs the file's script on a mock of the few DOM calls that it makes."""
    root = ElementTree.fromstring(run("export", shop, "--format", "svg").stdout)
    frames = [{"name": name, "x": x, "width": width} for name, x, _, width in flame_frames(shop)]
    program = """
        const element = values => ({values, getAttribute: key => values[key],
                                    setAttribute: (key, value) => values[key] = value});
        const groups = %r.map(f => ({dataset: f, style: {}, children: [{}, element(f), element({})],
                                     classList: {toggle: (_, on) => on}}));
        const byId = {frames: {children: groups}, reset: {}, search: {}, detail: {}};
        const document = {getElementById: id => byId[id]}, prompt = () => 'WALK';
        %s
        const named = name => groups.find(g => g.dataset.name == name);
        named('parse').onclick();
        console.log(Math.round(named('parse').dataset.width), named('db').style.display);
        byId.search.onclick();
        console.log(byId.search.textContent);
    """ % (frames, root.find(f"{SVG}script").text)
    result = subprocess.run(["node"], input=program, capture_output=True, text=True, check=True)
    assert result.stdout == "1180 none\nWALK: 25.0%\n"
