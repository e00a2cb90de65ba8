import re

from prompt_toolkit.utils import get_cwidth

from hookline.frontends.terminal.status import status_line
from tests.support.sandbox import require_sandbox
from tests.support.script import bash


def test_the_folder_and_the_branch_are_shown_and_follow_a_checkout(project, terminal):
    project.root = project.home / "店"
    project.write(".git/HEAD", "ref: refs/heads/fix/cart\n")
    screen = terminal("chat")
    screen.wait_for(r"kiro_default · mock:m · ~/店 · fix/cart · [\d.]+k context")
    project.write(".git/HEAD", "0123456789" * 4)
    screen.send("x")
    screen.wait_for("~/店 · 0123456 · ")


def test_the_least_important_parts_go_first_and_the_line_always_fits(project, model):
    project.root = project.home / "work" / ("日本語" * 6)
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    project.use_api("chat", contextWindow=100_000, price={"input": 3, "output": 15})
    model.script("Hi.")
    lines = {}

    def look(conversation):
        lines.update({width: status_line(conversation, width) for width in range(2, 130)})

    project.converse("go", look, trust_all_tools=True)
    assert all(get_cwidth(line) <= width for width, line in lines.items())
    assert re.fullmatch(
        r"trust-all · kiro_default · mock:m · ~/work/\w+ · main · \d+% context · \$[\d.]+",
        lines[129],
    )
    words = ["~/work", "kiro_default", "日本語", "main", "$", "context", "trust-all"]
    needs = [min(width for width, line in lines.items() if word in line) for word in words]
    assert needs == sorted(set(needs), reverse=True)


def test_jobs_are_counted_while_they_run(project, model, terminal):
    job = bash("until [ -e go ]; do sleep 0.05; done", run_in_background=True)
    model.script(job, "Started.")
    screen = terminal("chat", "-a", "go")
    screen.wait_for(r"Started.*\ntrust-all · [^\n]* · 1 job · ")
    project.write("go", "")
    screen.wait_for(r"\ntrust-all · (?![^\n]*job)[^\n]*context[^\n]*\Z")


def test_the_sandbox_is_named_while_it_is_on(terminal):
    require_sandbox()
    screen = terminal("chat")
    screen.say("/sandbox on")
    screen.wait_for(r"\nsandbox · [^\n]*\Z")
    screen.say("/sandbox off")
    screen.wait_for(r"\n(kiro_default|mock:m) · [^\n]*\Z")


def test_the_banner_drops_whole_folders_and_the_trust_question_names_a_tool_once(project, terminal):
    project.root = project.home / ("日本語" * 9) / "services-and-platform" / "shop"
    project.write(".kiro/agents/a.json", {"tools": ["*"], "allowedTools": ["fs_read"]})
    screen = terminal("chat", "--agent", "a", HOOKLINE_TRUST_WORKSPACE="")
    screen.wait_for(r"Do you trust\s~/日本語.*unasked: fs_read.*Do not trust")
    assert screen.rows[0].endswith(" in …/services-and-platform/shop")
    assert screen.text.count("fs_read") == 1


def test_the_banner_names_the_home_folder_with_a_tilde_alone(project, terminal):
    project.root = project.home
    screen = terminal("chat")
    screen.idle()
    assert screen.rows[0].endswith(" in ~")
