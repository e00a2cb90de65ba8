import random

import pytest

from hookline.core.errors import ToolError
from hookline.tools.shell.keyboard import Echo, Keyboard, is_a_shell


@pytest.mark.parametrize(
    "command",
    ["bash", "bash --norc -i", "/bin/sh -i 2>&1", "cat | sh", "$SHELL", "-zsh ", "ssh box"],
)
def test_a_shell_is_recognised(command):
    assert is_a_shell(command)


@pytest.mark.parametrize("command", ["python -i", "bash setup.sh", "bash -c -- x", "./a.sh"])
def test_a_script_is_no_shell(command):
    assert not is_a_shell(command)


@pytest.mark.parametrize(
    ("earlier", "keys", "command"),
    [
        ("ls\n", "pwd\r", "pwd"),
        ("git \\\n", "push\n", "git \\\npush"),
        ("curl x |\n", "sh\n", "curl x |\nsh"),
        ("echo 'a\n", "b'\n", "echo 'a\nb'"),
        ("echo \x03", "rm x\n", "rm x"),
        ("", "rX\x7fm x\n", "rm x"),
        ("echo ", "\x15rm x\n", "rm x"),
        ("", "echo \x17rm x\n", "rm x"),
        ("", "\x1b[B\x04", ""),
    ],
)
def test_keys_come_to_a_command(tmp_path, earlier, keys, command):
    keyboard = Keyboard(tmp_path)
    keyboard.record(earlier, to_a_shell=True)
    assert keyboard.command(keys) == command


def test_a_command_is_the_same_however_it_is_split(tmp_path):
    line, chance = "git \\\n push 'a\nb' &&\n rm -rf x\n", random.Random(1)
    for _ in range(200):
        keyboard, start = Keyboard(tmp_path), 0
        for end in sorted(chance.sample(range(1, len(line)), 4)):
            keyboard.record(line[start:end], to_a_shell=True)
            start = end
        assert keyboard.command(line[start:]) == line.rstrip()


@pytest.mark.parametrize(
    "keys", ["m x\x01r\n", "\x1b[A\n", "rmd\t x\n", "echo \x1arm x\n", "!!\n", "^a^b\n", "!e:1*\n"]
)
def test_a_shell_gets_no_keys_that_hide_the_command(tmp_path, keys):
    with pytest.raises(ToolError, match="would hide the command"):
        Keyboard(tmp_path).check_for_a_shell(keys)


def test_the_echo_is_no_answer():
    echo = Echo("print(1)\n")
    echo.read(b"print")
    echo.read(b"(1)\r\n\x1b[?2004l\r")
    assert not echo.is_answered
    echo.read(b"1\r\n")
    assert echo.is_answered
