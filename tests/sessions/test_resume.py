import json
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from hookline.sessions.reader import all_lines
from tests.support.hooks import hook, install
from tests.support.project import COMMAND, wait_until
from tests.support.script import Say, bash
from tests.support.server import APIS, ScriptedModel
from tests.support.window import Windowed

FORMATS = Path(__file__).with_name("formats")


def only_log(project):
    [path] = project.path("~/.hookline/sessions").glob("*.jsonl")
    return path


def test_a_session_keeps_its_agent_and_model_and_can_change_provider(project, model):
    project.write(".kiro/agents/poet.json", {"prompt": "Rhyme.", "tools": ["shell"]})
    model.extensions.add("reasoning_content")
    model.script(Say("a", [bash("echo hi")], reasoning="hm"), "b", "c", "d", "e")
    project.chat("-a", "--agent", "poet", "--model", "mock:first", "one")
    project.chat("--resume", "two")
    assert (model.last.body["model"], model.last.prompts) == ("first", ["one", "two"])
    project.settings["providers"]["other"] = project.settings["providers"]["mock"] | {
        "api": "anthropic"
    }
    project.configure({})
    project.chat("--resume-id", f"sess_{only_log(project).stem}", "--model", "other:x", "three")
    project.chat("-r", "four")
    assert (model.last.api, model.last.results) == (APIS["anthropic"], ["hi\n"])
    assert model.last.system.startswith("Rhyme.")


@pytest.mark.parametrize("given", ["no-such-id", "../settings", ""])
def test_an_unknown_id_is_an_error_before_any_model_call(project, model, given):
    for flags in (("--resume-id", given, "hi"), ("--delete-session", given)):
        run = project.chat(*flags)
        assert run.returncode == 1
        assert "There is no session" in run.stderr
    assert not model.requests


def test_the_command_printed_on_leaving_resumes(project, model):
    model.script("Noted.", "ok")
    terminal = project.terminal("chat", "remember pear")
    terminal.expect("you>")
    terminal.sendline("/quit")
    terminal.expect(r"hookline (chat --resume-id \S+)")
    terminal.wait()
    project.run(*shlex.split(terminal.match[1]), "which?")
    assert model.last.prompts == ["remember pear", "which?"]


def test_a_session_is_open_in_one_process_and_a_dead_one_holds_no_lock(project, model):
    model.script([bash("touch a; while [ -e a ]; do sleep 0.1; done"), bash("touch b")], "ok")
    process = project.start("chat", "-a", "go")
    wait_until(project.path("a").exists)
    for flags in (("--resume", "hi"), ("--delete-session", only_log(project).stem)):
        assert "open in another Hookline process" in project.chat(*flags).stderr
    process.kill()
    project.path("a").unlink()  # This ends the command that the dead process left behind.
    process.communicate()
    assert "may have had effects" in project.chat("--resume", "go on").stderr
    started, waiting = model.last.results
    assert "while this call was running" in started
    assert "did not run" in waiting


def test_ctrl_c_gives_each_call_a_true_result(project, model, api):
    model.script([bash("touch a; sleep 60"), bash("touch b")], "ok")
    process = project.start("chat", "-a", "go")
    wait_until(project.path("a").exists)
    process.send_signal(signal.SIGINT)
    process.communicate()
    project.chat("--resume", "go on")
    started, waiting = model.last.results
    assert "after it had started" in started
    assert "did not run" in waiting
    assert not project.path("b").exists()


@pytest.mark.parametrize("kill", range(3))
def test_a_kill_at_any_moment_loses_no_completed_step(project, kill):
    rng, doomed = random.Random(kill), ScriptedModel()
    strict, project.model = project.model, doomed
    project.use_api(rng.choice(list(APIS)), contextWindow=6000)
    project.configure({"compaction.mode": rng.choice(["checkpoint", "fork"])})
    pairs = (
        [bash(f"echo {n}{s} | tee -a ran; yes | head -c 600") for s in "ab"] for n in range(999)
    )
    Windowed(doomed, 6000, pairs)
    process, requests = project.start("chat", "-a", "go"), rng.randrange(1, 25)
    wait_until(lambda: len(doomed.requests) >= requests)
    time.sleep(rng.random() / 30)
    process.kill()
    process.communicate()
    doomed.close()

    project.model = strict
    project.use_api(rng.choice(list(APIS)), contextWindow=100_000)
    strict.script("ok")
    assert project.chat("--resume", "go on").stdout == "ok\n"
    logs = project.path("~/.hookline/sessions").glob("*.jsonl")
    records = [json.loads(line.data) for log in logs for line in all_lines(log)[0]]
    calls = {p["id"]: p["arguments"] for r in records for p in r.get("parts", ()) if "id" in p}
    results = {r["callId"]: r for r in records if r["type"] == "result"}
    assert results.keys() == calls.keys()
    ran = project.read("ran").split() if project.path("ran").exists() else []
    steps = {re.search(r"\d+[ab]", calls[key])[0]: r["status"] for key, r in results.items()}
    assert all(steps[step] == "ok" for step in ran[:-1])
    assert all((step in ran) == (s == "ok") for step, s in steps.items() if s != "interrupted")
    assert not ran or f"echo {ran[-1]} " in strict.last.text


def test_damage_costs_only_the_damaged_records(project, model):
    model.script(*(f"answer {n}" for n in range(8)))
    project.converse(*(f"question {n}" for n in range(8)))
    path, rng = only_log(project), random.Random(1)
    whole = path.read_bytes()
    records = [(match.span(), match[0]) for match in re.finditer(rb"[^\n]+", whole)]
    for _ in range(300):
        start = rng.randrange(len(whole))
        end = start + rng.choice([1, 10, 300])
        path.write_bytes(whole[:start] + rng.choice([b"\0", b"\xff"]) * (end - start) + whole[end:])
        kept = {line.data.strip() for line in all_lines(path)[0]}
        assert kept >= {data for (a, b), data in records[1:] if b <= start or a >= end}


def test_damage_is_reported_and_a_damaged_checkpoint_falls_back_on_what_it_replaced(project, model):
    Windowed(model, 10**6)
    project.converse("one", "two", "three", "/compact", "four")
    path = only_log(project)
    path.write_bytes(path.read_bytes().replace(b'"cause":', b"\0\0") + b'{"type":"rep')
    line = 1 + path.read_bytes().partition(b"\0")[0].count(b"\n")
    assert f".jsonl:{line}: Skipped 2 damaged records" in project.chat("-r", "five").stderr
    project.chat("-r", "six")
    assert model.last.prompts == ["one", "two", "three", "four", "five", "six"]


def test_a_newer_format_is_refused_and_an_unknown_record_is_passed_over(project, model):
    project.first_request()
    path = only_log(project)
    path.write_text(text := path.read_text() + '{"type":"later"}\n')
    model.script("ok")
    assert "warning" not in project.chat("-r", "hi").stderr
    path.write_text(newer := text.replace('"version":1', '"version":2'))
    run = project.chat("-r", "hi")
    assert run.returncode == 1
    assert "Upgrade Hookline" in run.stderr
    assert path.read_text() == newer


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_log_of_version_1_opens_whole(project, model, api, ending):
    text = (FORMATS / "v1.jsonl").read_text()
    project.write(
        "~/.hookline/sessions/old.jsonl", "\ufeff" * (ending != "\n") + text.replace("\n", ending)
    )
    assert all(line.entry for line in all_lines(only_log(project))[0])
    assert len(all_lines(only_log(project))[0]) == text.count("\n") - 1
    model.script("ok")
    assert "damaged" not in project.chat("--resume-id", "old", "next").stderr
    for kept in ("branch: fig", "SUMMARY-1.", "Leave vendor/ alone.", "three", "after"):
        assert kept in model.last.text
    assert "withdrawn" not in model.last.text


def test_a_saved_file_of_version_1_loads(project, model):
    shutil.copy(FORMATS / "v1.json", project.root)
    model.script("ok")
    project.converse("/chat load v1.json", "next")
    assert "SUMMARY-1." in model.last.text


def test_a_full_disk_is_a_clear_error_that_loses_nothing(project, model):
    Windowed(model, 10**6, [bash(f"yes step{n} | head -c 3000") for n in range(5)])
    run = subprocess.run(
        [COMMAND, "chat", "-a", "go"],
        env=project.environ,
        input="",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert run.returncode == 1
    assert "Cannot write the session log" in run.stderr
    assert "damaged" not in project.chat("-r", "--max-turns", "1", "go on").stderr
    assert [text[:5] for text in model.last.results] == ["step0", "step1", "Hookl"]


def test_start_hooks_run_again_and_nothing_is_included_twice(project, model):
    install(project, hook("SessionStart", "echo x >>runs; echo branch: fig"))
    project.write(".kiro/steering/api.md", "---\ninclusion: manual\n---\nuse REST")
    project.first_request("see #api")
    text = project.first_request("see #api", resume=True).text
    assert project.read("runs") == "x\nx\n"
    assert text.count("branch: fig") == 1
    assert text.count("use REST") == 1


def test_a_damaged_header_never_brings_the_default_agent(project, model):
    project.first_request(agent="kiro_planner")
    path = only_log(project)
    path.write_bytes(bytes(100) + path.read_bytes()[100:])
    assert "is damaged" in project.chat("-r", "hi").stderr
    assert "Give --agent" in project.chat("--resume-id", path.stem, "hi").stderr
    assert project.first_request("hi", resume_id=path.stem, agent="kiro_planner").prompts == [
        "go",
        "hi",
    ]


def test_a_call_whose_reply_is_damaged_is_still_told_of(project, model, api):
    project.results_of(bash("echo $((6 * 7))th"))
    path = only_log(project)
    path.write_bytes(path.read_bytes().replace(b'"reply"', b"\0", 1))
    assert "42th" in project.first_request(resume=True).text
