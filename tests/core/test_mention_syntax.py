import pytest

from hookline.core.mention_syntax import mentions_in

FILES = ["文档/说明.md", "a.py", "src/b.py", "my notes.md", "cafe\u0301.md", "файл", "~/notes.md"]


@pytest.fixture
def found(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    for name in FILES:
        project.write(name)
    return lambda text: list(mentions_in(text.replace("ROOT", str(project.root)), project.root))


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("文档/说明.md", ["请看 @文档/说明.md\uff0c然后总结", "请看@文档/说明.md然后总结"]),
        ("文档", ["看@文档里的内容", "@文档/。"]),
        ("a.py", ["\uff20a.pyを見て", "「@a.py」", "@a.py를", "@a.py和b.py", "@a.py؟", "@a.py—it"]),
        ("a.py", ["`@a.py`", "**@a.py**", "[@a.py]", "@a.py:3-9", "@a.py#L3", "@a.py's", "@a.py."]),
        ("a.py", ["@[a.py]", "@<a.py>", "@{a.py}", "@(a.py)", "@a.py...and", "*@a.py*."]),
        ("src/b.py", ["@src\\b.py", "@./src/b.py", "@ROOT/src/b.py", "@file://ROOT/src/b.py"]),
        ("my notes.md", ["@my notes.md now", "@my\\ notes.md", "@'my notes.md'", "@“my notes.md”"]),
        ("my notes.md", ["@my%20notes.md", '@"my notes.md"']),
        ("cafe\u0301.md", ["@caf\u00e9.md"]),
        ("файл", ["«@файл»"]),
        ("~/notes.md", ["see @~/notes.md", "@$HOME/notes.md", "@${HOME}/notes.md"]),
    ],
)
def test_a_path_is_found_however_it_is_written(project, found, name, texts):
    for text in texts:
        assert [path.samefile(project.path(name)) for _, path in found(text)] == [True], text


@pytest.mark.parametrize(
    "written",
    ["src/c.py", "a.py.bak", "a.pyc", "srcs", "文档/没有.md", "文档案.md", "файлы", "../x"],
)
def test_a_wrong_name_does_not_attach_its_start(found, written):
    assert found(f"see @{written}, please") == [(written, None)]


@pytest.mark.parametrize(
    "written", ["src/*.py", "src/**/*.py", "*.py", "src/[id]/c.py", "(shop)/c.py"]
)
def test_a_pattern_or_a_wrong_route_does_not_attach_its_folder(found, written):
    assert found(f"see @{written}, please") == [(written, None)]


def test_brackets_hold_a_mention_only_around_a_path(found):
    assert found("@[c.py], git log @{u}, @(posedge clk)") == [("c.py", None)]


@pytest.mark.parametrize(
    "text",
    ["me@src", "josé@src", "https://x.org/@src", "@@ -1 @@", "a @ b", "@f(1)", "```\n@x\n```"],
)
def test_other_uses_of_the_sign_are_no_mentions(found, text):
    assert found(text) == []
