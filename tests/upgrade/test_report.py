"""The text report shows what needs a decision once, and leaves the rest to --verbose."""

import json
from pathlib import Path

from hookline.commands.upgrade_report import details, summary
from hookline.core.diagnostics import Place
from hookline.upgrade.evidence import Sample
from hookline.upgrade.report import ChangedDecision, Remedy, Report
from hookline.workspace.upgrade import Upgrade


def report(project, *flags):
    return project.run("agent", "upgrade", "--dry-run", *flags).stdout


def shell(**settings):
    return {"tools": ["execute_bash"], "toolsSettings": {"shell": settings}}


def test_agents_share_a_paragraph_whatever_their_hooks_are_called(project):
    for number in range(4):
        stop = [*[{"command": "echo done"}] * number, {"command": "make test"}]
        project.agent(f"a{number}", hooks={"stop": stop}, **shell(allowedCommands=["wc .*"]))
    cause, where, _, proof, totals = report(project).splitlines()
    assert cause.endswith("[stop-hook-exit-code]")
    assert where.startswith("  In .kiro/agents/a0.json:")
    assert where.endswith("and 3 more agents")
    assert "as Hookline reads the rules" in proof
    assert totals == "4 files: 4 can be upgraded. 4 patterns: 4 exact."


def test_the_diff_and_the_notes_are_behind_verbose(project):
    project.agent(
        tools=["fs_write"], hooks={"preToolUse": [{"matcher": "fs_write", "command": ":"}]}
    )
    assert report(project).splitlines()[1:] == ["1 file: 1 can be upgraded."]
    for shown in (report(project, "--verbose"), project.chat("/upgrade-agent --verbose")):
        text = shown if isinstance(shown, str) else shown.stdout + shown.stderr
        assert "[widened-hook-matcher]" in text
    assert '+  "tools": ["write"]' in report(project, "--verbose")


def test_globs_share_a_paragraph_and_are_not_news_if_the_whole_shell_is_allowed(project):
    project.agent(**shell(allowedCommands=["npm *", "cargo *", "go *"]))
    assert report(project).startswith("- 3 allows, such as `npm *`, are written as globs")
    project.agent(allowedTools=["execute_bash"], **shell(allowedCommands=["npm *", r"(a)\1"]))
    assert not report(project).startswith("-")


def test_a_deny_of_everything_has_a_paragraph_of_its_own(project):
    project.agent(**shell(deniedCommands=[r"(?!ls).*", r"sudo\b.*", r"mkfs\b.*"]))
    assert "`(?!ls).*` now denies all of shell" in report(project).splitlines()[0]


def test_a_file_that_failed_is_named_with_its_cause(project):
    project.write(".kiro/agents/bad.json", '{"tools": [')
    project.agent(tools=["execute_bash"])
    *problem, totals = project.run("agent", "upgrade").stdout.splitlines()
    assert problem[0].startswith(".kiro/agents/bad.json: failed. ")
    assert totals.startswith("2 files: 1 failed, 1 upgraded. 1 backup")


def test_changed_decisions_come_first_with_one_rule_for_them_all():
    commands = [f"make t{number}" for number in range(7)]
    allow = {"capability": "shell", "effect": "allow"}
    changed = [
        ChangedDecision(
            Sample(command, "quoted", Place(Path("AGENTS.md"), 3)),
            "allow",
            "ask",
            (Remedy(allow | {"match": [command]}),),
        )
        for command in commands
    ]
    found = Report(changed=changed)
    found.warn("tool-excluded", 1, "delete_file is excluded.")
    upgrades = [Upgrade(Path(f"{name}.json"), "pending", report=found) for name in "ab"]
    lines = summary(upgrades).splitlines()
    assert lines[0] == "- The upgrade changes the decision on 7 commands that you use:"
    assert lines[1] == "    allow -> ask  `make t0`  (AGENTS.md:3)"
    assert lines[6] == "    and 2 more, which --verbose lists"
    assert json.loads(lines[8]) == allow | {"match": commands}
    assert lines[9] == "  In a.json and b.json"
    assert "`make t6`" in details(upgrades[0])


def test_a_long_run_of_one_kind_is_cut_short_unless_it_blinds_a_guard():
    found = Report()
    for id in ("lost-comment", "hook-payload"):
        for number in range(9):
            found.warn(id, number + 1, f"Number {number}.")
    text = summary([Upgrade(Path("a.json"), "pending", report=found)])
    assert text.startswith("- Number 0. [hook-payload]")
    assert (text.count("[hook-payload]"), text.count("[lost-comment]")) == (9, 4)
    assert "There are 6 more of this kind" in text


def test_the_rule_to_paste_restores_the_decision_and_outlasts_another_upgrade(project):
    project.write("AGENTS.md", "Clean up with `sudoedit notes`.")
    project.agent(**shell(deniedCommands=[r"sudo\b.*", "git( -[^ ]+ [^ ]+)* push( .*)?"]))
    project.write(".kiro/steering/work.md", "Run `git -C web stash push`.")
    shown = project.run("agent", "upgrade").stdout.splitlines()
    old, new = (json.loads(line) for line in shown if line.startswith("    {"))
    agent = json.loads(project.read(".kiro/agents/dev.json"))
    rules = agent["permissions"]["rules"]
    rules[rules.index(old)] = new
    project.write(".kiro/agents/dev.json", agent)
    assert project.run("agent", "upgrade").stdout == "1 file: 1 unchanged.\n"
    lines = ["git -C web stash push", "sudoedit notes", "git -C web push", "sudo ls"]
    assert list(map(project.judge(), lines)) == ["ask", "ask", "deny", "deny"]


def test_an_invented_example_is_behind_verbose(project):
    project.agent(**shell(deniedCommands=[r"sudo\b.*", r"git( -\S+ \S+)* push( .*)?"]))
    short = report(project)
    assert "`git -C docs stash push`" in short
    assert r"V3 needs a wider deny for `sudo\b.*`." in short
    assert "sudoX" not in short
    assert "sudoX" in report(project, "--verbose")


def test_why_names_only_the_allow_that_the_upgrade_lost(project):
    project.agent(**shell(allowedCommands=["make test", "lint [a-z]+x?"]))
    project.run("agent", "upgrade")

    def left_out(command):
        result = project.run("why", "--agent", "dev", "shell", command, "--format", "json")
        return [entry["code"] for entry in json.loads(result.stdout)["left_out"]]

    assert left_out("make test") == left_out("make test && make clean") == []
    assert left_out("lint src") == ["unused-allow"]
