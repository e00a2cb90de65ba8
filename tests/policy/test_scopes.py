import json
from hashlib import sha256

import pytest
from msgspec.structs import replace

from hookline.workspace.options import Options
from hookline.workspace.permissions import why
from hookline.workspace.workspace import Workspace
from tests.support.script import bash, call


def workspace_file(project):
    key = sha256(str(project.root).encode()).hexdigest()[:16]
    return f"~/.kiro/workspace-roots/{key}/permissions.yaml"


def test_a_denial_and_why_name_the_part_pattern_scope_file_and_line(project, model):
    project.agent(
        permissions={"rules": [{"capability": "shell", "effect": "allow", "match": ["git *"]}]}
    )
    text = "rules:\n  - capability: shell\n    effect: deny\n    match:\n      - git push *\n"
    path = project.write("~/.kiro/settings/permissions.yaml", text)
    line = "git log && git push origin main"
    [result] = project.results_of(bash(line))
    told = "`git push origin main` is denied by the user rule `git push *` "
    told += "at ~/.kiro/settings/permissions.yaml:5"
    assert result.text == f"Refused: {told}."
    assert told in project.run("why", "shell", line).stdout
    run = project.run("why", "shell", line, "--format", "json")
    answer = json.loads(run.stdout)
    expected = {"resource": "git push origin main", "pattern": "git push *", "scope": "user"}
    assert (run.returncode, answer["effect"]) == (0, "deny")
    assert (expected | {"file": str(path), "line": 5}).items() <= answer["reasons"][0].items()


def test_the_strictest_rule_of_any_scope_wins_and_a_flag_answers_an_ask(project):
    project.rules(("allow", "shell", "a", "b", "c"), ("evaluate", "shell", "a", "d"))
    asks = {"capability": "shell", "effect": "ask", "match": ["b", "c"]}
    project.write(workspace_file(project), {"rules": [asks]})
    project.agent(permissions=[{"capability": "builtin", "effect": "deny", "match": ["c"]}])
    assert list(map(project.judge(), "abcd")) == ["allow", "ask", "deny", "ask"]
    assert list(map(project.judge(trust_tools=("shell",)), "abcd")) == [
        "allow",
        "allow",
        "deny",
        "allow",
    ]


def test_no_flag_answers_an_administrators_ask(project):
    rules = [{"capability": "shell", "effect": "ask", "match": ["make *"]}]
    path = project.write("~/etc/managed-settings.json", {"permissions": {"rules": rules}})
    workspace = Workspace(project.root, project.environ)
    workspace.homes = replace(workspace.homes, managed=path.parent)
    [reason] = why(workspace, "shell", "make", Options(trust_all_tools=True)).reasons
    assert (reason.effect, reason.scope) == ("ask", "administration")


def test_a_repositorys_own_permissions_are_never_read(project):
    project.write(".kiro/settings/permissions.yaml", {"policies": ["allow-all"]})
    assert project.judge()("touch a") == "ask"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules:\n  - [", "3: This is not valid YAML"),
        ("rules:\n  - {capability: shell, effect: block}", "2: 'rules[0].effect' cannot be"),
        ("rules:\n  - {capability: shell, effect: deny, matches: [a]}", "2: Unknown key 'matches'"),
        ("rules:\n  - {capability: fs_read, effect: deny, match: ['[z-a]']}", "2: '[z-a]' is not"),
    ],
)
def test_a_malformed_permissions_file_stops_the_run(project, model, text, cause):
    project.write("~/.kiro/settings/permissions.yaml", f"{text}\n")
    run = project.chat("-a", "go")
    assert (run.returncode, model.requests) == (1, [])
    assert f"permissions.yaml:{cause}" in run.stderr


@pytest.mark.parametrize(
    ("capability", "allowed", "asked", "denied"),
    [
        ("web_fetch", "https://docs.test/a", "https://docs.test.evil.test/", "https://BAD.test./a"),
        ("mcp", "git/log", "other/log", "git/push"),
        ("subagent", "helper", "help", "boss"),
        ("aws", "s3 put-object", "ec2 run-instances", "iam list-users"),
    ],
)
def test_the_other_capabilities(project, capability, allowed, asked, denied):
    project.rules(("deny", "web_fetch", "bad.test"), ("deny", "mcp", "*/push"))
    settings = {
        "web_fetch": {"trusted": [r"https://docs\.test/.*"]},
        "subagent": {"availableAgents": ["help*"], "trustedAgents": ["helper"]},
        "use_aws": {
            "allowedServices": ["s3"],
            "deniedServices": ["iam"],
            "autoAllowReadonly": True,
        },
    }
    project.agent(allowedTools=["@git"], toolsSettings=settings)
    assert list(map(project.judge(capability), (allowed, asked, denied))) == [
        "allow",
        "ask",
        "deny",
    ]


def test_the_settings_of_kiros_2x_reference_do_what_they_say(project, model):
    settings = {
        "shell": {"allowedCommands": ["git *", "npm *"], "deniedCommands": ["rm -rf *", "sudo *"]},
        "read": {"allowedPaths": ["src/**"], "deniedPaths": ["*.env"]},
        "fs_write": {"allowedPaths": ["src/**"], "deniedPaths": ["*.lock"]},
    }
    project.agent(toolsSettings=settings)
    project.write("src/a")
    project.write("src/a.env")
    calls = [bash(line) for line in ("git --version", "rm -rf src", "sudo ls", "touch a")]
    calls += (call("read_file", path=path) for path in ("src/a", "src/a.env"))
    calls += (call("fs_write", path=path, text="") for path in ("src/b", "src/b.lock", "b"))
    assert "allow shell: `git *`, `npm *`" in project.chat("go").stderr
    model.script(calls, "ok")
    assert project.chat("--trust-workspace", "go").returncode == 0
    statuses = {r["callId"]: r["status"] for r in project.log() if r["type"] == "result"}
    assert [statuses[c.id] == "ok" for c in calls] == [1, 0, 0, 0, 1, 0, 1, 0, 0]


def test_a_workspace_that_only_restricts_needs_no_trust(project):
    project.agent(toolsSettings={"read": {"allowedPaths": ["src/**"], "deniedPaths": [".env"]}})
    assert project.first_request().prompts == ["go"]


def test_tools_commands_change_trust_for_the_session(project, model):
    project.rules(("allow", "shell", "echo *"))

    def statuses(*commands):
        model.script([bash("echo"), bash("touch a"), call("fs_write", path="b", text="")], "ok")
        return [result.status == "ok" for result in project.converse(*commands, "go").results]

    assert statuses("/tools") == [1, 0, 0]
    assert statuses("/tools trust shell") == [1, 1, 0]
    assert statuses("/acceptall", "/tools untrust execute_bash") == [0, 0, 1]
    assert statuses("/tools trust-all", "/tools untrust shell", "/tools reset") == [1, 0, 0]
    assert "execute_bash asks; 1 allow pattern" in " ".join(project.chat("/tools").stdout.split())
