import random
import tracemalloc

import pyte
import pytest

from hookline.core.capture import OutputStore
from hookline.core.command_output import CommandOutput
from hookline.core.secrets import MASK, Secrets
from tests.support.project import KEY


@pytest.fixture
def new_output(tmp_path):
    store = OutputStore(tmp_path, 30_000, Secrets({"KEY": KEY}, ["KEY"]))
    return lambda height=24: CommandOutput(store, height)


def fed(output, text, size=2**16):
    data = text.encode()
    for start in range(0, len(data), size):
        output.write(data[start : start + size])
    return output.take()


BAR = "".join(f"\r\x1b[32m{'━' * (n // 300)}\x1b[0m {n}" for n in range(1, 1501))
CASES = {
    "bars": (f"{BAR}\nwarning\n{BAR}\n", "━━━━━ 1500\nwarning\n━━━━━ 1500\n"),
    "plain": ("a\tb  \n\n\0c\n\n", "a\tb  \n\n\0c\n\n"),
    "crlf": ("a\r\nb\r\r\n", "a\nb\n"),
    "shorter frame": ("hello\rj", "jello"),
    "spinner": ("wait |\b/\b-\bdone", "wait done"),
    "overstrike": ("N\bN_\bo", "No"),
    "npm": ("⠙\x1b[1G\x1b[0K⠹\x1b[1G\x1b[0Kadded 3\n", "added 3\n"),
    "cargo": ("  Building [> ]\r\x1b[K  Compiling a\n  Building\r\x1b[K", "  Compiling a\n"),
    "docker": ("a: wait\nb: wait\n\x1b[2A\x1b[2K\ra: done\r\x1b[2B", "a: done\nb: wait\n"),
    "rich": ("\x1b[?25la 1\nb 1\r\x1b[2K\x1b[1A\x1b[2Ka 2\nb 2\n\x1b[?25h", "a 2\nb 2\n"),
    "link": ("\x1b]0;title\a\x1b]8;;file:///a\x1b\\name\x1b]8;;\x1b\\\n", "name\n"),
    "title left open": ("\x1b]0;title\nerror\n", "\nerror\n"),
    "sgr0": ("a\x1b(B\x1b[m\x0f\ab", "ab"),
    "alternate screen": ("a\n\x1b[?1049h\x1b[2J\x1b[Hmenu\x1b[?1049lb\n", "a\nb\n"),
    "still on it": ("a\n\x1b[?1049h\x1b[2;3Hmenu", "a\n\n  menu"),
    "clear": ("old\nolder\n\x1b[H\x1b[2J\x1b[3Jnew\n", "new\n"),
    "saved cursor": ("a \x1b71%\x1b8done", "a done"),
    "wide": ("日本語\rabc", "abc 語"),
    "accent": ("e\u0301x\by", "e\u0301y"),
    "long line": ("x" * 5000 + "\ry", "y" + "x" * 4999),
    "coloured key": (f"{KEY[:5]}\x1b[1m{KEY[5:]}\n", f"{MASK}\n"),
}


@pytest.mark.parametrize("size", [1, 7, 2**16])
@pytest.mark.parametrize(("printed", "left"), CASES.values(), ids=CASES)
def test_output_is_what_a_terminal_leaves_however_it_is_split(new_output, printed, left, size):
    assert fed(new_output(), printed, size) == left


def test_a_key_that_is_partly_overwritten_stays_hidden(new_output):
    assert KEY[2:] not in fed(new_output(), f"{KEY}\r##")


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_terminal_emulator(new_output, seed):
    rng = random.Random(seed)
    words = ["ab", "cdefg", "é✓", " ", "\t", "\r\n", "\r\n", "\r", "\b", "\x1b[31m", "\x1b]0;t\a"]
    words += [f"\x1b[{n}{command}" for command in "ABCDEFGKJXP@" for n in ("", 1, 2)]
    words += ["\x1b[H", "\x1b[3;4H", "\x1b[2d"]
    for _ in range(60):
        printed = "".join(rng.choices(words, k=40))
        screen = pyte.HistoryScreen(400, 5, history=100)
        pyte.Stream(screen).feed(printed)
        if screen.history.top:  # Only here can the cursor go up into the scrollback.
            continue
        left = fed(new_output(5), printed, rng.choice([1, 5, 999])).expandtabs()
        assert trimmed(left.split("\n")) == trimmed(screen.display), repr(printed)


def trimmed(lines):
    return "\n".join(line.rstrip() for line in lines).rstrip()


def test_pieces_show_a_prompt_and_repeat_only_what_was_redrawn(new_output):
    output = new_output()
    assert fed(output, "Welcome\nName: ") == "Welcome\nName: "
    assert fed(output, "") == ""
    assert fed(output, "Al\r\n> a\n  b\n") == "Al\n> a\n  b\n"
    assert fed(output, "\x1b[2A \x1b[B\r>\n") == "  a\n> b\n"


def test_pieces_of_a_long_output_lose_and_repeat_nothing(new_output):
    output = new_output()
    for piece in range(30):
        text = "".join(f"{piece} {line} {KEY}\n" for line in range(400))
        assert fed(output, text) == text.replace(KEY, MASK)


def test_progress_gives_the_new_text_and_the_current_frame(new_output):
    output, seen = new_output(), []
    for data in (b"a\n", b"\x1b[1m1%", b"\r2%"):
        output.write(data)
        seen.append(output.progress())
    assert seen == [("a\n", "a\n"), ("1%", "a\n1%"), ("2%", "a\n2%")]


def test_the_saved_copy_has_no_frames_either(new_output, tmp_path):
    fed(new_output(), "".join(f"working\r\x1b[K\x1b[1mline {n}\x1b[m\n" for n in range(9000)))
    (copy,) = tmp_path.iterdir()
    assert copy.read_text() == "".join(f"line {n}\n" for n in range(9000))


@pytest.mark.parametrize("start", [b"", b"\r", b"\x1b]0;", b"\x1b[", b"\x1b[?1049h", b"a\n\x1b[A"])
def test_memory_is_bounded(new_output, start):
    output = new_output()
    tracemalloc.start()
    output.write(start)
    for _ in range(200):
        output.write(b"1" * 2**16)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    output.take()
    assert peak < 2**21
