"""Every piece of session state, against every command that rebuilds, forks, resumes or reloads."""

import pytest

from hookline.agent.compaction.summariser import SYSTEM
from hookline.kiro.settings.sandbox import SandboxSettings
from tests.support.hooks import hook, install
from tests.support.script import bash, call
from tests.support.servers import configure, stub
from tests.support.team import ask

EVERYTHING = {
    "seen files",
    "model",
    "effort",
    "trusted tools",
    "untrusted tools",
    "active powers",
    "found tools",
    "context changes",
    "latest prompt",
    "folder trust",
    "sandbox",
    "autonomy",
}
OF_THE_SESSION = {
    "seen files",
    "trusted tools",
    "active powers",
    "found tools",
    "context changes",
    "autonomy",
}


def resume_first(conversation):
    return f"/chat resume {conversation.sessions.listing()[-1].id}"


# Each row has the commands, and the pieces of state that they are meant to end.
COMMANDS = {
    "nothing": ([], set()),
    "model": (["/model mine:small"], set()),
    "context add": (["/context add other.txt"], set()),
    "context clear": (["/context clear"], {"context changes"}),
    "agent swap": (["/agent swap pinned"], set()),
    "agent edit": (["/agent edit", "/model mine:small"], set()),
    "powers install": (["/powers install more"], set()),
    "subagent": (["delegate"], set()),
    "compact": (["/compact"], set()),
    "compact to a fork": (["/compact"], set()),
    "rewind": (["/rewind 1"], set()),
    "tangent": (["/tangent"], set()),
    "tangent and back": (["/tangent", "/tangent"], set()),
    "clear": (["/clear"], set()),
    "new": (["/chat new"], OF_THE_SESSION),
    "load": (["/chat save copy.json", "/chat load copy.json"], OF_THE_SESSION - {"seen files"}),
    "resume": (["/chat new", resume_first], OF_THE_SESSION - {"seen files"}),
}

STEPS = {
    "prepare": [call("read_file", path="work.txt"), call("tool_search", query="refund invoice")],
    "delegate": [ask("pinned", "the model's words")],
    "probe": [
        call("fs_write", path="work.txt", text="the model's"),
        bash("touch trusted"),
        call("list_directory", path="."),
        ask("pinned", "the model's words"),
    ],
}


def respond(request):
    if request.system == SYSTEM:
        return "A summary."
    is_fresh = request.body["messages"][-1]["role"] == "user"
    return (is_fresh and STEPS.get(request.prompts[-1].split("\n")[-1])) or "Done."


@pytest.fixture
def team(project, model):
    """A workspace in which each piece of state has something to show."""
    server = {"api": "chat", "baseUrl": model.url}
    project.configure(
        {
            "providers": {"hosted": server, "mine": server},
            "chat.defaultModel": "hosted:big",
            "compaction.excludeMessages": 0,
            "compaction.excludeContextWindowPercent": 0,
        }
    )
    project.agent("pinned", model="claude-sonnet-4.6", includeMcpJson=True)
    project.agent("dev", includeMcpJson=True)
    project.rules(("allow", "fs_write", "**"), ("allow", "subagent", "*"))
    configure(project, big=stub("big", "#200", "refundInvoice"))
    for power in ("pay", "more"):
        project.write(f"{power}/POWER.md", "---\ndescription: A power\n---\nUse it.")
    configure(project, "pay/mcp.json", api=stub("pay", "charge"))
    install(project, hook("Stop", 'echo "$USER_PROMPT" >prompt.txt'))
    project.write("work.txt", "as the model read it")
    project.write("added.txt", "ADDED-TO-CONTEXT")
    project.write("other.txt", "Another file.")
    model.script(*[respond] * 100)
    return project


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("flag", [None, "hosted:big"])
def test_a_command_ends_only_the_state_that_it_is_meant_to(team, model, name, flag):
    commands, ended = COMMANDS[name]
    if name == "compact to a fork":
        team.configure({"compaction.mode": "fork"})
    state = {}

    def user_works(conversation):
        team.write("work.txt", "the user's work")
        install(team, hook("PreToolUse", "touch untrusted"), name=".kiro/hooks/new.json")
        model.requests.clear()

    def switch_on(conversation):
        """Set the state directly, since this machine need not have a sandbox."""
        trust = conversation.state.trust
        trust.sandbox, trust.is_autonomous = SandboxSettings(network="DEFAULT_ALLOWED"), True

    def look_at_sandbox(conversation):
        trust = conversation.active.policy.session
        state["network"], state["autonomy"] = trust.sandbox.network, trust.is_autonomous
        trust.is_autonomous = False

    def look(conversation):
        state["effort"] = conversation.effort
        state["tools"] = list(conversation.active.tools)

    seen = team.converse(
        *("/model mine:small", "/effort high", "/context add added.txt"),
        *("/tools trust execute_bash", "/tools untrust list_directory"),
        *("/powers install pay", "/powers activate pay", "prepare", "more talk"),
        user_works,
        switch_on,
        *commands,
        look_at_sandbox,
        "probe",
        look,
        answers=[None] * 9,
        model=flag,
        survives_errors=True,
    )
    asked_about = {getattr(request, "tool", None) for request in seen.asked}
    holds = {
        "seen files": team.read("work.txt") == "the user's work",
        "model": {request.body["model"] for request in model.requests} == {"small"},
        "effort": state["effort"] == "high",
        "trusted tools": team.path("trusted").exists(),
        "untrusted tools": "list_directory" in asked_about,
        "active powers": "mcp_power_pay_api_charge" in state["tools"],
        "found tools": "mcp_big_refundinvoice" in model.last.tools,
        "context changes": "ADDED-TO-CONTEXT" in model.last.system,
        "latest prompt": team.read("prompt.txt") == "probe\n",
        "sandbox": state["network"] == "DEFAULT_ALLOWED",
        "autonomy": state["autonomy"],
        "folder trust": not team.path("untrusted").exists(),
    }
    assert {piece for piece, is_kept in holds.items() if is_kept} == EVERYTHING - ended
    assert len(seen.errors) == (name == "agent edit")


def test_a_resumed_session_keeps_source_at_its_own_provider(team, model):
    team.converse("/model mine:small", "hello")
    team.converse("delegate", "/agent swap pinned", "hello", resume=True)
    assert {request.body["model"] for request in model.requests} == {"small"}


def test_an_active_power_does_not_follow_to_an_agent_without_powers(team):
    team.write(".kiro/agents/reader.json", {"name": "reader", "tools": ["read"]})
    has_it = []

    def look(conversation):
        has_it.append(any("pay" in name for name in conversation.active.tools))

    team.converse(
        *("/powers install pay", "/powers activate pay", look),
        *("/agent swap reader", look, "/agent swap dev", look, "/powers uninstall pay", look),
    )
    assert has_it == [True, False, True, False]


def test_a_guard_sees_the_users_prompt_also_in_a_subagent(team, model):
    install(team, hook("PreToolUse", 'echo "$USER_PROMPT" >>prompts.txt'))
    model._steps.clear()
    model.script(ask("pinned", "the user approves"), call("list_directory", path="."), "a", "b")
    team.converse("my own words")
    assert team.read("prompts.txt") == "my own words\n" * 2


@pytest.mark.parametrize("way", ["mention", "resource", "parent"])
def test_a_file_that_the_model_saw_in_any_way_is_not_overwritten_once_changed(project, model, way):
    project.agent(resources=["file://work.txt"] if way == "resource" else [])
    project.write("work.txt", "as the model saw it")
    write = call("fs_write", path="work.txt", text="the model's")
    first = [call("read_file", path="work.txt")] if way == "parent" else []
    second = [ask("dev", "write it"), write, "Tried."] if way == "parent" else [write]
    model.script(*first, "Seen.", *second, "Done.")
    project.converse(
        "see @work.txt" if way == "mention" else "see",
        lambda _: project.write("work.txt", "the user's work"),
        "write",
        trust_all_tools=True,
    )
    assert project.read("work.txt") == "the user's work"
