"""The screen groups and narrows by the labels of a profile that only its collector knows."""


def test_hotspots_step_through_the_labels_and_narrow(screen, orders):
    screen.start("--replay", orders, "--from", 0, "--to", 20)
    screen.expect(r"orders: ")
    screen.keys("Enter")
    screen.expect(r"66\.7%.*boil")
    screen.keys(*"g" * 7)
    screen.expect(r"(?i)dish.*\n.*66\.7%.*soup.*\n.*22\.2%.*salad.*\n.*11\.1%.*\[none\]")
    screen.keys("g")
    screen.expect(r"(?i)waiter.*\n.*66\.7%.*alice.*\n.*22\.2%.*bob")
    screen.keys("g")
    screen.expect(r"(?i)origin.*\n.*66\.7%.*visit_table.*\n.*22\.2%.*answer_phone")
    screen.keys("Down", "Enter")
    screen.expect(r"answer_phone(.|\n)*orders: 40, exact(.|\n)*100\.0%.*chop")
    screen.keys("Escape")
    screen.expect("visit_table")
    screen.keys("g")
    screen.expect(r"66\.7%.*boil")


def test_a_diff_steps_through_the_labels_and_narrows(screen, orders):
    screen.start("--replay", orders, "--from", 10, "--to", 20)
    screen.expect(r"orders: ")
    screen.keys("d")
    screen.expect(r"before(.|\n)*boil")
    screen.keys(*"ggg")
    screen.expect(r"(?i)dish.*\n.*soup")
    screen.keys("g")
    screen.expect(r"(?i)waiter.*\n.*alice")
    screen.keys("g")
    screen.expect(r"(?i)origin.*\n.*visit_table")
    screen.keys("Enter")
    screen.expect(r"orders: 90, exact(.|\n)*100\.0%.*boil")
