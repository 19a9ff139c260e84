"""--log beside the screen."""

from harness import wait_for


def test_the_log_stays_off_the_screen(screen, tmp_path):
    log = tmp_path / "screen.log"
    screen.start("--log", log, environment="G_MESSAGES_DEBUG=all")
    screen.expect("CPU busy")
    wait_for(lambda: "counters: stat is open" in log.read_text(), "the log")
    assert "counters:" not in screen.text() and "DEBUG" not in screen.text()
    screen.keys("q")
    wait_for(lambda: log.read_text().endswith("exit status 0\n"), "the log's end")
