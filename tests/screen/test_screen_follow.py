"""The screen over a folder that is being written."""

import subprocess

import harness


@harness.needs_root
def test_following_outlasts_the_recorder(screen, phases, spawn, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    screen.start("--follow", folder, size=(120, 30))
    screen.expect("FOLLOW")
    for phase in ("alpha", "beta"):
        recorder = spawn(harness.DRILLTOP, "--record", folder, "--", phases, f"{phase}:60000",
                         stdout=subprocess.DEVNULL)
        screen.expect(rf"FOLLOW (?!ended)[\s\S]*spin_{phase} +phases")
        recorder.terminate()
        recorder.wait(60)
        screen.expect("FOLLOW ended")
