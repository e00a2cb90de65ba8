import json
import re

import pytest

from hookline.core.errors import HooklineError
from hookline.core.events import Compacted, Waiting
from tests.support.hooks import RECORD, hook, install, recorded
from tests.support.script import Failure, Say, bash, call
from tests.support.window import Windowed

CHAT = [f"message {number} " + "word " * 300 for number in range(4)]


def noise(number, characters=1200):
    return bash(f"yes step-{number} | head -c {characters}")


def sessions(project):
    return json.loads(project.run("--list-sessions", "--format", "json").stdout)


def checkpoints(project):
    return [record for record in project.log() if record["type"] == "checkpoint"]


@pytest.mark.parametrize("mode", ["checkpoint", "fork"])
def test_300_steps_finish_in_a_window_of_8000_tokens(project, model, mode):
    project.use_api("chat", contextWindow=8000)
    project.configure({"compaction.mode": mode})
    project.write("notes", "the port is 7431")
    steps = [call("read_file", path="notes"), *map(noise, range(299))]
    server = Windowed(model, 8000, steps)
    run = project.chat("-a", "Leave vendor/ alone.")
    assert (run.returncode, run.stdout, len(server.answered)) == (0, "Done.\n", 301)
    assert server.overflows == 0
    assert "the port is 7431" in server.summarised[0]
    assert "SUMMARY-1." in model.requests[[r.tools for r in model.requests].index([]) + 1].text
    assert "SUMMARY-1." in server.summarised[1]
    assert "Leave vendor/ alone." in model.last.text
    assert "<files_read>\nnotes\n" in model.last.prompts[0]
    assert len(sessions(project)) == (1 if mode == "checkpoint" else len(server.summarised) + 1)


def test_three_compactions_keep_every_instruction_word_for_word(project, model, api):
    project.use_api(api, contextWindow=8000)
    project.agent(prompt="You are terse.")
    project.write(".kiro/steering/a.md", "use pnpm")
    project.write(
        ".kiro/steering/b.md", "---\ninclusion: fileMatch\nfileMatchPattern: '*.py'\n---\nno tabs"
    )
    install(project, hook("SessionStart", "echo branch: fig"))
    edits = [call("fs_write", path="a.py", text=""), "ok", *map(noise, range(60))]
    server = Windowed(model, 8000, [*edits, call("read_file", path="a.py")])
    seen = project.converse("leave vendor/ alone", "now port it", trust_all_tools=True)
    assert len(seen.of(Compacted)) >= 3
    for text in ("You are terse.", "use pnpm", "no tabs", "branch: fig", "leave vendor/ alone"):
        assert server.answered[-1].text.count(text) == 1
    assert "<current_task>\nnow port it\n" in "".join(model.last.prompts)
    assert "<files_changed>\na.py\n" in "".join(model.last.prompts)


@pytest.mark.parametrize("flags", [(), ("--v2",), ("--agent-engine", "v1")])
def test_a_reload_starts_from_the_summary_and_a_fork_leaves_the_original(project, model, flags):
    server = Windowed(model, 10**6, [f"answer {number}" for number in range(4)])
    project.converse(*CHAT)
    [original] = sessions(project)
    assert "Compacted from" in project.chat(*flags, "--resume", "/compact mind the API").stderr
    assert "mind the API" in server.summarised[0]
    project.chat("--resume", "next")
    assert re.findall(r"answer \d|SUMMARY", model.last.text) == ["SUMMARY", "answer 2", "answer 3"]
    assert len(sessions(project)) == 1 + bool(flags)
    if flags:
        assert original["id"] in project.chat("--resume", "/chat resume").stdout
        project.chat("--resume-id", original["id"], "next")
        assert "answer 0" in model.last.text
        assert "SUMMARY" not in model.last.text


@pytest.mark.parametrize(("pairs", "percent", "kept"), [(1, 0, 1), (3, 1, 3), (1, 4, 3), (0, 0, 0)])
def test_the_longer_tail_wins(project, model, pairs, percent, kept):
    project.use_api("chat", contextWindow=22_000)
    project.configure(
        {"compaction.excludeMessages": pairs, "compaction.excludeContextWindowPercent": percent}
    )
    Windowed(model, 10**6)
    project.converse(*CHAT, "/compact")
    [checkpoint] = checkpoints(project)
    assert [m["type"] for m in checkpoint.get("tail", [])] == ["prompt", "reply"] * kept


@pytest.mark.parametrize("window", [8000, None])
def test_a_history_larger_than_the_window_is_trimmed_and_then_summarised_in_pieces(
    project, model, window
):
    talk = [Say(f"thought {n} " + "word " * 600, [noise(n)]) for n in range(14)]
    server = Windowed(model, 10**6, [bash("seq 5000; echo FAILED: 3"), *talk])
    project.converse("build it", trust_all_tools=True)
    server.tokens = 8000
    project.use_api("chat", contextWindow=window)
    seen = project.converse("go on", resume=True)
    assert seen.outcome.answer == "Done."
    assert len(server.summarised) > 1
    assert "Compacting, part 2" in " ".join(event.text for event in seen.of(Waiting))
    assert "FAILED: 3" in server.summarised[0]
    assert "\n2500\n" not in "".join(server.summarised)
    assert all(f"thought {n} " in "".join(server.summarised) + model.last.text for n in range(14))


def test_overflow_in_the_middle_of_a_turn_is_recovered_from(project, model, api):
    server = Windowed(
        model, 5000, [noise(number, 4000) for number in range(8)] + [noise(9, 28_000)]
    )
    seen = project.converse(trust_all_tools=True)
    assert (seen.outcome.answer, len(seen.results)) == ("Done.", 9)
    assert {event.cause for event in seen.of(Compacted)} == {"overflow"}
    assert "step-9" in server.answered[-1].results[-1]


@pytest.mark.parametrize(
    ("summary", "kind"), [(Failure(401), "auth"), (Say("half a", cut_off=True), "overflow")]
)
def test_a_summary_that_fails_after_an_overflow_gives_its_own_cause(project, model, summary, kind):
    Windowed(model, 5000, [noise(number, 4000) for number in range(8)], summary)
    with pytest.raises(HooklineError, match="Compaction failed") as failure:
        project.converse(trust_all_tools=True)
    assert failure.value.category == kind


def test_the_setting_leaves_only_the_command(project, model):
    project.use_api("chat", contextWindow=3000)
    project.configure({"chat.disableAutoCompaction": True})
    server = Windowed(model, 3000, map(noise, range(20)))
    run = project.chat("-a", "go")
    assert run.returncode == 1
    assert "Use /compact" in run.stderr
    assert server.summarised == []
    project.chat("--resume", "/compact")
    server.steps = iter(())
    assert project.chat("--resume", "go on").returncode == 0


@pytest.mark.parametrize(
    "summary", [Failure(401), " ", Say("half a", cut_off=True), [bash("true")]]
)
def test_a_failed_or_empty_summary_leaves_the_history_untouched(project, model, summary):
    project.configure({"api.maxRetries": 0})
    Windowed(model, 10**6, summary=summary)
    with pytest.raises(HooklineError, match="history is unchanged"):
        project.converse(*CHAT, "/compact")
    assert not checkpoints(project)
    project.converse("next", resume=True)
    assert model.last.prompts == [*CHAT, "next"]


@pytest.mark.parametrize(("limit", "exit_code"), [(8000, 0), (5000, 1)])
def test_an_attempt_that_gains_nothing_lists_what_fills_the_window(
    project, model, limit, exit_code
):
    project.use_api("chat", contextWindow=8000)
    project.agent(prompt="rule " * 4800)
    Windowed(model, limit)
    run = project.chat("hello")
    assert (run.returncode, len(model.requests)) == (exit_code, 1)
    assert re.search(r"fills the window:\n  System prompt +6,\d+ tokens", run.stderr)


def test_hooks_fire_around_it_and_may_refuse(project, model):
    server = Windowed(model, 10**6)
    refusing = f"{RECORD}; test -e allowed || {{ echo not now >&2; exit 2; }}; echo keep the ids"
    install(project, hook("PreCompact", refusing), hook("PostCompact", f"{RECORD}; echo welcome"))
    with pytest.raises(HooklineError, match=r"refused compaction\. not now"):
        project.converse(*CHAT, "/compact")
    assert not server.summarised
    project.write("allowed")
    project.converse("/compact", "next", resume=True)
    _, before, after = recorded(project)
    assert (before["reason"], before["message_count"]) == ("manual", 4)
    assert (after["compaction_id"], after["summary"]) == (before["compaction_id"], "SUMMARY-1.")
    assert "keep the ids" in server.summarised[0]
    assert "welcome" in model.last.prompts[-1]


def test_a_summary_counts_in_the_totals_and_is_not_shown_as_the_answer(project, model):
    project.use_api("chat", contextWindow=4000)
    Windowed(model, 4000, map(noise, range(9)))
    project.converse(trust_all_tools=True, max_turns=1)
    run = project.chat("-a", "-r", "--output-format", "stream-json", "go on")
    lines = list(map(json.loads, run.stdout.splitlines()))
    totals = lines[-1]["data"]
    assert totals["sessionUsage"]["outputTokens"] == 10 * len(model.requests)
    assert totals["usage"]["outputTokens"] == 10 * (len(model.requests) - 1)
    assert {line["type"] for line in lines if "SUMMARY" in str(line)} == {"compacted"}


def test_the_command_helps_after_an_overflow_of_an_unknown_window(project, model):
    project.configure({"chat.disableAutoCompaction": True})
    Windowed(model, 8000, [noise(1, 29_000)])
    assert "Use /compact" in project.chat("-a", "go").stderr
    project.chat("-r", "/compact")
    assert project.chat("-r", "go on").stdout == "Done.\n"


def test_a_long_first_message_keeps_its_start_and_a_long_hook_cannot_undo_the_gain(project, model):
    project.use_api("chat", contextWindow=8000)
    install(project, hook("PostCompact", "seq 3000"))
    server = Windowed(model, 8000, ["word " * 1000] * 9)
    project.converse("NEVER touch vendor/. " + "spec " * 900, *["continue"] * 8)
    assert server.overflows == 0
    assert "NEVER touch vendor/." in model.last.text


def test_a_summary_longer_than_the_history_is_not_taken(project, model):
    Windowed(model, 10**6, summary="word " * 2000)
    with pytest.raises(HooklineError, match="longer than"):
        project.converse(*CHAT, "/compact")


def test_a_short_conversation_is_compacted_on_request_with_a_word_on_the_gain(project, model):
    Windowed(model, 10**6)
    install(project, hook("PostCompact", "touch compacted"))
    project.converse("a", "b", "c")
    run = project.chat("-r", "/compact")
    assert "too short for a summary to save room" in run.stderr
    assert run.returncode == 0
    assert project.path("compacted").exists()


def test_a_small_gain_is_not_shown_as_growth_if_the_server_counts_fewer_tokens(project, model):
    Windowed(model, 10**6, ["word " * 200, "ok", Say("ok", input_tokens=1200)])
    [event] = project.converse("a", "b", "c", "/compact").of(Compacted)
    assert event.tokens_after < event.tokens_before < 1300


def test_the_meter_falls_when_context_is_removed(project, model):
    project.write(".kiro/steering/a.md", "rule " * 3000)
    Windowed(model, 10**6)
    view = project.converse("hi", "/context remove .kiro/steering/a.md").outcome
    assert re.search(r"About 1,\d+ tokens", view)
