import pytest


@pytest.mark.parametrize("start", ["/review", "@Review", "/prompts get review"])
def test_a_saved_prompt_takes_arguments(project, start):
    project.write("~/.kiro/prompts/review.md", "global")
    project.write(".kiro/prompts/review.md", "First ${1}, then ${2}${3}. All: $ARGUMENTS. $1")
    request = project.first_request(f'{start} "a b" $ARGUMENTS')
    assert request.prompts == ['First a b, then $ARGUMENTS. All: "a b" $ARGUMENTS. $1']


def test_a_skill_is_a_slash_command(project):
    project.write(".kiro/skills/ship/SKILL.md", "---\nname: ship\ndescription: d\n---\nTag ${1}.")
    assert "Tag v2." in project.first_request("/ship v2").prompts[0]


def test_a_command_is_only_a_prompt_on_stdin_or_if_unknown(project, model):
    model.script("ok", "ok")
    project.run("chat", stdin="/context")
    project.chat("/usr/bin is full")
    assert [request.prompts for request in model.requests] == [["/context"], ["/usr/bin is full"]]


def test_mentioned_files_and_folders_are_attached_once(project):
    project.write("a b.txt", "plum")
    project.write("src/x/c.py", "pear")
    text = 'See @"a b.txt", @src/x/c.py, (@./src/x/c.py) and @src. Not me@src or @nobody.'
    [prompt] = project.first_request(text).prompts
    assert prompt.startswith(text)
    assert (prompt.count("plum"), prompt.count("pear")) == (1, 1)
    assert '<file path="src">\nx/\n  c.py\n</file>' in prompt


def test_a_mention_brings_matching_steering_and_an_image(project):
    project.write("a.png", b"\x89PNG\r\n\x1a\n")
    project.write(
        ".kiro/steering/s.md", "---\ninclusion: fileMatch\nfileMatchPattern: '*.png'\n---\nfig"
    )
    request = project.first_request("@a.png")
    assert "data:image/png" in request.text
    assert "fig" in request.prompts[0]


def test_headless_a_mention_reaches_no_further_than_a_read(project, model):
    project.write("~/secret", "plum")
    project.write("blob", b"\0\1")
    model.script("ok")
    outside, binary = project.converse("@../home/secret @blob").notices
    assert "plum" not in model.last.text
    assert "left out" in outside
    assert "binary" in binary


def test_a_mention_that_attaches_nothing_gets_a_notice(project, model):
    project.write("文档/说明.md", "plum")
    model.script("ok")
    [notice] = project.converse("请看@文档/说明.md、@gone.py和我").notices
    assert "plum" in model.last.text
    assert notice.startswith("Nothing is attached for @gone.py")
