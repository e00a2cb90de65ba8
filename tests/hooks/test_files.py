import os
import subprocess

import pytest

from hookline.core.file_states import FileStates
from hookline.hooks.templates import with_references
from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.script import bash, call

TRIGGERS = ("PostFileCreate", "PostFileSave", "PostFileDelete")


def fired(project):
    return [
        (event["hook_event_name"][8:], os.path.basename(event["file_path"]))
        for event in recorded(project)
    ]


def test_changes_through_the_shell_fire_once_and_a_formatter_does_not_retrigger(project):
    project.write("app.py", "old\n")
    project.write("same.py")
    project.write("gone.py")
    formatter = hook("PostFileSave", "echo '# tidy' >>{{filePath}}", matcher=r"\.py$")
    install(project, formatter, *(hook(trigger, RECORD, matcher="*.py") for trigger in TRIGGERS))
    project.results_of(
        bash("sed -i.bak s/old/new/ app.py"), bash("touch gen.py a.txt; rm gone.py"), bash("ls")
    )
    assert fired(project) == [
        ("Save", "app.py"),
        ("Create", "gen.py"),
        ("Save", "gen.py"),
        ("Delete", "gone.py"),
    ]
    assert project.read("app.py") == "new\n# tidy\n"


def test_the_file_tools_fire_them_and_a_failed_edit_does_not(project):
    install(project, *(hook(trigger, RECORD) for trigger in TRIGGERS))
    edits = [call("str_replace", path="a", oldStr=old, newStr="y") for old in ("x", "absent")]
    project.results_of(
        [call("fs_write", path="a", text="x"), *edits, call("delete_file", path="a")]
    )
    assert [name for name, _ in fired(project)] == ["Create", "Save", "Save", "Delete"]


@pytest.mark.parametrize("trigger", ["PostToolUse", "PostFileSave"])
def test_a_linter_can_talk_back(project, model, api, trigger):
    talk = printing(hookSpecificOutput={"additionalContext": "Line 1 is long."})
    install(
        project,
        hook(trigger, talk),
        hook(trigger, "echo chatter"),
        hook(trigger, prompt="Update the docs."),
    )
    project.results_of(call("fs_write", path="a", text=""))
    told = model.last.prompts[-1]
    assert [words in told for words in ("Line 1 is long.", "Update the docs.", "chatter")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "command",
    [
        *(
            "printf %s @",
            'printf %s "@"',
            "printf %s '@'",
            "printf %s $'@'",
            "printf %s \"$(printf %s '@')\"",
        ),
        *('printf %s "`printf %s @`"', "# it's\nprintf %s @", "bash -c 'printf %s @'"),
        *("sh -c \"printf %s '@'\"", 'bash -ec "printf %s \\"@\\""', "eval 'printf %s \"@\"'"),
        *("cat <<E\n@\nE", "cat <<'E' | sed 's/$x//'\n$x@\nE"),
    ],
)
@pytest.mark.parametrize("placeholder", ["{{filePath}}", "${WORKSPACE_ROOT}"])
def test_a_path_stays_data_however_it_is_quoted(tmp_path, command, placeholder):
    name = "a  b'\"; touch one; $(touch two) `touch three` * \\n"
    environ = {"PATH": os.environ["PATH"], "KIRO_FILE_PATH": name, "WORKSPACE_ROOT": name}
    line = with_references(command.replace("@", placeholder))
    printed = subprocess.check_output(["bash", "-c", line], cwd=tmp_path, env=environ, text=True)
    assert (printed.removesuffix("\n"), list(tmp_path.iterdir())) == (name, [])


def test_an_anchored_matcher_sees_the_path_from_the_workspace(project):
    install(project, hook("PostFileSave", RECORD, matcher=r"^(?!tests/).*\.py$"))
    project.results_of([call("fs_write", path=name, text="") for name in ("tests/a.py", "b.py")])
    assert [event["file_path"] for event in recorded(project)] == [str(project.path("b.py"))]


def test_what_changes_between_two_commands_is_not_blamed_on_the_second(project):
    for name in ("src/users.py", "src/agents.py", "src/mode.py"):
        project.write(name)
    install(project, *(hook(trigger, RECORD, matcher="*.py") for trigger in TRIGGERS))
    second = bash("echo x >> src/agents.py; chmod +x src/mode.py; echo src > .gitignore")
    project.model.script(bash("touch a.txt"), "Done.", second, "Done.")
    project.converse(
        "go", lambda _: project.write("src/users.py", "mine"), "go", trust_all_tools=True
    )
    assert fired(project) == [("Save", "agents.py")]


def test_a_command_that_only_reads_does_not_have_the_workspace_listed(project, monkeypatch):
    scans, scan = [], FileStates.scan
    monkeypatch.setattr(FileStates, "scan", lambda *a, **k: scans.append(k) or scan(*a, **k))
    install(project, hook("PostFileSave", RECORD))
    project.results_of(bash("ls | wc -l"))
    assert not scans
    project.results_of(bash("ls > list"))
    assert (len(scans), fired(project)) == (2, [("Save", "list")])
