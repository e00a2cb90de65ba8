import asyncio
import json
import sys
from pathlib import Path

import pexpect
import pytest

from hookline.core.diagnostics import Findings
from hookline.kiro.settings.lsp import read_lsp_file
from tests.support.editor import editing
from tests.support.project import KEY, is_running
from tests.support.script import call

FILE = ".kiro/settings/lsp.json"
TY = Path(sys.executable).with_name("ty")
REMEMBER, THIS_SESSION, DECLINE = range(3)


def script(text, *suffixes, **fields):
    return {"command": "/bin/sh", "args": ["-c", text], "file_extensions": suffixes, **fields}


def ty(*suffixes, **fields):
    """Real ty, which first notes its process id in the folder that it serves."""
    return script(f"echo $$ >> pids; exec '{TY}' server", *suffixes or ["py"], name="ty", **fields)


def configure(project, **languages):
    project.write(FILE, {"languages": languages or {"python": ty()}})
    project.write("a.py", "def first(): ...\n")


def run(project, *commands, **options):
    return project.converse(*commands, **{"trust_workspace": True, **options})


def states(table):
    return {row.split()[0]: row.split(maxsplit=2)[2] for row in table.splitlines()}


def starts(project):
    return project.read("pids").split()


def test_init_writes_every_default_and_names_what_to_install(project):
    project.environ["PATH"] = str(project.root)
    project.write("main.go")
    seen = run(project, "/code init")
    languages = json.loads(project.read(FILE))["languages"]
    assert {"typescript", "python", "rust", "go", "cpp", "java", "ruby"} < set(languages)
    assert languages["python"]["command"] == "pyright-langserver"
    assert languages["python"]["request_timeout_secs"] == 60
    findings = Findings()
    assert len(read_lsp_file(project.path(FILE), "workspace", findings)) == len(languages)
    assert not findings
    assert seen.notices == [f"Wrote {FILE}."]
    assert "go install" in seen.outcome.splitlines()[0]
    assert states(seen.outcome)["rust"] == "Not installed, and not needed."


def test_init_starts_every_language_of_a_mixed_repository_and_no_other(project):
    configure(project, python=ty(), starlark=ty("star"), unused=ty("xyz"))
    project.write("rules/a.star")
    found = states(run(project, "/code init").outcome)
    assert found["python"].startswith("Ready. It started in ")
    assert found["starlark"].startswith("Ready.")
    assert found["unused"] == "Installed, and not needed."
    assert len(starts(project)) == 2
    assert not any(map(is_running, map(int, starts(project))))


def test_init_starts_the_project_nearest_the_top(project):
    project.write(FILE, {"languages": {"python": ty(project_patterns=["setup.py"])}})
    for name in ("a/examples/setup.py", "server/setup.py", "z/examples/setup.py"):
        project.write(name)
    assert "Ready for server." in run(project, "/code init").outcome


@pytest.mark.parametrize(("again", "count"), [("init", 1), ("init -f", 2), ("INIT --force", 2)])
def test_only_force_restarts_and_the_file_is_never_replaced(project, again, count):
    configure(project)
    before = project.read(FILE)
    assert "Ready" in run(project, "/code init", f"/code {again}").outcome
    assert len(starts(project)) == count
    assert project.read(FILE) == before


def test_init_takes_up_an_edit_and_ends_the_old_server(project):
    configure(project)
    alive = []
    seen = run(
        project,
        "/code init",
        lambda _: configure(project, snake=ty()),
        "/code init",
        lambda _: alive.extend(is_running(int(pid)) for pid in starts(project)),
    )
    assert alive == [False, True]
    assert list(states(seen.outcome)) == ["snake"]


def test_a_broken_file_is_named_and_kept(project):
    project.write(FILE, '{"languages": ')
    seen = run(project, "/code init -f", "/code status", survives_errors=True)
    assert "lsp.json:1" in seen.errors[0]
    assert f"No server was read from {FILE}" in seen.outcome
    assert project.read(FILE) == '{"languages": '


def test_a_subfolder_gets_no_second_file(project):
    project.write(".git/HEAD", "ref: refs/heads/main")
    configure(project)
    project.root = project.write("app/b.py").parent
    assert "Ready" in run(project, "/code init").outcome
    assert not project.path(".kiro").exists()


@pytest.mark.parametrize("file", [FILE, f"~/{FILE}"])
def test_after_init_the_model_can_ask_about_a_custom_suffix_from_a_subfolder(project, model, file):
    project.write(".git/HEAD", "ref: refs/heads/main")
    path = project.path(file)
    project.root = project.write("app/rules.star", "print(missing)\n").parent
    model.script(call("code", operation="get_diagnostics", file_path="rules.star"), "Done.")

    def set_up(_):
        project.write(str(path), {"languages": {"python": ty("star")}})

    run(project, set_up, "/code init", "go")
    assert "rules.star:1:7: error" in model.last.results[0]


def test_init_does_not_put_a_default_over_the_users_own_server(project):
    project.write(f"~/{FILE}", {"languages": {"python": ty("star")}})
    run(project, "/code init")
    written = json.loads(project.path(FILE).read_text())["languages"]
    assert "go" in written
    assert "python" not in written


def test_a_file_that_cannot_be_written_is_an_error(project):
    project.write(".kiro/settings", "a file")
    assert f"Cannot write {FILE}" in run(project, "/code init", survives_errors=True).errors[0]


def test_status_starts_and_writes_nothing(project):
    assert "/code init" in run(project, "/code").outcome
    assert not project.path(FILE).exists()
    configure(project)
    assert "starts when it is first used" in run(project, "/code status").outcome
    assert not project.path("pids").exists()


def test_a_slow_server_goes_on_starting(project, monkeypatch):
    monkeypatch.setattr("hookline.conversation.language_servers._SECONDS_TO_WAIT", 0)
    configure(project, python=script("exec cat > /dev/null", "py"))
    assert states(run(project, "/code init", "/code status").outcome) == {"python": "Starting."}


def test_headless_init_starts_nothing_in_an_untrusted_folder(project):
    configure(project)
    done = project.chat("/code init")
    assert done.returncode == 0
    assert "Off, since the folder is not trusted" in done.stdout
    assert done.stderr.count("--trust-workspace") == 1
    assert not project.path("pids").exists()


def test_init_asks_again_about_servers_that_were_declined(project):
    configure(project)
    assert "Ready" in project.converse("/code init", answers=[DECLINE, THIS_SESSION]).outcome


@pytest.fixture
def failing(project):
    configure(project, python=script(f"printf 'no \\033[2Jluck {KEY}\\n' >&2; exit 7", "py"))
    return project


def test_a_failure_is_in_the_status_and_the_log_as_plain_text_without_keys(failing):
    for command in ("/code status", "/code logs"):
        text = run(failing, "/code init", command).outcome
        assert "exited with code 7" in text
        assert "luck" in text
        assert KEY not in text
        assert "\x1b" not in text


@pytest.mark.parametrize(
    ("options", "levels"),
    [
        ("", {"ERROR"}),
        ("-l warning", {"ERROR", "WARN"}),
        ("--level=DEBUG", {"ERROR", "WARN", "DEBUG"}),
        ("-l trace -n1", {"ERROR"}),
    ],
)
def test_logs_shows_the_latest_entries_of_a_level_and_above(failing, options, levels):
    text = run(failing, "/code init", f"/code logs {options}").outcome
    assert {line.split()[1] for line in text.splitlines()} == levels


def test_logs_saves_json_and_replaces_a_file_only_when_forced(failing):
    failing.write("my log.json", "mine")
    save = "/code logs -p 'my log.json'"
    seen = run(failing, "/code init", save, f"{save} -f", survives_errors=True)
    assert ["Add -f" in error for error in seen.errors] == [True]
    [entry] = json.loads(failing.read("my log.json"))
    assert (list(entry), entry["level"]) == (["time", "level", "server", "message"], "ERROR")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("inti", "Did you mean 'init'"),
        ("init now", "Use /code init [-f]."),
        ("status -x", "Use /code status."),
        ("logs -n", "-n requires argument"),
        ("logs -n -3", "number of entries"),
        ("logs -n 0", "number of entries"),
        ("logs -l loud", "ERROR, WARN, INFO, DEBUG, TRACE"),
        ("logs -p ''", "Name a file"),
        ("overview 'open", "No closing quotation"),
        ("overview a\0", "Use /code overview"),
        ("overview gone", "gone does not exist"),
        ("overview", "no source file"),
        ("summary NOTES.md", "AGENTS.md|README.md"),
    ],
)
def test_a_mistake_gets_its_fix(project, arguments, advice):
    assert advice in run(project, f"/code {arguments}", survives_errors=True).errors[0]
    assert not project.path(FILE).exists()


def test_the_overview_is_shown_and_shared_without_what_rules_hide(project, model):
    project.write("my app/a.py", "class Shop:\n    def buy(self): ...\n")
    project.write("my app/private/b.py", "def hidden(): ...\n")
    project.write("c.go", "package c\nfunc Elsewhere() {}\n")
    project.rules(("deny", "fs_read", "**/private/**"))
    text = run(project, "/code overview my app").outcome
    assert text.splitlines()[:3] == [
        "Files by language: python 1",
        "Files by folder: my app/ 1",
        "my app/a.py: Shop",
    ]
    assert "left out 1 path" in text
    assert "hidden" not in text
    assert "Elsewhere" not in text
    seen = run(project, "/code overview 'my app/private/b.py'", survives_errors=True)
    assert "cannot be read" in seen.errors[0]
    assert "Shop" not in run(project, "/code overview --silent").outcome
    model.script("ok")
    run(project, "/code overview --silent", "go")
    assert "c.go: Elsewhere" in model.last.text


def test_a_long_overview_is_cut(project):
    for number in range(210):
        project.write(f"m{number}.py", "def f(): ...\n")
    lines = run(project, "/code overview").outcome.splitlines()
    assert (len(lines), lines[-1]) == (201, "[Stopped at 200 lines. Narrow the path.]")


@pytest.mark.parametrize(
    ("given", "answers", "name"),
    [("", None, "AGENTS.md"), ("readme", [], "README.md"), ("", [2], "CONTRIBUTING.md")],
)
def test_summary_has_the_agent_draft_the_chosen_file(project, model, given, answers, name):
    project.write("a.py", "def first(): ...\n")
    model.script("ok")
    run(project, f"/code summary {given}", answers=answers)
    assert f"Write this project's {name}" in model.last.text
    assert "a.py: first" in model.last.text


def test_summary_sends_nothing_if_the_question_is_dismissed(project):
    assert run(project, "/code summary", answers=[None]).outcome == ""


def test_at_the_terminal_init_asks_for_trust_and_starts_the_server(project):
    terminal = project.terminal()
    terminal.expect("you>")
    configure(project)
    terminal.sendline("/code init")
    terminal.expect(r"start these language servers.*choice")
    terminal.sendline(str(THIS_SESSION + 1))
    terminal.expect(r"python +ty +Ready.*you>")
    terminal.sendline("/quit")
    terminal.expect(pexpect.EOF)
    assert not is_running(int(starts(project)[0]))


def test_in_an_editor_init_asks_for_trust_and_starts_the_server(project):
    async def scenario():
        async with editing(project, answers=["Trust it for"]) as editor:
            session = await editor.new(project)
            await editor.say(session, "/code status")
            configure(project)
            await editor.say(session, "/code init")
            return editor

    editor = asyncio.run(scenario())
    assert len(editor.requests) == 1
    assert "python  ty  Ready." in editor.text()
