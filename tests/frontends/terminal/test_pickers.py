from tests.support.emulator import ENTER


def test_a_short_list_filters_and_marks_the_current_choice(terminal):
    screen = terminal()
    screen.say("/effort")
    screen.wait_for("type to filter")
    screen.send("zz")
    screen.wait_for("0 of 5 with 'zz'")
    screen.send(ENTER, "\x15", "ED")
    screen.wait_for("> medium\n  1 of 5 with 'ED'")
    screen.send(ENTER)
    screen.say("/effort")
    screen.wait_for(r"  low\n> medium \(current\)\n  high")
