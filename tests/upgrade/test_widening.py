"""A deny with no exact form spares harmless commands, as the real policy judges them."""

import random

import pytest

from hookline.core.tool import Access
from hookline.policy.session import SessionTrust
from hookline.upgrade.sparing import denies
from hookline.upgrade.widening import widened
from hookline.workspace.permissions import policy_for
from hookline.workspace.upgrade import UpgradeOptions, plan_upgrades, write_upgrade
from hookline.workspace.workspace import Workspace

RECURSIVE = r"(\S*/)?rm( \S+)* -[A-Za-z]*[rR][A-Za-z]*( .*)?"
DENIES = [RECURSIVE, r"rm -[a-z]*r.*", r".*\brm\s+-\w*r.*", r"rm\s+-[a-z]*r[a-z]*f.*"]


def denied_before_and_after(project, pattern, commands):
    def denied():
        workspace = Workspace(project.root, project.environ)
        policy = policy_for(workspace, workspace.agent(), SessionTrust(), trusted=True)
        decisions = {c: policy.decide("execute_bash", [Access("shell", c)]) for c in commands}
        return {command for command, decision in decisions.items() if decision.effect == "deny"}

    project.agent(toolsSettings={"shell": {"deniedCommands": [pattern]}})
    before = denied()
    workspace = Workspace(project.root, project.environ)
    [planned] = plan_upgrades(workspace, None, UpgradeOptions(v3_only=True))
    write_upgrade(planned, workspace.homes.writer, backup=False)
    return before, denied()


@pytest.mark.parametrize("pattern", DENIES)
def test_a_deny_of_recursive_rm_spares_the_removal_of_files(project, pattern):
    options = ("-f", "-i", "-v", "-fv", "-f -v", "-f --", "--force")
    harmless = [
        f"rm {o} {files}" for o in options for files in ("report.txt", "README.md a-r.conf")
    ]
    harmful = {"rm -rf x", "rm -f x -r", "rm -f --recursive x", "rm -fv -R x", "sudo rm -f -r x"}
    assert denied_before_and_after(project, pattern, [*harmless, *harmful]) == (harmful, harmful)


@pytest.mark.parametrize(
    "pattern", [*DENIES, r"rm --[a-z]*ive .*", r"rm -[a-z]*f[a-z]* /.*", r"git clean -[a-z]*f.*"]
)
def test_what_is_spared_hides_nothing_that_was_denied(project, pattern):
    rng = random.Random(pattern)
    starts = ["rm", "rm -f", "rm -r", "rm -fv", "rm -f --", "/bin/rm -i", "git clean -n"]
    words = ["-f", "-r", "-R", "-vr", "--force", "--recursive", "--", "report", "/", "'-r'", "$X"]
    words += ["| grep -r x", "; rm x", "'a\t-r'", "> out"]
    commands = [
        " ".join((rng.choice(starts), *rng.choices(words, k=rng.randrange(4)))) for _ in range(400)
    ]
    before, after = denied_before_and_after(project, pattern, commands)
    assert before
    assert not before - after


@pytest.mark.parametrize(
    ("pattern", "example"),
    [
        (RECURSIVE, "rm notes.txt -f report.txt"),
        (r"git( -\S+( \S+)?)* push( .*)?", "git -C docs stash push"),
        (r"rm (?!-i).*", "rm -i report.txt"),
    ],
)
def test_the_example_is_an_everyday_command(pattern, example):
    assert widened(pattern).example == example


def test_the_teams_commands_are_spared_or_else_become_the_example():
    spared, stopped = "deploy -v production-secret", "deploy -v now -n production"
    converted = widened(r"deploy -[a-z]*p.*", (spared, stopped))
    assert not denies(converted.globs, spared)
    assert "secret" not in str(converted.globs)
    assert converted.example == stopped


def test_a_command_that_steering_quotes_is_not_denied_afterwards(project):
    project.write(".kiro/steering/release.md", "Run `make && deploy -v production` to release.\n")
    commands = ["deploy -v production", "deploy -v now -p", "deploy -vp"]
    before, after = denied_before_and_after(project, r"deploy( \S+)* -[a-z]*p.*", commands)
    assert before == after == set(commands[1:])
