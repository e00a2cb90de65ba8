"""The manual names all that the code has, and nothing that it lacks."""

import re
from pathlib import Path

import click
import pytest

from hookline.commands import dispatch
from hookline.frontends.cli.main import hookline
from hookline.kiro.settings.files import KEYS, Settings
from hookline.kiro.settings.models import ProviderSettings
from hookline.kiro.syntax.shapes import keys_of

TOP = Path(__file__).parents[1]
PAGES = [*TOP.glob("*.md"), *TOP.glob("docs/*.md"), TOP / "examples/README.md"]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def page(name):
    return (TOP / "docs" / name).read_text()


def commands(command=hookline, path="hookline"):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def options(command):
    return [option for option in command.params if isinstance(option, click.Option)]


def test_every_command_and_flag_is_described():
    for path, command in commands():
        if not command.hidden:
            assert path in page("command-line.md")
            for option in (option for option in options(command) if not option.hidden):
                assert any(re.search(rf"{flag}\b", MANUAL) for flag in option.opts), (path, option)


def test_every_flag_in_an_example_exists():
    known = {flag for _, each in commands() for option in options(each) for flag in option.opts}
    lines = re.findall(r"(?:hookline|scripts/run) [^`#\n]*", MANUAL)
    assert {flag for line in lines for flag in re.findall(r"--[\w-]+", line)} <= {*known, "--help"}


def test_every_slash_command_is_described():
    for name in (*dispatch.COMMANDS, *dispatch._TERMINAL_COMMANDS):
        assert re.search(rf"`/{name}\b", page("terminal.md")), name
    for name in dispatch.KIRO_ONLY_COMMANDS:
        assert f"`/{name}`" in page("kiro.md")


def test_the_table_of_settings_has_each_with_its_default():
    listed = dict(re.findall(r"(?m)^\| `([\w.]+)` \| ([^|]*?) ?\|", page("settings.md")))
    defaults = {key: getattr(Settings(), name) for name, key in KEYS.items()}
    written = {
        key: "" if value in (None, {}, ()) else f"`{value}`" for key, value in defaults.items()
    }
    assert listed == {key: text.lower() for key, text in written.items()}


def test_every_trait_of_a_model_is_described():
    assert [key for key in keys_of(ProviderSettings) if key not in page("models.md")] == []


def test_every_tool_and_argument_is_described(project):
    project.agent(tools=["*", "use_aws"])
    table = page("tools.md").partition("## The built-in tools")[2].partition("##")[0]
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \|(.*)", table))
    for tool in (each["function"] for each in project.first_request().body["tools"]):
        for argument in tool["parameters"]["properties"]:
            assert f"`{argument}`" in rows[tool["name"]], tool["name"]


@pytest.mark.parametrize("source", PAGES, ids=lambda path: str(path.relative_to(TOP)))
def test_links_lead_somewhere(source):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", source.read_text()):
        target = source.parent / name if name else source
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name


def test_the_readme_leads_to_every_page():
    readme = (TOP / "README.md").read_text()
    assert [path.name for path in TOP.glob("docs/*.md") if f"docs/{path.name}" not in readme] == []


def test_the_modules_that_contributing_names_exist():
    named = re.findall(r"`([a-z_]+/[a-z_/]*\.py)`", (TOP / "CONTRIBUTING.md").read_text())
    folders = (TOP, TOP / "src/hookline")
    assert len(named) > 50
    assert [name for name in named if not any((top / name).exists() for top in folders)] == []
