import pytest

from hookline.kiro.tool_names import TOOLS
from tests.support.hooks import hook, install
from tests.support.script import call
from tests.support.servers import configure, stub
from tests.support.team import Team, ask

CALLS = {
    "read_file": {"path": "a.py"},
    "list_directory": {"path": "."},
    "file_search": {"query": "a"},
    "grep_search": {"query": "a"},
    "fs_write": {"path": "b", "text": ""},
    "fs_append": {"path": "b", "text": ""},
    "str_replace": {"path": "a.py", "oldStr": "a", "newStr": "b"},
    "delete_file": {"path": "a.py"},
    "execute_bash": {"command": "touch b"},
    "shell_job": {"id": 1},
    "disclose_context": {"name": "skill"},
    "code": {"operation": "get_document_symbols"},
    "introspect": {},
    "web_fetch": {"url": "http://unused.test"},
    "web_search": {"query": "a"},
    "invoke_sub_agent": {"name": "all", "prompt": "x"},
    "kiro_powers": {"name": "power"},
    "knowledge": {"command": "search", "query": "a"},
    "tool_search": {"query": "a"},
    "use_aws": {"service_name": "s3", "operation_name": "ls"},
    "todo_list": {"tasks": []},
    "mcp_server_report_0": {},
}


@pytest.mark.parametrize("guard", ["rule", "hook"])
@pytest.mark.parametrize("depth", [0, 1])
def test_a_deny_and_a_hook_each_stop_every_tool(project, model, guard, depth):
    project.write("a.py", "a")
    project.write(".kiro/skills/skill/SKILL.md", "---\ndescription: x\n---\nx")
    project.write("~/.kiro/powers/installed/power/POWER.md", "x")
    configure(project, server=stub("s", "#200"))
    project.configure({"webSearch.searxngUrl": "http://unused.test", "chat.enableKnowledge": True})
    guards = {
        "rule": {"permissions": {"rules": [{"capability": "all", "effect": "deny"}]}},
        "hook": {"hooks": [hook("PreToolUse", "exit 2")]},
    }
    project.write(
        ".kiro/agents/all.json", {"tools": ["*", "aws"], "includeMcpJson": True, **guards[guard]}
    )
    team = Team(
        model, lead=[ask("all", "walk")], walk=[[call(n, **given) for n, given in CALLS.items()]]
    )
    project.chat("-a", *(("lead",) if depth else ("--agent", "all", "walk")))
    offered = team.requests["walk"][0].tools
    assert set(offered) == set(CALLS) - {"mcp_server_report_0"}
    assert len(offered) == sum(tool.provided for tool in TOOLS.values())
    word = "is denied by" if guard == "rule" else "blocked this call"
    assert [
        name for name, text in zip(CALLS, team.results("walk"), strict=True) if word not in text
    ] == []


def test_introspect_knows_the_manual_and_the_configuration(project, model):
    project.rules(("deny", "shell", "git push *"))
    install(project, hook("Stop", "true"))
    model.script([call("introspect", query="maxStopContinuations"), call("introspect")], "Done.")
    project.chat("go")
    manual, configuration = model.last.results
    assert "[hooks.md]" in manual
    assert "deny shell git push *" in configuration
    assert "Stop mine" in configuration


def test_aws_runs_under_the_service_rules_for_an_agent_that_names_it(project, model):
    project.write("bin/aws", '#!/bin/sh\nprintf "%s|" "$@"').chmod(0o755)
    project.environ["PATH"] = f"{project.path('bin')}:{project.environ['PATH']}"
    assert "use_aws" not in project.first_request().tools
    settings = {
        "aws": {"allowedServices": ["ec2"], "deniedServices": ["s3"], "autoAllowReadonly": True}
    }
    project.agent(tools=["use_aws", "thinking"], toolsSettings=settings)
    calls = [
        ("ec2", "RunInstances", {"ImageId": "a; b", "DryRun": True, "tags": [1]}),
        ("iam", "list-users", {}),
        ("iam", "delete-user", {}),
        ("s3api", "list-buckets", {}),
        ("ec2", "describe-vpcs", {"endp": "http://x.test"}),
        ("ec2", "run-instances", {"user-data": "file://~/.ssh/id"}),
    ]
    model.script(
        [call("use_aws", service_name=s, operation_name=o, parameters=p) for s, o, p in calls],
        "Done.",
    )
    assert "thinking" not in project.chat("--trust-workspace", "go").stderr
    ran, listed, *others = model.last.results
    assert ran == "ec2|run-instances|--image-id=a; b|--dry-run|--tags=[1]|"
    assert listed == "iam|list-users|"
    assert [text.split()[0] for text in others] == ["Refused:", "Refused:", "The", "Refused:"]


@pytest.mark.parametrize(
    ("command", "parameters", "runs"),
    [
        ("s3api put-object", {"body": "d/secret.txt"}, False),
        ("s3api put-object", {"body": "keep.txt"}, True),
        ("s3 cp d s3://b/", {"recursive": True}, False),
        ("s3 cp keep.txt s3://b/", {}, True),
        ("s3 mv keep.txt s3://b/", {}, False),
        ("s3 ls bucket", {}, True),
        ("cloudformation package", {"output-template-file": "keep.txt"}, False),
        ("sts get-caller-identity", {}, True),
        ("sts get-session-token", {}, False),
        ("ecr get-login-password", {}, False),
    ],
)
def test_aws_reaches_no_guarded_file_and_no_credential(project, command, parameters, runs):
    project.write("d/secret.txt")
    project.write("keep.txt")
    project.rules(("deny", "fs_read", "secret.txt"), ("deny", "fs_write", "keep.txt"))
    project.write("bin/aws", "#!/bin/sh\n").chmod(0o755)
    project.environ["PATH"] = f"{project.path('bin')}:{project.environ['PATH']}"
    aws = {"allowedServices": ["s3", "s3api", "cloudformation"], "autoAllowReadonly": True}
    project.agent(tools=["use_aws"], toolsSettings={"aws": aws})
    service, operation, *words = command.split()
    named = {"service_name": service, "operation_name": operation, "positional_args": words}
    step = call("use_aws", **named, parameters=parameters)
    [result] = project.results_of(step, trust_all_tools=False, trust_workspace=True)
    assert result.status == ("ok" if runs else "refused")
