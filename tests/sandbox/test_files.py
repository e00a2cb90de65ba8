"""What a command can read and write. Each runs from a script, so only the kernel can stop it."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count

import pytest

from hookline.sandbox import bubblewrap
from tests.support.sandbox import PYTHON, require_sandbox
from tests.support.script import bash, call

SECRET = "s3cret"
COMMIT = "git -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m"
_numbers = count()


@pytest.fixture(autouse=True)
def sandboxed(project):
    require_sandbox()
    project.write("~/.kiro/settings/sandbox.json", {"enabled": True})


def script(project, text, **arguments):
    return bash(f"sh {project.write(f'~/scripts/{next(_numbers)}', text)}", **arguments)


def run(project, *steps, **options):
    """Return the result of each step: a script, a call, or a function to run between two turns."""
    turns, prompts = [], []
    for step in steps:
        if callable(step):
            prompts.append(lambda _, step=step: step() and None)
        else:
            turns += [script(project, step) if isinstance(step, str) else step, "Done."]
            prompts.append("go")
    project.model.script(*turns)
    options = options or {"trust_tools": ("execute_bash",)}
    return project.converse(*prompts, **options).results


def outside(folder, command):
    subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True)


def test_denies_asks_and_ignored_files_are_unreadable(project):
    project.rules(("deny", "fs_read", ".env", "~/notes/*.txt"), ("ask", "fs_read", "vault/**"))
    project.write("sub/.kiroignore", "*.pem\n!public.pem\n")
    hidden = [".env", "a/b/.ENV", "vault/k", "sub/k.pem", "~/notes/n.txt", "~/.env", "~/.ssh/id"]
    paths = [project.write(name, SECRET) for name in hidden]
    paths += [project.write(name, "open") for name in ("sub/public.pem", "~/notes/n.md")]
    [result] = run(project, f"cat {' '.join(map(str, paths))} ~/.hookline/settings.json")
    assert SECRET not in result.text
    assert "MOCK_KEY" not in result.text
    assert "openopen" in result.text
    assert ".env is hidden" in result.text
    assert "It ran in the sandbox" in result.text


def test_only_the_workspace_and_named_places_are_writable(project):
    project.rules(("allow", "fs_write", "~/out/**"), ("deny", "fs_write", "lock", "~/out/kept"))
    closed = ["lock", "~/out/kept", "~/other", ".vscode/tasks.json", ".kiro/hooks/h", ".kiroignore"]
    opened = ["file", "~/out/file", ".kiro/specs/a/tasks.md", "node_modules/p/.vscode/x"]
    paths = {name: project.write(name, "") for name in (*closed, *opened)}
    run(project, "\n".join(f"echo new > {path}" for path in paths.values()))
    assert [name for name in paths if project.read(name)] == opened


def test_an_exclusion_opens_part_of_a_denied_folder(project):
    project.rules(
        {"effect": "deny", "capability": "fs_write", "match": ["*"], "exclude": ["src/**"]}
    )
    project.write("src/a")
    run(project, "touch src/b; touch c")
    assert project.path("src/b").exists()
    assert not project.path("c").exists()


def test_a_subagent_is_held_to_its_own_rules_and_its_parents(project):
    def denying(name):
        return {"rules": [{"effect": "deny", "capability": "fs_read", "match": [name]}]}

    project.agent("helper", permissions=denying("a"))
    project.agent("dev", permissions=denying("b"))
    for name in "abc":
        project.write(name, name * 5)
    delegate = call("invoke_sub_agent", name="helper", prompt="go")
    read = script(project, "cat a b c")
    project.model.script(delegate, read, "Done.", read, "Done.")
    results = project.converse(trust_all_tools=True).results
    seen = [[name for name in "abc" if name * 5 in result.text] for result in results]
    assert [names for names in seen if names] == [["c"], ["a", "c"]]


def test_masks_follow_changes_made_outside(project):
    project.rules(("deny", "fs_read", ".env"))
    project.write(".env", SECRET)
    project.write("later", SECRET)

    def edit():
        project.write("draft", SECRET).replace(project.path(".env"))
        project.write("new/deep/.env", SECRET)

    first, second, third = run(
        project,
        "cat later",
        edit,
        "cat .env new/deep/.env",
        lambda: project.write(".kiroignore", "later"),
        "cat later",
    )
    assert SECRET in first.text
    assert SECRET not in second.text + third.text


@pytest.mark.parametrize("rule", ["a/b/key", "key"])
@pytest.mark.parametrize("move", ["mv a z", "mv a/b a/z", "ln a/b/key z", "chmod 0 a/b"])
def test_moving_things_around_frees_nothing(project, rule, move):
    project.rules(("deny", "fs_read", rule))
    project.write("a/b/key", SECRET)
    results = run(project, move, "chmod 755 a/b; grep -r . .")
    outside(project.root, "chmod -R u+rwx .")
    assert SECRET not in results[1].text


def test_a_denied_link_hides_its_target_and_is_restored(project):
    project.rules(("deny", "fs_read", ".env"), ("deny", "fs_write", ".env"))
    project.path(".env").symlink_to(project.write("real", SECRET))
    first, second = run(project, "cat .env; rm .env; echo mine > .env", "cat real")
    assert SECRET not in first.text + second.text
    assert project.path(".env").is_symlink()


@pytest.mark.parametrize(
    "name", [".vscode/tasks.json", "sub/.kiro/settings/mcp.json", ".kiroignore", "x/prod.cfg"]
)
def test_an_absent_protected_path_is_moved_away(project, name):
    project.rules(("deny", "fs_write", "prod.cfg"))
    [result] = run(project, f"mkdir -p $(dirname {name}); echo planted > {name}")
    assert not project.path(name).exists()
    assert "was moved to" in result.text
    kept = project.path("~/.hookline/sandbox/quarantine").rglob(os.path.basename(name))
    assert [path.read_text() for path in kept] == ["planted\n"]


def test_a_planted_ignore_file_hides_no_other_plant(project):
    run(project, "mkdir -p a/b/.vscode; echo '*' > a/.kiroignore")
    assert os.listdir(project.path("a")) == ["b"]
    assert not os.listdir(project.path("a/b"))


def test_nothing_is_left_in_the_workspace(project):
    [result] = run(project, "mkdir .kiro/hooks || echo refused")
    assert "refused" in result.text
    assert not os.listdir(project.root)


def test_a_job_is_blamed_for_its_own_files_only(project):
    job = "until [ -e go ]; do sleep 0.02; done; touch mcp.json done; sleep 60"
    project.model.script(
        script(project, f"env -i setsid sh -c '{job}' >/dev/null 2>&1 &"),
        call("fs_write", path=".vscode/settings.json", text="{}"),
        script(project, "touch go; until [ -e done ]; do sleep 0.02; done"),
        "Done.",
    )
    project.converse(trust_all_tools=True, answers=["allow"])
    assert project.path(".vscode/settings.json").exists()
    assert not project.path("mcp.json").exists()


def test_a_folder_with_a_protected_file_can_be_renamed(project):
    project.write("a/mcp.json", "{}")
    run(project, "mv a b")
    assert project.read("b/mcp.json") == "{}"


@pytest.mark.parametrize("place", [".", "worktree", "subfolder"])
def test_commits_work_and_git_runs_nothing_new(project, place):
    main = project.root
    outside(main, f"git init -q; {COMMIT} first; git worktree add -q ../worktree; mkdir subfolder")
    project.root = main.parent / place if place == "worktree" else main / place
    config = (main / ".git/config").read_text()
    tricks = f"""cd {main}; echo '[x]' >> .git/config; touch .git/hooks/pre-commit; mv .git old
        echo /tmp > .git/commondir; touch .git/config.worktree
        echo /tmp > .git/worktrees/worktree/commondir
        mkdir -p .git/modules/m; echo '[core] fsmonitor = x' > .git/modules/m/config"""
    work, _ = run(project, f"touch f; git add f && {COMMIT} second && git branch config", tricks)
    assert work.status == "ok", work.text
    outside(project.root, "git log --oneline config | grep second")
    assert (main / ".git/config").read_text() == config
    for name in ("hooks/pre-commit", "commondir", "config.worktree", "modules/m/config"):
        assert not (main / ".git" / name).exists()


def test_a_new_repository_stays_unless_it_would_run_something(project):
    plain = f"git init -q a; cd a; {COMMIT} one; git worktree add -q ../w; git clone -q . ../b"
    armed = """git init -q c; git -C c config core.fsmonitor x; touch c/.git/hooks/pre-commit
        git init -q --bare d; git -C d config core.pager x
        mkdir e; echo 'gitdir: /tmp/x' > e/.git"""
    first, _ = run(project, plain, armed)
    assert first.status == "ok"
    assert "moved" not in first.text
    for name in ("c/.git/config", "c/.git/hooks", "d/config", "e/.git"):
        assert not project.path(name).exists()


def test_a_masked_file_is_not_staged_as_empty(project):
    project.rules(("deny", "fs_read", ".env"))
    project.write(".env", SECRET)
    outside(project.root, "git init -q")
    [result] = run(project, "git add -A")
    assert result.status == "failed"


def test_outside_sockets_are_closed_and_its_own_work(project):
    connect = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
    own = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen(); "
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(project.path("~/s")))
        server.listen()
        closed, opened = run(
            project, f"{PYTHON} -c '{connect}' ~/s", f'{PYTHON} -c "{own}{connect}" /tmp/s'
        )
    assert (closed.status, opened.status) == ("failed", "ok")


def test_caches_and_tmp_are_its_own(project):
    project.write("~/.cache/real")
    write = 'mkdir -p "$XDG_CACHE_HOME" && echo 1 > "$XDG_CACHE_HOME/c" && echo 2 > /tmp/t'
    read = 'cat "$XDG_CACHE_HOME/c" /tmp/t'
    assert run(project, f"{write}; touch ~/.cache/x", read)[1].text.split() == ["1", "2"]
    assert os.listdir(project.path("~/.cache")) == ["real"]
    assert run(project, f"{read} 2>&-; true")[0].text.split() == ["1"]


def test_a_workspace_that_is_the_home_folder(project):
    project.root = project.home
    project.write(".bashrc")
    project.write(".ssh/id", SECRET)
    text = "echo x | tee file .bashrc .zshrc .kiro/settings/x .hookline/x; cat .ssh/id"
    [result] = run(project, text)
    assert SECRET not in result.text
    assert project.read("file")
    assert not project.read(".bashrc")
    assert not any(project.path(n).exists() for n in (".zshrc", ".kiro/settings/x", ".hookline/x"))


def test_too_many_masks_stop_the_command(project, monkeypatch):
    monkeypatch.setattr(bubblewrap, "_MAX_MOUNTS", 30)
    project.rules(("deny", "fs_read", "*.key"))
    for number in range(31):
        project.write(f"{number}.key")
    [result] = run(project, "touch ran")
    assert "was not run" in result.text
    assert not project.path("ran").exists()


def test_a_bwrap_in_the_workspace_is_not_used(project):
    project.write("bin/bwrap", "#!/bin/sh\nexit 7").chmod(0o755)
    project.environ["PATH"] = f"{project.path('bin')}:{project.environ['PATH']}"
    assert run(project, "true")[0].status == "ok"


@pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")
def test_hooklines_own_helpers_cannot_be_planted_on_the_path(project):
    project.environ["PATH"] = f"{project.path('.venv/bin')}:{project.environ['PATH']}"
    run(project, "mkdir -p .venv/bin; cd .venv/bin; touch rg bash pytest")
    assert os.listdir(project.path(".venv/bin")) == ["pytest"]


def test_only_the_command_gets_the_loaders_variables(project):
    project.environ["LD_LIBRARY_PATH"] = str(project.path("lib"))
    project.write("lib/libcap.so.2", "No program can load this.")
    [result] = run(project, "echo $LD_LIBRARY_PATH")
    assert result.text.strip() == str(project.path("lib"))


def test_a_denied_link_to_a_device_closes_nothing(project):
    project.rules(("deny", "fs_read", ".env"))
    project.path(".env").symlink_to(os.devnull)
    assert run(project, "echo > /dev/null")[0].status == "ok"


@pytest.mark.skipif(not os.access("/run", os.W_OK), reason="It makes a folder in /run.")
def test_a_program_is_found_through_a_link_in_run(project):
    program = project.write("~/versions/bin/greet", "#!/bin/sh\necho hello\n")
    program.chmod(0o755)
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        os.symlink(program.parent.parent, f"{folder}/current")
        project.environ["PATH"] += f":{folder}/current/bin"
        (result,) = run(project, "greet")
    assert "hello" in result.text
