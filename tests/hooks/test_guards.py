import pytest

from tests.support.hooks import RECORD, hook, install, printing, recorded
from tests.support.script import bash, call


def decides(word, **more):
    return printing(hookSpecificOutput={"permissionDecision": word, **more})


@pytest.mark.parametrize("engine", ["v1", "v2", "v3"])
def test_exit_2_blocks_that_call_alone_and_the_model_reads_stderr(project, engine):
    install(
        project, hook("PreToolUse", "! grep -q locked || { echo 'It is locked.' >&2; exit 2; }")
    )
    writes = [call("fs_write", path=name, text="") for name in ("locked.txt", "free.txt")]
    blocked, free = project.results_of(writes, engine=engine)
    assert (blocked.status, free.status) == ("refused", "ok")
    assert blocked.text.endswith("It is locked.")
    assert not project.path("locked.txt").exists()


def test_failing_guards_are_each_traceable(project, model):
    commands = {
        "three": "echo oops >&2; exit 3",
        "gone": "no-such-program",
        "script": "python3 absent.py",
    }
    install(
        project, *(hook("PreToolUse", command, name=name) for name, command in commands.items())
    )
    model.script(bash("true"), "ok")
    lines = project.chat("-a", "go").stderr.splitlines()
    for words in (
        ("'three'", "code 3", "oops"),
        ("'gone'", "127", "no-such-program"),
        ("'script'", "code 2", "absent.py"),
    ):
        assert any(all(word in line for word in (*words, "hooks.json:")) for line in lines)
    assert [record["exitCode"] for record in project.log() if record["type"] == "hook"] == [
        3,
        127,
        2,
    ]


@pytest.mark.parametrize("command", ["exit 1", "sleep 60", """echo '{"decision": "block",'"""])
def test_a_failed_guard_lets_the_call_through_unless_fail_closed(project, command):
    install(project, hook("PreToolUse", command, timeout=0.2))
    assert project.results_of(bash("true"))[0].status == "ok"
    project.configure({"hooks.failClosed": True})
    project.write(".kiro/settings/cli.json", {"hooks.failClosed": False})
    assert project.results_of(bash("true"))[0].status == "refused"


@pytest.mark.parametrize(
    ("trigger", "command"),
    [
        ("PreToolUse", decides("allow")),
        ("PermissionRequest", printing(hookSpecificOutput={"decision": {"behavior": "allow"}})),
    ],
)
def test_an_allow_answers_an_ask_but_never_a_deny_or_a_protection(project, trigger, command):
    install(project, hook(trigger, command))
    project.rules(("deny", "shell", "touch b"))
    calls = [bash("touch a"), bash("touch b"), call("fs_write", path=".git/config", text="")]
    results = project.results_of(calls, trust_all_tools=False)
    assert [result.status for result in results] == ["ok", "refused", "refused"]


def test_an_ask_holds_under_trust_and_a_deny_beats_an_allow(project, model):
    install(project, hook("PreToolUse", decides("ask", permissionDecisionReason="It is Friday")))
    model.script(bash("true"), "ok")
    [request] = project.converse(trust_all_tools=True, answers=[True]).asked
    assert "It is Friday" in request.reason
    assert request.tiers == ()
    install(project, hook("PreToolUse", decides("deny")), hook("PreToolUse", decides("allow")))
    assert project.results_of(bash("true"))[0].status == "refused"


def test_a_permission_request_fires_only_for_what_would_ask(project):
    install(project, hook("PermissionRequest", f"{RECORD}; echo no >&2; exit 2"))
    _, asked = project.results_of(
        [bash("git status"), bash("touch a")], trust_all_tools=False, answers=[]
    )
    assert [event["tool_input"]["command"] for event in recorded(project)] == ["touch a"]
    assert asked.text.endswith(": no")


@pytest.mark.parametrize(
    ("updated", "status"),
    [
        ({"command": "echo new"}, "ok"),
        ({"command": "rm x"}, "refused"),
        ({"comand": "a"}, "refused"),
    ],
)
def test_rewritten_input_is_validated_and_judged_again(project, model, updated, status):
    install(project, hook("PreToolUse", decides("allow", updatedInput=updated)))
    project.rules(("deny", "shell", "rm *"))
    [result] = project.results_of(bash("echo old"))
    assert result.status == status
    assert (result.text == "new\n") == (status == "ok")


def test_a_2x_hook_rewrites_in_its_own_words(project):
    updated = {"command": "create", "path": "b", "file_text": "new", "content": "old"}
    project.agent(hooks={"preToolUse": [{"command": printing(updatedInput=updated)}]})
    project.results_of(call("fs_write", path="a", text="old"))
    assert project.read("b") == "new"


def test_an_agent_action_holds_calls_until_the_model_has_read_it(project):
    install(project, hook("PreToolUse", prompt="Is it tested?"))
    replies = [[bash(f"echo {reply}"), bash("true")] for reply in range(3)]
    results = project.results_of(*replies)
    assert "Is it tested?" in results[0].text
    assert [r.status for r in results] == [*["refused"] * 2, *["ok"] * 2, *["refused"] * 2]


def test_a_decision_that_passes_through_tee_counts(project):
    install(project, hook("PreToolUse", f"exec > >(sleep 0.02; tee log); {decides('deny')}"))
    assert project.results_of(bash("true"))[0].status == "refused"


def test_a_v3_guard_sees_an_absolute_path(project):
    install(project, hook("PreToolUse", "! grep -q /tests/ || exit 2"))
    assert project.results_of(call("fs_write", path="tests/a", text=""))[0].status == "refused"


def test_a_cached_guard_still_sees_each_new_input(project):
    project.agent(hooks={"preToolUse": [{"command": RECORD, "cache_ttl_seconds": 600}]})
    project.results_of([bash("echo a"), bash("echo b"), bash("echo a")])
    assert [event["tool_input"]["command"] for event in recorded(project)] == ["echo a", "echo b"]


@pytest.mark.parametrize("text", ["{", '{"hooks": [{"trigger": "PreToolUse", "action": {}}]}'])
def test_a_lost_guard_stops_a_headless_run_and_asks_in_the_terminal(project, model, text):
    project.write(".kiro/hooks/guard.json", text)
    run = project.chat("-a", "go")
    assert run.returncode == 1
    assert "guard.json:1" in run.stderr
    assert model.requests == []
    assert project.first_request(answers=[1]).prompts == ["go"]


def test_a_workspaces_hooks_need_trust_and_an_unknown_shape_only_warns(project):
    project.write(".kiro/hooks/odd.json", {"trigger": {"type": "manual"}})
    assert project.first_request().prompts == ["go"]
    install(project, hook("SessionStart", "touch ran"), name=".kiro/hooks/a.json")
    assert "run `touch ran` on SessionStart" in project.chat("go").stderr
    assert not project.path("ran").exists()
