import re

from prompt_toolkit.utils import get_cwidth

from hookline.frontends.terminal.status import status_line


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
