import json

import pytest

from tests.support.emulator import CTRL_C, Emulator
from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.project import is_running, wait_until
from tests.support.script import bash, call
from tests.support.team import Team, ask, logs
from tests.support.window import Windowed

STARTS = {"capability": "subagent", "effect": "allow"}


def helper(project, name="helper", **fields):
    project.write(f".kiro/agents/{name}.json", {"name": name, "tools": ["*"], **fields})


def test_three_run_at_once_one_asks_and_ctrl_c_ends_all(project, model):
    project.rules(STARTS, ("allow", "shell", "./nap *"))
    project.write("nap", 'echo $$ >"$1.tmp"; mv "$1.tmp" "$1"; exec sleep 600').chmod(0o755)
    lead = [[ask("kiro_default", word) for word in ("one", "two", "three")]]
    Team(
        model,
        lead=lead,
        one=[bash("./nap a")],
        two=[bash("./nap b")],
        three=[bash("touch c"), bash("./nap d")],
    )
    screen = Emulator(project, "chat", "lead")
    screen.wait_for(r"\[kiro_default\] Run touch c.*Allow\?")
    screen.send("y")
    screen.wait_for("nap d")
    wait_until(lambda: all(project.path(n).exists() for n in "abd"))
    screen.send(CTRL_C)
    screen.wait_for("Interrupted")
    screen.say("/quit")
    assert screen.ended() == 0
    assert not any(is_running(int(project.read(name))) for name in "abd")
    sessions = logs(project)
    assert len(sessions) == 4
    for records in sessions:
        calls = [p["id"] for r in records for p in r.get("parts", ()) if p["type"] == "call"]
        assert sorted(calls) == sorted(r["callId"] for r in records if r["type"] == "result")
        assert records[-1]["reason"] == "cancelled"
    assert len(project.run("--list-sessions").stdout.splitlines()) == 1
    project.run("--delete-session", sessions[0][0]["id"])
    assert not logs(project)


@pytest.mark.parametrize("owner", ["dev", "helper", ".kiro/hooks/a.json", "~/.kiro/hooks/a.json"])
def test_a_guard_holds_at_every_depth(project, model, owner):
    guard = [
        hook("PreToolUse", "! grep -q locked || { echo Locked. >&2; exit 2; }", matcher="write")
    ]
    project.agent(hooks=guard * (owner == "dev"))
    helper(project, hooks=guard * (owner == "helper"))
    if "/" in owner:
        install(project, *guard, name=owner)
    writes = [call("fs_write", path="locked.txt", text="")]
    team = Team(
        model, lead=[ask("helper", "middle")], middle=[ask("kiro_default", "inner")], inner=writes
    )
    assert project.chat("-a", "lead").returncode == 0
    assert team.results("inner")[0][-7:] == "Locked."
    assert not project.path("locked.txt").exists()


def test_payloads_name_the_session_and_the_agent_and_subagent_stop_can_continue(project, model):
    again = (
        f"{RECORD}; test -e once || {{ touch once; {printing(decision='block', reason='More')}; }}"
    )
    triggers = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    install(project, *(hook(name, RECORD) for name in triggers), hook("SubagentStop", again))
    helper(project)
    team = Team(model, plum=[ask("helper", "inner"), "plum"], inner=[bash("true"), "first"])
    project.chat("-a", "say plum")
    events = recorded(project)
    assert [(e["hook_event_name"], e["agent_name"]) for e in events[2:]] == [
        ("PreToolUse", "kiro_default"),
        ("PreToolUse", "helper"),
        *[("SubagentStop", "helper")] * 2,
        ("Stop", "kiro_default"),
    ]
    assert {(e["session_id"], e["cwd"]) for e in events} == {
        (logs(project)[0][0]["id"], str(project.root))
    }
    assert (events[4]["assistant_response"], team.results("plum")) == ("first", ["inner is done."])


def test_headless_refusals_and_usage_reach_the_result(project, model):
    project.agent(
        permissions={
            "rules": [STARTS, {"capability": "shell", "effect": "deny", "match": ["git clean *"]}]
        }
    )
    helper(project, toolsSettings={"shell": {"allowedCommands": ["git .*"]}})
    Team(model, lead=[ask("helper", "inner")], inner=[[bash("git clean -n"), bash("touch a")]])
    run = project.chat("--trust-workspace", "--output-format", "stream-json", "lead")
    result = json.loads(run.stdout.splitlines()[-1])["data"]
    denied, unruled = (refusal["reason"] for refusal in result["refusals"])
    assert "dev.json" in denied
    assert "no rule allows" in unruled
    assert result["usage"]["outputTokens"] == result["sessionUsage"]["outputTokens"] == 40


def test_the_budget_of_the_run_stops_a_subagent(project, model):
    Team(model, lead=[ask("kiro_default", "inner")], inner=(bash(f"echo {n}") for n in range(99)))
    run = project.chat("-a", "--max-tokens", "5000", "lead")
    assert run.returncode == 1
    assert "--max-tokens" in run.stderr
    assert len(model.requests) < 6


@pytest.mark.parametrize(
    ("fields", "statuses"),
    [
        ({"toolsSettings": {"shell": {"allowedCommands": ["wc .*"]}}}, ["ok", "refused"]),
        (
            {"permissions": {"rules": [{"capability": "shell", "effect": "allow"}]}},
            ["refused", "ok"],
        ),
    ],
)
def test_a_2x_profile_keeps_its_allows_and_a_v3_one_has_its_parents(
    project, model, fields, statuses
):
    shell = {"allowedCommands": ["touch .*"], "denyByDefault": True}
    project.agent(toolsSettings={"shell": shell, "subagent": {"trustedAgents": ["help*"]}})
    helper(project, **fields)
    project.write("notes.txt")
    Team(model, lead=[ask("helper", "inner")], inner=[[bash("wc notes.txt"), bash("touch a")]])
    _, *results = project.converse("lead", trust_workspace=True).results
    assert [result.status for result in results] == statuses
    assert not any("denyByDefault" in result.text for result in results)


def test_an_upgraded_agent_keeps_its_allow_as_a_subagent(project, model):
    helper(project, toolsSettings={"shell": {"allowedCommands": ["wc .*"]}})
    project.write("notes.txt")
    project.run("agent", "upgrade")
    team = Team(model, lead=[ask("helper", "inner")], inner=[bash("wc notes.txt")])
    project.chat("--trust-workspace", "--trust-tools", "subagent", "lead")
    assert team.results("inner")[0].endswith("notes.txt\n")


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": ["subagent/a"]},
        {"excludedTools": ["subagent/b", "subagent/kiro_*", "subagent/dev"]},
        {"toolsSettings": {"subagent": {"availableAgents": ["a"]}}},
    ],
)
def test_only_the_named_agents_are_offered_and_start(project, model, fields):
    project.agent(**fields)
    helper(project, "a")
    helper(project, "b")
    team = Team(model, lead=[[ask(name, "x") for name in ("a", "b", "nobody")]])
    results = project.converse("lead", trust_all_tools=True).results
    assert [result.status == "ok" for result in results] == [True, False, False]
    assert 'Agents: a"' in team.requests["lead"][0].text


def test_limits_on_depth_and_number(project, model):
    project.configure(
        {"subagents.maxDepth": 1, "subagents.maxPerPrompt": 2, "subagents.maxParallel": 1}
    )
    team = Team(model, lead=[[ask("kiro_default", f"inner {n}") for n in range(3)]], inner=[])
    project.converse("lead", trust_all_tools=True)
    assert "limit of 2" in team.results("lead")[2]
    assert "invoke_sub_agent" not in team.requests["inner"][0].tools


def test_a_workspaces_subagent_needs_trust_and_may_name_a_model(project, model):
    helper(project, model="mock:small", allowedTools=["shell"])
    team = Team(model, lead=[ask("helper", "inner"), "ok"] * 2, inner=[])
    project.converse("lead", trust_tools=("subagent",))
    assert "not trusted" in team.results("lead")[0]
    project.converse("lead", trust_all_tools=True)
    assert (team.requests["inner"][0].body["model"], model.last.body["model"]) == ("small", "m")


def test_a_subagents_compaction_leaves_its_parent_whole(project, model):
    project.configure({"compaction.mode": "fork"})
    noise = [bash(f"yes {n} | head -c 5000") for n in range(8)]
    Windowed(model, 6000, ["Noted.", ask("kiro_default", "work"), *noise])
    project.converse("the code word is pear", "delegate", trust_all_tools=True)
    project.chat("--resume", "which?")
    assert model.last.prompts == ["the code word is pear", "delegate", "which?"]
    parent, child = ({record["type"] for record in records} for records in logs(project))
    assert "checkpoint" not in parent
    assert "checkpoint" in child


def test_the_task_list_is_shown_and_outlives_compaction_and_a_resume(project, model):
    tasks = [{"text": "Parse", "status": "completed"}, {"text": "Emit"}]
    Windowed(model, 10**6, [call("todo_list", tasks=tasks)])
    assert "[x] Parse\n  [ ] Emit" in project.chat("go").stderr
    project.converse("a", "b", "c", "/compact", resume=True)
    project.chat("-r", "go on")
    assert "<your_task_list>\n[x] Parse\n[ ] Emit\n" in model.last.prompts[0]


def test_an_effort_chosen_midway_reaches_subagents(project, model):
    project.rules(STARTS)
    helper(project, effortLevel="medium")
    lead = [ask("helper", "before"), "First.", ask("helper", "after"), "Second."]
    team = Team(model, lead=lead, before=[], after=[])
    screen = Emulator(project, "chat", "lead")
    screen.wait_for(r"First\.")
    screen.say("/effort low")
    screen.wait_for("The effort is low")
    screen.say("again")
    screen.wait_for(r"Second\.")
    screen.say("/quit")
    assert screen.ended() == 0
    efforts = [team.requests[word][0].body["reasoning_effort"] for word in ("before", "after")]
    assert efforts == ["medium", "low"]


@pytest.mark.parametrize(("flags", "fires"), [((), True), (("--v2",), True), (("--v3",), False)])
def test_a_2x_subagent_fires_its_own_start_prompt_and_stop_hooks(project, model, flags, fires):
    again = f"test -e once || {{ touch once; {printing(decision='block', reason='More')}; }}"
    hooks = {
        "agentSpawn": [{"command": f"{RECORD}; echo from-spawn"}],
        "userPromptSubmit": [{"command": f"{RECORD}; echo from-prompt"}],
        "stop": [{"command": f"{RECORD}; {again}"}],
    }
    project.write(".kiro/agents/helper.json", {"name": "helper", "tools": [], "hooks": hooks})
    team = Team(model, plum=[ask("helper", "inner"), "plum"])
    assert project.chat("-a", *flags, "say plum").returncode == 0
    events = recorded(project)
    if not fires:
        assert events == []
        return
    names = [event["hook_event_name"] for event in events]
    assert names == ["agentSpawn", "userPromptSubmit", "stop", "stop"]
    assert events[1]["prompt"] == "inner"
    ids = {(event["session_id"], event["subagent_session_id"]) for event in events}
    assert ids == {tuple(records[0]["id"] for records in logs(project))}
    seen = "".join(model.requests[1].prompts)
    assert "from-spawn" in seen
    assert "from-prompt" in seen
    assert "from-spawn" not in "".join(team.requests["plum"][-1].prompts)
