import asyncio

import pytest

from hookline.commands.server_prompts import bind_arguments
from tests.support.editor import editing
from tests.support.emulator import Emulator
from tests.support.servers import configure, on_loopback


@pytest.fixture(scope="module")
def url():
    with on_loopback("http") as address:
        yield address


@pytest.fixture
def calc(project, url):
    configure(project, calc={"url": url})


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("a.py brief", {"path": "a.py", "style": "brief"}),
        ("a.py", {"path": "a.py"}),
        ("style='very brief' \"a b.py\"", {"path": "a b.py", "style": "very brief"}),
        ("a.py it's Bob's x=1", {"path": "a.py", "style": "it's Bob's x=1"}),
        ("path=a.py path", {"path": "a.py", "style": "path"}),
    ],
)
def test_arguments_go_by_name_or_in_order(typed, values):
    assert bind_arguments(["path", "style"], typed) == (values, "")


@pytest.mark.parametrize("typed", ["@review a.py", "/Review path=a.py", "/calc/review a.py"])
def test_a_servers_prompt_runs_by_its_name(project, model, calc, typed):
    model.script("Done.")
    assert project.chat(typed).stdout == "Done.\n"
    assert "Review a.py closely." in model.last.text


def test_words_that_no_argument_takes_reach_the_model(project, model, calc):
    model.script("Done.")
    project.chat("@review path=a.py mind the quince")
    assert "Review a.py closely." in model.last.text
    assert "mind the quince" in model.last.text


@pytest.mark.parametrize("name", ["review", ".kiro/prompts/review.md"])
def test_a_file_or_a_saved_prompt_comes_first(project, model, calc, name):
    project.write(name, "quince")
    model.script("Done.")
    project.chat("@review a.py")
    assert "quince" in model.last.text
    assert "closely" not in model.last.text


def test_an_unknown_name_is_sent_as_typed(project, model, calc):
    model.script("Done.")
    project.chat("@plum a.py")
    assert "@plum a.py" in model.last.text


def test_a_missing_argument_is_an_error_and_no_turn(project, model, calc):
    run = project.chat("/review")
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    assert not model.requests


def test_the_terminal_takes_the_name_for_no_typo(project, model, calc):
    project.write(".kiro/prompts/reviews.md", "quince")
    model.script("Done.")
    screen = Emulator(project)
    screen.say("/review a.py")
    screen.wait_for("Done")
    screen.child.close()
    assert "Review a.py closely." in model.last.text


def test_an_editor_is_told_of_the_prompts(project, model, calc):
    model.script("Hello.")

    async def scenario():
        async with editing(project) as editor:
            await editor.say(await editor.new(project), "hi")
            return editor.of("available_commands_update")[-1].available_commands

    offered = {command.name: command.description for command in asyncio.run(scenario())}
    assert offered["review"] == "Reviews a file"
