"""Keypads, and text and commands typed in other scripts."""

import pytest

from cli import synthetic
from harness import query

NAMES = ["ЗагрузкаДанных", "υπολογισμός", "计算总数", "plain"]
KEYPAD = b"".join(b"\033O%c" % letter for letter in b"pqrstuvwxyjkmno")


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    recording = synthetic.Recording(10)
    for step in range(40):
        name = NAMES[step % len(NAMES)]
        recording.sample(step / 4, [name], pid=100 + step % len(NAMES), process=name)
    return recording.write(tmp_path_factory.mktemp("keys") / "scripts.drill")


def search(screen, recording, environment=""):
    screen.start(recording, environment=environment)
    screen.expect("REPLAY")
    screen.keys("a", "Enter")
    screen.expect("plain")
    screen.keys("/")
    screen.expect("Search:")


@pytest.mark.parametrize("term", ["xterm-256color", "tmux-256color", "screen", "vt100", "linux"])
def test_the_keypad_types_its_characters(screen, scripts, term):
    search(screen, scripts, f"TERM={term}")
    assert screen.ask("keypad_flag") == "0"
    # Between them are F2 with Shift, the middle key, and a plus with a modifier.
    screen.send(KEYPAD + b"\033O2Q\033OE\033O2k")
    screen.expect(r"Search: 0123456789\*\+-\./\+ ")
    screen.send(b"\033OM?")
    screen.expect("Moving")


def test_a_search_ignores_case_in_any_script(screen, scripts):
    search(screen, scripts)
    for typed, found in [("загрузкад", NAMES[0]), ("ΥΠΟΛΟΓΙΣΜΟΣ", NAMES[1]), ("总数", NAMES[2]),
                         ("ＰＬＡ", NAMES[3])]:
        screen.send(f"\x15{typed}語\x7f".encode())
        screen.expect(f"Search: {typed} ")
        assert [name for name in NAMES if name in screen.text()] == [found]


def test_the_end_of_long_wide_text_fills_the_prompt(screen, scripts):
    search(screen, scripts)
    screen.send(("語" * 70 + "終").encode())
    screen.expect("Search: 語{33,34}終")


@pytest.mark.parametrize("write, yes, leave", [("ц", "н", "й"), ("ς", "υ", ";"), ("ｗ", "ｙ", "ｑ")])
def test_commands_work_in_another_layout(screen, scripts, tmp_path, write, yes, leave):
    (tmp_path / "запись").write_text("earlier")
    screen.start(scripts)
    screen.expect("REPLAY")
    screen.send(f"{write}запись\r".encode())
    screen.expect("Overwrite")
    screen.send(yes.encode())
    screen.expect("Wrote запись")
    screen.send(leave.encode())
    screen.expect("status 0")
    assert query("info", tmp_path / "запись")["complete"]


@pytest.mark.parametrize("glob, name", [("З?гр[а-я]зка*", NAMES[0]), ("??总?", NAMES[2])])
def test_a_glob_takes_whole_characters_in_the_c_locale(scripts, monkeypatch, glob, name):
    monkeypatch.setenv("LC_ALL", "C")
    assert [row["name"] for row in query("report", scripts, "--comm", glob)["rows"]] == [name]
