"""Starting in a package of a repository, which may be a worktree or a submodule."""

import subprocess

import pytest

from tests.support.script import bash, call

ACTION = {"type": "command", "command": "exit 2"}
GUARD = {"version": "v1", "hooks": [{"name": "no-push", "trigger": "PreToolUse", "action": ACTION}]}


def git(project, *arguments):
    settings = ("user.name=T", "user.email=t@example.com", "protocol.file.allow=always")
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    run = subprocess.run(command, cwd=project.root, env=project.environ, capture_output=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.decode().strip()


@pytest.fixture(params=["clone", "worktree", "submodule"])
def package(request, project):
    """Moves the workspace to `apps/web` of a repository, on the branch `team/fig`."""
    git(project, "init", "-b", "trunk")
    git(project, "commit", "--allow-empty", "-m", "First")
    if request.param == "worktree":
        project.write(".kiroignore", "trees/")
        project.write("AGENTS.md", "rule of another checkout")
        git(project, "worktree", "add", "trees/one")
        project.root /= "trees/one"
    elif request.param == "submodule":
        git(project, "submodule", "add", str(project.root), "apps/web")
    project.root /= "apps/web"
    project.root.mkdir(parents=True, exist_ok=True)
    git(project, "checkout", "-b", "team/fig")
    return project


def test_the_prompt_has_the_branch_or_the_detached_commit(package):
    assert "Git: on branch team/fig" in package.first_request().system
    git(package, "checkout", "--detach")
    commit = git(package, "rev-parse", "--short=12", "HEAD")
    assert f"Git: detached HEAD at {commit}" in package.first_request().system


def test_each_agents_md_from_the_root_down_applies_without_trust(package, model):
    package.write("../../AGENTS.md", "rule of root #[[file:style.txt]]")
    package.write("../../style.txt", "quince")
    package.write("../AGENTS.md", "rule of apps")
    package.write("AGENTS.md", "rule of web")
    package.write("../api/AGENTS.md", "rule of api")
    package.write("../api/a.py")
    model.script("ok")
    assert package.chat("go").returncode == 0
    system = model.last.system
    assert system.count("rule of ") == 3
    assert system.index("of root") < system.index("of apps") < system.index("of web")
    assert "quince" in system
    package.results_of(call("read_file", path="../api/a.py"))
    assert "rule of api" in model.last.text


def test_each_kiroignore_from_the_root_down_applies_from_its_own_folder(package, model):
    package.write("../../.kiroignore", "*.pem\n/apps/web/private/\n/top.txt\n")
    package.write("../.kiroignore", "/web/b.txt\n!public.pem\n")
    package.write("~/.kiro/settings/kiroignore", "/mine.txt\n*.key\n")
    hidden = [
        "a.pem",
        "private/a",
        "b.txt",
        "mine.txt",
        "../../top.txt",
        "../api/a.pem",
        "../a.key",
    ]
    visible = ["top.txt", "public.pem", "../api/b.txt"]
    for name in hidden + visible:
        package.write(name, "MARKER hush" if name in hidden else "MARKER")
    effect = package.judge("fs_read", trust_all_tools=True)
    assert [name for name in hidden + visible if effect(name) == "deny"] == hidden
    searches = [call("grep_search", query="MARKER", path=path) for path in (".", "../..")]
    here, above, *shell = package.results_of(
        [*searches, bash("cat private/a"), bash("cat ../../top.txt"), bash("cat *.pem")]
    )
    assert "public.pem" in here.text
    assert "api/b.txt" in above.text
    assert [result.status for result in shell] == ["refused"] * 3
    assert "hush" not in model.last.text


@pytest.mark.parametrize("has_its_own", [True, False])
def test_the_start_and_check_name_the_guards_that_are_off(package, model, has_its_own):
    agents = {
        "locked": {"toolsSettings": {"shell": {"deniedCommands": ["rm .*"]}}},
        "ruled": {"permissions": {"rules": [{"capability": "shell", "effect": "deny"}]}},
        "hooked": {"hooks": {"preToolUse": [{"command": "./guard.sh"}]}},
        "harmless": {},
        **{f"a{n}": {"hooks": {"preToolUse": [{"command": f"./check {n}"}]}} for n in range(30)},
    }
    for name, fields in agents.items():
        package.write(f"../../.kiro/agents/{name}.json", {"tools": ["*"], **fields})
    package.write("../../.kiro/hooks/guard.json", GUARD)
    package.write("../.kiro/hooks/broken.json", "{")
    if has_its_own:
        package.write(".kiro/steering/a.md", "plum")
    model.script("ok")
    for output in (package.chat("go").stderr, package.run("check").stdout):
        for name in ("no-push", "locked", "ruled", "hooked", "guard.sh", "broken.json"):
            assert name in output
        assert "harmless" not in output


def test_a_guard_that_the_package_links_to_is_not_off(package):
    package.write("../../.kiro/hooks/guard.json", GUARD)
    package.write(".kiro/steering/a.md", "plum")
    package.path(".kiro/hooks").symlink_to("../../../.kiro/hooks")
    assert "outer-workspace" not in [code for _, code, _ in package.findings()]
