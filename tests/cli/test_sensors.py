"""Sensors through the real libsensors, which a private mount namespace shows made-up boards."""

import os
import subprocess

import pytest

import harness

UNSHARE = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
WITH_SENSORS = harness.ROOT.parent / "shared" / "with-sensors"

pytestmark = pytest.mark.skipif(
    subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0,
    reason="this needs a mount namespace",
)


def make_board(tmp_path, **files):
    """Returns the chip's folder, and the command prefix that puts it in /sys/class."""
    chip = tmp_path / "class" / "hwmon" / "hwmon0"
    chip.mkdir(parents=True)
    for name, text in files.items():
        (chip / name).write_text(f"{text}\n")
    script = 'mount --bind "$0" /sys/class && exec "$@"'
    return chip, [*UNSHARE, "sh", "-c", script, tmp_path / "class"]


def record(tmp_path, prefix, *args):
    """Each metric's values, and what drilltop said."""
    recording = tmp_path / "run.drill"
    said = harness.run("--headless", "--record", recording, *args, prefix=prefix).stderr
    series = harness.query("counters", recording)["series"]
    return {one["name"]: [value for _, value in one["points"]] for one in series}, said


def test_a_reading_is_followed(tmp_path):
    chip, prefix = make_board(tmp_path, name="board", temp1_input=40500, temp1_label="CPU die")
    script = f"sleep 0.7; echo 81000 >{chip}/temp1_input; sleep 1.2"
    values, _ = record(tmp_path, prefix, "--", "sh", "-c", script)
    known = [value for value in values["sensor.board-virtual-0.CPU_die"] if value is not None]
    assert (known[0], known[-1]) == (40.5, 81)


def test_no_sensors_is_said_once(tmp_path):
    _, prefix = make_board(tmp_path)
    values, _ = record(tmp_path, prefix, "--duration", "0.6")
    assert not any(name.startswith("sensor.") for name in values)
    assert harness.run("info", tmp_path / "run.drill").stdout.count("No sensors") == 1


def test_limits_of_zero_are_no_limits(tmp_path, terminal):
    _, prefix = make_board(tmp_path, name="board", temp1_input=40500, temp1_max=0, temp1_crit=0,
                           temp1_min=0)
    values, _ = record(tmp_path, prefix, "-i", "50ms", "--", "sleep", "0.5")
    assert set(values["sensor.board-virtual-0.temp1"]) - {None} == {40.5}
    terminal.start(tmp_path / "run.drill", "--ascii", "--charts", "sensor.*")
    terminal.expect(b"40.5 C")
    terminal.type(b"q")
    terminal.finish()
    assert b"nan" not in terminal.output and b"inf" not in terminal.output


@pytest.mark.threads
def test_a_sensor_that_hangs_for_ever_holds_up_nothing(tmp_path):
    chip, prefix = make_board(tmp_path, name="board", temp1_input=10000, temp2_input=20000)
    os.mkfifo(tmp_path / "pipe")
    script = f"sleep 0.5; mv {tmp_path}/pipe {chip}/temp1_input; echo 25000 >{chip}/temp2_input"
    with open(tmp_path / "pipe", "r+b", buffering=0):
        values, said = record(tmp_path, prefix, "--", "sh", "-c", f"{script}; sleep 2.4")
    hung = values["sensor.board-virtual-0.temp1"]
    assert 10 in hung and hung[-1] is None
    assert values["sensor.board-virtual-0.temp2"][-1] == 25
    assert None not in values["mem.used"]
    assert "temp1 is slow" in said


@pytest.mark.skipif(not WITH_SENSORS.exists(), reason="the captures of real boards are absent")
def test_real_boards(tmp_path):
    values, _ = record(tmp_path, [WITH_SENSORS], "--duration", "1")
    last = {name: points[-1] for name, points in values.items() if name.startswith("sensor.")}
    assert len(last) == 18
    assert last["sensor.coretemp-isa-0000.Physical_id_0"] == 55
    assert last["sensor.coretemp-isa-0001.Core_3"] == 50
    assert last["sensor.nct6779-virtual-0.fan2"] == 1098
    assert last["sensor.nct6779-virtual-0.in1"] == 1.024
    assert last["sensor.applesmc-isa-0300.Left_side"] == 0
