"""A link that cannot be resolved breaks nothing, unless it stands where a guard may be."""

import pytest

from tests.support.script import call

PLACES = [
    *("link", "src/link", ".gitignore", ".git", "AGENTS.md", "src/AGENTS.md", ".kiro/steering"),
    *(".kiro/agents/a.json", ".kiro/hooks/a", ".kiro/skills/a", ".kiro/specs/a", ".kiro/a"),
    *(
        ".kiro/prompts/a.md",
        ".kiro/settings",
        "~/.kiro/powers/installed/a",
        "~/.kiro/steering/a.md",
    ),
]


@pytest.mark.parametrize("target", ["itself", "gone", "other", "through a file", "too long"])
def test_links_that_lead_nowhere(project, model, target):
    project.write("src/a.txt", "needle\n")
    project.write("src/a.py", "def f(): ...\n")
    project.agent(resources=["file://**/*.md", "file://*/*.txt", "file://link"])
    project.rules(("deny", "fs_read", "**/secret", "link/**"))
    action = {"type": "command", "command": "touch ~/saved"}
    hook = {"name": "saved", "trigger": "PostFileSave", "action": action}
    project.write("~/.kiro/hooks/saved.json", {"version": "v1", "hooks": [hook]})
    for link in map(project.path, PLACES):
        link.parent.mkdir(parents=True, exist_ok=True)
        names = {
            "itself": link,
            "through a file": project.path("src/a.txt/b"),
            "too long": "x" * 300,
        }
        link.symlink_to(names.get(target, target))
        if target == "other" and not link.with_name("other").is_symlink():
            link.with_name("other").symlink_to(link)
    model.script(
        call("grep_search", query="needle"),
        call("file_search", query="a.txt", path="src"),
        call("list_directory", path=".", depth=3),
        call("execute_bash", command="echo a > b; ls -d * src/*"),
        call("code", operation="generate_codebase_overview"),
        call("read_file", path="link"),
        call("grep_search", query="a", path="link"),
        "Done.",
    )

    results = project.converse("see @link, @src and @.", trust_all_tools=True).results

    assert [result.status == "ok" for result in results] == [True] * 5 + [False] * 2
    assert results[0].text.startswith("src/a.txt:1:needle")
    assert project.path("~/saved").exists()
    assert project.findings()
