"""No decision of the real policy gets looser in an upgrade."""

import json
import random
import shutil

import pytest

from hookline.workspace.workspace import Workspace
from tests.upgrade.differential import calls_for, compared, decisions_of, looser, upgrade


def workspace_of(project):
    return Workspace(project.root, project.environ)


def before_and_after(project, tool, resource, settings, **fields):
    project.agent(toolsSettings=settings, **fields)
    [(_, *effects)] = compared(workspace_of(project), "dev", [(tool, resource)])
    return effects


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("--agents")))


def test_generated_agents(tmp_path, seed):
    assert not looser(decisions_of(seed, tmp_path.resolve()))


def test_a_program_in_a_folder_whose_name_is_an_argument_of_the_deny(tmp_path):
    assert not looser(decisions_of(312, tmp_path.resolve(), each=200))


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("../shared/*.key", "../shared/a/x.key"),
        ("../shared/*.key", "../Shared/a/X.KEY"),
        ("../../*.key", "../../a/b/x.key"),
        ("src/../../shared/*.key", "../shared/a/x.key"),
        ("{..,a}/s/*.key", "../s/a/x.key"),
        ("../a?b", "../a/b"),
        ("/*", "/"),
        ("/opt/../*/", "/"),
        ("~/s/*.key", "../home/s/a/x.key"),
    ],
)
def test_a_denied_path_outside_the_workspace_stays_denied(project, pattern, path):
    settings = {"write": {"deniedPaths": [pattern]}}
    assert before_and_after(project, "fs_write", path, settings) == ["deny", "deny"]


@pytest.mark.parametrize(
    ("existing", "pattern", "path"),
    [
        ("*/s/**", "../s/x", "../s/x"),
        ("*/s/**", "~/s/x", "../home/s/x"),
        ("*/s/**", "/s/x", "/s/x"),
        (".", "../s/x", "../s/x"),
        (".", "/s/x", "/s/x"),
        ("..", "../../s/x", "../../s/x"),
        ("../*", "../../s/x", "../../s/x"),
    ],
)
def test_a_v3_deny_does_not_stand_in_for_one_beyond_its_folder(project, existing, pattern, path):
    settings = {"write": {"deniedPaths": [pattern]}}
    rules = {"rules": [{"capability": "fs_write", "effect": "deny", "match": [existing]}]}
    effects = before_and_after(project, "fs_write", path, settings, permissions=rules)
    assert effects == ["deny", "deny"]


@pytest.mark.parametrize(
    ("pattern", "command", "effect"),
    [
        ("sudo python[23] x", "sudo python3 x", "ask"),
        ("sudo python[23] .*", "sudo python3 x", "ask"),
        ("sudo .*python[23] x", "sudo -n python3 x", "ask"),
        (".* python[23] x", "sudo python3 x", "ask"),
        ("timeout 5 gi[t] push", "timeout 5 git push", "ask"),
        ("time python[23] .*", "command time python3 x", "ask"),
        ("time python[23] x", "LANG=C time python3 x", "ask"),
        ("find a -delet[e]", "find a -delete", "ask"),
        ("find .* -exec(dir)? ls .*", "find a -execdir ls {} +", "ask"),
        ("sudo (python2|python3) x", "sudo python3 x", "allow"),
        ("sudo systemctl restart app[12]", "sudo systemctl restart app1", "allow"),
        ("python[23] .*", "python3 x", "allow"),
        ("python[23].*", "python3 x", "allow"),
        (r"bash ci/job[12]\.sh( .*)?", "bash ci/job1.sh -v", "allow"),
    ],
)
def test_a_glob_names_no_wrapped_program_or_risky_option_anew(project, pattern, command, effect):
    settings = {"shell": {"allowedCommands": [pattern]}}
    assert before_and_after(project, "execute_bash", command, settings) == [effect, effect]


@pytest.mark.parametrize("pattern", ["(git )?.*--force", "git x|.*--force", r"^(npm|git)?\s*.*-f"])
def test_a_deny_still_doubts_the_unknown_arguments_of_its_program(project, pattern):
    settings = {"shell": {"allowedCommands": ["git .*"], "deniedCommands": [pattern]}}
    assert before_and_after(project, "execute_bash", "git push $X", settings) == ["ask", "ask"]


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("git x|.* push", "x $V"),
        (".*python[23] -c.*", "python $V"),
        (r".*(\w) \1|a b", "b $V"),
        (".* -[rf]", "- -v $V"),
        (".* && ls$ -[rf]", "xargs cat/- a"),
        (".* --forc[e]", "--forc $V"),
        (".*python[23] -c.*", "python.exe $V"),
        ("git .*a|.*b", "git.exe $V"),
        (".*Python[23] x", "python $V"),
        ("gi. x|rm git", "git $V"),
    ],
)
def test_a_deny_still_doubts_a_program_that_it_names_further_on(project, pattern, command):
    settings = {"shell": {"deniedCommands": [pattern]}}
    project.agent(toolsSettings=settings)
    calls = [("execute_bash", command)]
    assert compared(workspace_of(project), "dev", calls, trusts_all=True)[0][1:] == ("deny", "deny")


@pytest.mark.parametrize(
    ("existing", "pattern"),
    [
        (["*--force*"], "git .*--force"),
        (["*--force*", "git status *"], "git push --force"),
        (["*--force*"], "(git )?.*--force"),
        (["g*--force*"], "git push *--force*"),
        (["*--force*"], "git push (--force|-f)"),
    ],
)
def test_a_v3_deny_does_not_stand_in_for_one_that_names_the_program(project, existing, pattern):
    settings = {"shell": {"deniedCommands": [pattern]}}
    allow = {"capability": "shell", "effect": "allow", "match": ["git *"]}
    rules = {"rules": [allow, {"capability": "shell", "effect": "deny", "match": existing}]}
    effects = before_and_after(project, "execute_bash", "git push $X", settings, permissions=rules)
    assert effects == ["ask", "ask"]


@pytest.mark.parametrize(
    ("existing", "pattern", "command"),
    [
        (["* -r *", "* -f *"], ".* -[rf]", "- $V"),
        (["*--force*", "git *--force*"], "(git )?.*--force", "git.exe $V"),
        (["*--force*", "Git *--force*"], "(Git )?.*--force", "git $V"),
    ],
)
def test_a_v3_deny_must_name_every_form_of_the_program(project, existing, pattern, command):
    rules = {"rules": [{"capability": "shell", "effect": "deny", "match": existing}]}
    project.agent(toolsSettings={"shell": {"deniedCommands": [pattern]}}, permissions=rules)
    calls = [("execute_bash", command)]
    assert compared(workspace_of(project), "dev", calls, trusts_all=True)[0][1:] == ("deny", "deny")


def test_a_v3_deny_that_names_the_program_is_enough(project):
    rules = {"rules": [{"capability": "shell", "effect": "deny", "match": ["git push*"]}]}
    project.agent(toolsSettings={"shell": {"deniedCommands": ["git push -f.*"]}}, permissions=rules)
    assert not upgrade(workspace_of(project)).report.patterns


@pytest.mark.parametrize(("pattern", "path"), [("/?/", "//"), ("/?ab", "//ab")])
def test_a_second_leading_slash_is_no_part_of_a_path(project, pattern, path):
    settings = {"write": {"deniedPaths": [pattern]}}
    assert before_and_after(project, "fs_write", path, settings) == ["ask", "ask"]


@pytest.mark.parametrize("path", [".", "/"])
@pytest.mark.parametrize("existing", [None, "**/*"])
def test_a_deny_of_every_path_still_denies_by_default(project, existing, path):
    settings = {"write": {"deniedPaths": ["*", "../a"]}}
    rules = [{"capability": "fs_write", "effect": "deny", "match": [existing]}]
    fields = {"permissions": {"rules": rules}} if existing else {}
    assert before_and_after(project, "fs_write", path, settings, **fields) == ["deny", "deny"]


@pytest.mark.parametrize(
    ("allowed", "tool", "resource"),
    [
        ([], "execute_bash", "ls > $V"),
        (["*"], "fs_write", "../a"),
        (["*"], "execute_bash", "ls > /a"),
    ],
)
def test_what_is_denied_by_default_stays_denied(project, allowed, tool, resource):
    settings = {"write": {"allowedPaths": allowed, "denyByDefault": True}}
    assert before_and_after(project, tool, resource, settings) == ["deny", "deny"]


@pytest.mark.parametrize(
    ("key", "pattern", "url", "effect"),
    [
        ("trusted", r".*example\.com.*", "https://EXAMPLE.com/", "allow"),
        ("trusted", r".*Example\.com.*", "https://Example.com/", "ask"),
        ("blocked", r"https://example\.com/.*", "HTTPS://EXAMPLE.com/a", "deny"),
        ("blocked", r"https://example\.com.*", "https://example.com@a.test/", "deny"),
        ("blocked", r"https://example\.com(/.*)?", "https://example.com -r/", "deny"),
    ],
)
def test_a_url_is_judged_as_it_is_fetched(project, key, pattern, url, effect):
    settings = {"web_fetch": {key: [pattern]}}
    assert before_and_after(project, "web_fetch", url, settings) == [effect, effect]


@pytest.mark.parametrize(
    ("pattern", "hosts"), [(r".*10\.0\.0\.1.*", ["*10.0.0.1*"]), (r".*10\.0\.0\.[12].*", [])]
)
def test_no_private_address_is_named_anew(project, pattern, hosts):
    project.agent(toolsSettings={"web_fetch": {"trusted": [pattern]}})
    [entry] = upgrade(workspace_of(project)).report.patterns
    assert entry.converted.match == hosts


@pytest.mark.parametrize("part", range(4))
def test_every_real_agent_converts_loads_and_is_no_looser(project, corpus, part):
    rng, tried = random.Random(part), 0
    for path in sorted(corpus.glob("agents/*/*.json*"))[part::4]:
        shutil.copy(path, project.write(".kiro/agents/real.json"))
        workspace = workspace_of(project)
        if not any(finding.severity == "error" for finding in workspace.findings):
            [agent] = (a for a in workspace.folder.agents.values() if a.scope == "workspace")
            calls = calls_for(agent, rng, 4, project.home)
            assert not looser(compared(workspace, agent.name, calls)), path
            assert upgrade(workspace_of(project), v3_only=True).status != "upgraded"
            shutil.copy(path, project.path(".kiro/agents/real.json"))
            upgrade(workspace_of(project))
            json.loads(project.read(".kiro/agents/real.json").lstrip("\ufeff"))
            assert upgrade(workspace_of(project)).status != "upgraded"
            tried += 1
    assert tried > 30
