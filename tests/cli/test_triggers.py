"""--trigger on real runs. When one fires is covered interval by interval in test_watch.c."""

import os
import re
import signal
import subprocess
from datetime import datetime

import pytest

from harness import DRILLTOP, needs_root, query, run, wait_for
from test_sensors import make_board

ALWAYS = "mem.used > 1K"


def files_in(folder):
    return sorted(folder.glob("trigger-*.drill"))


def story(path):
    return query("info", path)["notices"][0]["text"]


@needs_root
@pytest.mark.alone
def test_a_hot_sensor_saves_the_stretch_around_it_while_the_run_goes_on(build, spawn, tmp_path):
    chip, prefix = make_board(tmp_path, name="board", temp1_input=40000, temp1_label="CPU die")
    phases = build("phases.c", "-O2", "-g")
    script = (f"{phases} alpha:1200; echo 81000 >{chip}/temp1_input; {phases} beta:1500; "
              "exec cat")
    process = spawn(*prefix, DRILLTOP, "--record", tmp_path / "all.drill", "-i", "50ms",
                    "--trigger", "sensor.board-*.CPU die > 80°C for 200ms", "--trigger-before",
                    "1.5s", "--trigger-after", "200ms", "--trigger-cooldown", "1s", "--", "sh",
                    "-c", script, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    [saved] = wait_for(lambda: files_in(tmp_path), "the trigger's file")
    said = process.communicate(timeout=30)[1]
    assert process.returncode == 0 and f"trigger saved {saved}" in said
    assert files_in(tmp_path) == [saved] and "waits for one" not in said

    info = query("info", saved)
    fired = re.fullmatch(r"The trigger '.*200ms' fired at (\S+), with .*CPU_die at 81°C\.",
                         story(saved))[1]
    fired_s = (datetime.fromisoformat(fired) - datetime.fromisoformat(info["start_time"]))
    assert info["duration_s"] - fired_s.total_seconds() == pytest.approx(0.2, abs=0.003)
    [series] = query("counters", saved, "--metric", "sensor.*")["series"]
    assert {40, 81} <= {value for _, value in series["points"]}

    whole = tmp_path / "all.drill"
    from_s = (info["start_monotonic_ns"] - query("info", whole)["start_monotonic_ns"]) / 1e9
    window = ("--from", f"{from_s:.9f}", "--to", f"{from_s + info['duration_s']:.9f}")
    rows = query("report", saved)["rows"]
    assert "spin_beta" in {row["name"] for row in rows}
    assert sum(row["self"] for row in rows) == query("report", whole, *window)["total"]
    assert query("processes", saved, "--comm", "phases")["rows"]


@pytest.mark.parametrize("trigger, message", [
    ("sched.runqueue > 8", "did you mean sched.run_queue?"),
    ("cpu.busy > 8G", "give a number in its unit, percent"),
    ("heap.live > 1M", "no metric here matches"),
    ("cpu.busy", "in quotes"),
])
def test_a_trigger_that_cannot_fire_stops_the_run_before_it_starts(trigger, message, tmp_path):
    result = run("--record", "a.drill", "--trigger", trigger, "--trigger-dir", "new", "--", "touch",
                 "ran", status=2, cwd=tmp_path)
    assert message in result.stderr and list(tmp_path.iterdir()) == []


def test_every_metric_is_taken_and_late_ones_are_warned_of(tmp_path):
    run("--record", "a.drill", "--duration", "150ms", "-i", "50ms", cwd=tmp_path)
    names = [metric["name"] for metric in query("info", tmp_path / "a.drill")["metrics"]]
    triggers = [f"--trigger={name} < -1e9" for name in [*names, "net.lo.rz"]]
    said = run("--headless", "--duration", "150ms", "-i", "50ms", *triggers, cwd=tmp_path).stderr
    assert "matches 'net.lo.rz'" in said and "waits for one" in said
    assert "no trigger fired" in said and files_in(tmp_path) == []


def test_a_stop_saves_and_old_files_make_room(spawn, tmp_path):
    folder = tmp_path / "incidents"
    folder.mkdir()
    old = [folder / f"trigger-2001010{day}-000000-cpu.busy.drill" for day in (1, 2)]
    renamed = folder / "trigger-keep.drill"
    for age, path in enumerate([renamed, *old]):
        path.write_bytes(b"")
        os.truncate(path, 40 << 20)
        os.utime(path, (age, age))
    config = tmp_path / "config.ini"
    config.write_text(f"trigger = {ALWAYS}\ntrigger = cpu.busy >= 0%\ntrigger-dir = {folder}\n"
                      "trigger-max-size = 60M\ninterval = 50ms\n")
    process = spawn(DRILLTOP, "--headless", "--config", config, stderr=subprocess.PIPE, text=True)
    for _ in range(2):
        assert any("fired at" in line for line in process.stderr)
    process.send_signal(signal.SIGTERM)
    said = process.stderr.read()
    assert process.wait(30) == 0 and "deleted 1 older" in said and "saved 2 files" in said

    assert renamed.exists() and [path.exists() for path in old] == [False, True]
    [used] = folder.glob("trigger-*-mem.used.drill")
    assert f"'{ALWAYS}' fired" in story(used) and "the run ended" in story(used)
    assert query("info", used)["complete"] and used.stat().st_mode & 0o777 == 0o600


def test_a_folder_that_takes_no_files_is_said(spawn, tmp_path):
    assert "--trigger-dir" in run("--headless", "--trigger", ALWAYS, "--trigger-dir", "/dev/null",
                                  status=1).stderr
    folder = tmp_path / "gone"
    process = spawn(DRILLTOP, "--record", tmp_path / "a.drill", "--trigger", ALWAYS, "-i", "50ms",
                    "--trigger-dir", folder, stderr=subprocess.PIPE, text=True)
    assert any("fired at" in line for line in process.stderr)
    folder.rmdir()
    folder.touch()
    process.terminate()
    assert "trigger not saved" in process.stderr.read() and process.wait(30) == 1
    assert query("info", tmp_path / "a.drill")["complete"]
