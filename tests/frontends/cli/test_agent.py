import json


def test_a_created_agent_is_clean_listed_and_can_be_the_default(project):
    assert project.run("agent", "create", "mine").returncode == 0
    assert project.run("agent", "validate", "mine").stdout == "No problems found.\n"
    project.run("agent", "set-default", "--name", "mine")
    assert "* mine          global" in project.run("agent", "list").stdout
    assert "already" in project.run("agent", "create", "mine").stderr


def test_a_copy_keeps_comments_and_finds_the_same_prompt(project):
    project.write("~/.kiro/agents/p.md", "I am copied.")
    project.write("~/.kiro/agents/a.json", '{"name": "a", /* why */ "prompt": "file://p.md"}')
    project.run("agent", "create", "b", "-d", ".kiro/agents", "-f", "a")
    assert "/* why */" in project.read(".kiro/agents/b.json")
    assert project.first_request(agent="b", trust_workspace=True).system.startswith("I am copied.")


def test_edit_opens_the_editor_on_a_broken_file_and_validates_the_result(project):
    path = project.write(".kiro/agents/it's $(a).json", "{")
    assert project.run("agent", "validate", "--path", str(path)).returncode == 1
    project.environ["EDITOR"] = f"cp {project.write('fixed', {'name': 'a', 'tools': []})}"
    assert project.run("agent", "edit", path.stem).returncode == 0
    assert json.loads(path.read_text())["name"] == "a"


def test_a_workspace_agent_becomes_the_default_of_that_workspace_only(project):
    project.write(".kiro/agents/a.json", {"tools": []})
    project.run("agent", "set-default", "a")
    assert json.loads(project.read(".kiro/settings/cli.json")) == {"chat.defaultAgent": "a"}
