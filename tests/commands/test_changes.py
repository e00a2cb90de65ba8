import asyncio
import random
import shutil
import subprocess
import time

import pytest

import hookline
from hookline.agent.compaction.summariser import SYSTEM
from hookline.core.snapshot import ChangedFile, Snapshot, Version
from hookline.snapshots.blobs import Blobs
from hookline.snapshots.patches import patch
from tests.support.editor import editing
from tests.support.script import bash, call
from tests.support.window import Windowed

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture(autouse=True)
def covered(project):
    project.configure({"chat.enableCheckpoint": True})


def write(path, text):
    return call("fs_write", path=path, text=text)


def turn(project, prompt, *steps):
    project.model.script(*steps, "Done.")
    project.converse(prompt, trust_all_tools=True, resume=True)


def say(project, *commands, **options):
    return project.converse(*commands, resume=True, **options).outcome


def files(project):
    return {path.name: path.read_text() for path in project.root.iterdir() if path.is_file()}


@pytest.fixture
def two_turns(project):
    project.write("a", "0\n")
    turn(project, "one", write("a", "1\n"))
    turn(project, "two", write("a", "2\n"), bash("echo new > b"))


def test_diff_shows_the_session_or_its_last_turns_and_not_what_is_undone(project, two_turns):
    assert project.chat("-r", "/diff").stdout == (
        "modified  a  +1 -1\nadded     b  +1 -0\n2 files, +2 -1\n\n"
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-0\n+2\n"
        "diff --git a/b b/b\nnew file mode 100644\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+new\n"
    )
    assert "-1\n+2" in say(project, "/diff 1")
    assert "-0\n+2" in say(project, "/diff 99")
    assert say(project, "/undo", "/diff").endswith("-0\n+1")
    assert say(project, "/diff 1") == "No changes to files are recorded in the last turn."


def test_diff_leaves_out_the_users_lines_and_keys_and_names_gaps(project, model):
    project.environ["OPENAI_API_KEY"] = key = "sk-" + "k" * 30
    project.write("a", f"{key}\n")
    turn(project, "one", bash("echo agent >> a"))
    project.write("a", project.read("a") + "mine\n")
    turn(project, "two", bash(r"echo again >> a; printf '\0' > blob"))
    project.configure({"chat.enableCheckpoint": False})
    turn(project, "three", bash("touch unseen"))
    shown = say(project, "/diff")
    assert [line for line in shown.split("\n") if line[:1] == "+"][1::2] == ["+agent", "+again"]
    assert key not in shown
    assert "Binary files /dev/null and b/blob differ" in shown
    assert "chat.enableCheckpoint" in shown


def test_git_applies_the_patch_of_random_files(tmp_path):
    rng, blobs, work = random.Random(1), Blobs(tmp_path / "store" / "s"), tmp_path / "work"
    work.mkdir()
    pieces = [b"a\n", b"b\r\n", b"\n", b"c", b"\x0c", b"\r", b"-- x\n", "é\u2028".encode()]
    changes, expected = [], {}
    for number in range(150):
        name = rng.choice(["f", "a b", 'q"', "n\n", "é"]) + str(number)
        old, new = (
            b"".join(rng.choices(pieces, k=rng.randrange(12))) if rng.random() < 0.8 else None
            for _ in "ab"
        )
        if old is not None:
            (work / name).write_bytes(old)
        if new is not None:
            expected[name] = new
        sides = (None if data is None else Version(blobs.put(data)) for data in (old, new))
        changes.append(ChangedFile(name, *sides))
    text = patch([Snapshot("1", tuple(changes))], blobs, str)
    subprocess.run(["git", "apply"], input=text.encode(), cwd=work, check=True)
    assert {path.name: path.read_bytes() for path in work.iterdir()} == expected


def test_rewind_restores_files_and_the_fork_can_redo_and_undo(project, model, two_turns):
    assert project.chat("-r", "/rewind").stdout == "/rewind 1  two  (a, b)\n/rewind 2  one  (a)\n"
    original = say(project, "/session-id")
    assert "Deleted b\n  Restored a" in project.chat("-r", "/rewind 1 --files").stdout
    assert files(project) == {"a": "1\n"}
    assert say(project, "/rewind", answers=[None]) == ""
    turn(project, "instead")
    assert model.last.prompts == ["one", "instead"]
    say(project, "/redo")
    assert files(project) == {"a": "2\n", "b": "new\n"}
    assert "'two'" in say(project, "/undo")
    assert "'one'" in project.converse("/undo", resume_id=original).outcome


def test_changes_that_a_rewind_left_can_be_undone_later(project, two_turns):
    assert "No file was changed back" in project.chat("-r", "/rewind 1").stdout
    assert project.chat("-r", "/rewind").stdout == "/rewind 1  one  (a)\n"
    say(project, "/rewind --files 1")
    assert files(project) == {"a": "0\n"}
    assert say(project, "/undo") == "There is nothing to undo."


def test_an_undo_of_a_turn_that_is_kept_outlasts_a_rewind(project, model, two_turns):
    assert say(project, "/undo", "/undo", "/rewind 1", "/undo") == "There is nothing to undo."
    turn(project, "next")
    assert (model.last.text.count("Restored a"), "Deleted b" in model.last.text) == (1, False)


@pytest.mark.parametrize(("answer", "left"), [(0, "0\n"), (1, "2\n"), (None, "2\n")])
def test_the_picker_lists_and_asks(project, two_turns, answer, left):
    seen = project.converse("/rewind", resume=True, answers=[1, answer])
    assert [option.label for option in seen.asked[0].options] == ["two  (a, b)", "one  (a)"]
    assert seen.asked[1].details == ("Delete b", "Restore a")
    assert (project.read("a"), "Back before" in seen.outcome) == (left, answer is not None)


@pytest.mark.parametrize("mode", ["checkpoint", "fork"])
def test_rewind_goes_back_past_compactions(project, model, mode):
    project.configure({"chat.enableCheckpoint": True, "compaction.mode": mode})
    server = Windowed(model, 10**6)
    long = "word " * 3000
    server.steps = iter([write("a", "1"), long, bash("echo 2 > a"), long, long, long, long, "ok"])
    prompts = ("one", "two", "three", "/compact", "four", "five", "/compact")
    project.converse(*prompts, trust_all_tools=True)
    assert sum(request.system == SYSTEM for request in model.requests) == 2
    say(project, "/rewind 4 --files", "instead")
    assert (model.last.prompts, files(project)) == (["one", "instead"], {"a": "1"})


def test_checkpoints_are_listed_expanded_and_compared(project, two_turns):
    start, one, two = project.chat("-r", "/checkpoint list").stdout.splitlines()
    assert (start[:3], one[:3], two[:3]) == ("[0]", "[1]", "[2]")
    assert two.endswith("2 files, +2 -1")
    assert say(project, "/checkpoint list --limit 1").count("[") == 1
    assert say(project, "/checkpoint expand 2") == (
        "[2] two\n"
        "  [2.1]  fs_write a                 1 file, +1 -1\n"
        "  [2.2]  execute_bash echo new > b  1 file, +1 -0"
    )
    assert say(project, "/checkpoint diff 2.1") == "added  b  +1 -0\n1 file, +1 -0"
    assert say(project, "/checkpoint diff 2 2.1") == "deleted  b  +0 -1\n1 file, +0 -1"
    assert say(project, "/checkpoint diff 0 1") == "modified  a  +1 -1\n1 file, +1 -1"
    assert say(project, "/checkpoint restore 2") == "Nothing has happened since checkpoint 2."


def test_only_a_hard_restore_deletes_new_files_and_never_the_users(project, model, two_turns):
    project.write("mine", "x")
    assert say(project, "/checkpoint restore 1", answers=[1]) == "Nothing was changed."
    assert "--hard" in project.chat("-r", "/checkpoint restore 1").stdout
    assert files(project) == {"a": "1\n", "b": "new\n", "mine": "x"}
    turn(project, "next")
    assert model.last.prompts == ["one", "next"]
    say(project, "/checkpoint restore --hard", answers=[2, 0])
    assert files(project) == {"a": "0\n", "mine": "x"}
    assert say(project, "/checkpoint restore 0") == "Nothing has happened since checkpoint 0."


def test_a_step_inside_a_turn_can_be_restored(project, model, two_turns):
    say(project, "/checkpoint restore 2.1 --hard")
    assert files(project) == {"a": "2\n"}
    turn(project, "next")
    assert model.last.prompts == ["one", "two", "next"]
    assert "echo new" not in model.last.text


def test_init_covers_commands_and_clean_deletes_the_copies(project, model):
    project.configure({"chat.enableCheckpoint": False})
    project.write("a", "0\n")
    model.script(bash("echo 1 > a"), "Done.", bash("echo 1 > b"), "Done.")
    assert "+1" in say(project, "/checkpoint init", "go", "/diff", trust_all_tools=True)
    assert say(project, "/checkpoint clean", answers=[1]) == "Nothing was deleted."
    commands = ("/checkpoint init", "/checkpoint clean", "more", "/undo", "/diff")
    assert "no longer stored" in say(project, *commands, trust_all_tools=True)
    assert "Left a" in say(project, "/undo")
    assert files(project) == {"a": "1\n"}


def test_bad_arguments_are_refused_and_change_nothing(project, two_turns):
    bad = [
        *(f"/diff {n}" for n in ("0", "-1", "x", "²", "9" * 5000)),
        *(f"/rewind {n}" for n in ("3 --files", "1 2", "1 --file", "1 --files --no-files")),
        *(f"/checkpoint {n}" for n in ("x", "list --limit", "expand", "expand 3", "diff 0.1")),
        *(f"/checkpoint restore {n}" for n in ("1.", "2.3", "-1", "1 2", "--soft")),
    ]
    assert len(project.converse(*bad, resume=True, survives_errors=True).errors) == len(bad)
    assert files(project) == {"a": "2\n", "b": "new\n"}


def test_an_editor_rewinds_and_its_thread_follows_the_fork(project, model):
    model.script("Hello.", write("a", "```\n"), "Done.", "ok")

    async def edit():
        async with editing(project, "--trust-all-tools", answers=["Yes"]) as editor:
            session = await editor.new(project)
            for text in ("one", "two", "/diff", "/rewind 1"):
                await editor.say(session, text)
            assert "````diff\nadded" in editor.text()
            assert "Done.\n\nChanged 1 file (+1 -0): a\n" in editor.text()
            await editor.agent.load_session(
                cwd=str(project.root), session_id=session.session_id, mcp_servers=[]
            )
            await editor.say(session, "instead")

    asyncio.run(edit())
    assert (model.last.prompts, files(project)) == (["one", "instead"], {})


def test_a_program_can_diff_and_rewind(project, model, monkeypatch):
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)
    model.script(write("a", "x\n"), "Done.")

    async def program():
        async with hookline.open_session(project.root, trust_tools=["write"]) as session:
            await session.run("go")
            assert (await session.diff()).endswith("+x\n")
            assert await session.rewind(files=True) == hookline.Restored(deleted=("a",))
            assert await session.diff(1) == ""
            with pytest.raises(hookline.HooklineError, match="no message"):
                await session.rewind()

    asyncio.run(program())


@pytest.mark.parametrize("earlier", [(), ("hello",)])
def test_init_lasts_for_later_runs_and_forks_of_its_session_alone(project, model, earlier):
    project.configure({"chat.enableCheckpoint": False})
    for prompt in earlier:
        turn(project, prompt)
    project.chat(*(["-r"] if earlier else []), "/checkpoint init")
    turn(project, "one", bash("echo 1 > a"))
    say(project, "/rewind 1 --files")
    turn(project, "two", bash("echo 2 > b"))
    assert say(project, "/diff").startswith("added  b")
    assert files(project) == {"b": "2\n"}
    model.script(bash("echo 3 > c"), "Done.")
    assert "cannot be undone" in project.converse("new", "/diff", trust_all_tools=True).outcome


def test_init_before_the_first_prompt_leaves_the_title_to_that_prompt(project, model):
    project.configure({"chat.enableCheckpoint": False})
    model.script("Hello.")
    project.converse("/checkpoint init", "greeting", answers=[])
    again = project.chat("-r", "/checkpoint init")
    assert (again.stdout, ": greeting" in again.stderr) == ("Checkpoints are already on.\n", True)


def test_a_crashed_turn_can_be_shown_and_rewound_without_the_users_later_edit(project, model):
    project.write("a", "0\n")
    project.write("c", "c\n")
    model.script(write("a", "1\n"), bash("echo b > b; rm c; sleep .3; kill -9 $PPID"))
    assert project.chat("--trust-all-tools", "one").returncode == -9
    time.sleep(0.5)  # The time of the crash is known only to within a few heartbeats.
    project.write("mine", "x")
    assert "3 files, +2 -2" in project.chat("-r", "/diff").stdout
    project.chat("-r", "/rewind 1 --files")
    assert files(project) == {"a": "0\n", "c": "c\n", "mine": "x"}
