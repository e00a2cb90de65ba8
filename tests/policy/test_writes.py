import pytest

from hookline.core.tool import Access
from hookline.policy.writes import may_write
from hookline.workspace.workspace import Workspace


@pytest.fixture
def homes(project):
    return Workspace(project.root, project.environ).homes


@pytest.mark.parametrize(
    "line",
    [
        *("ls -la", "echo hi", "cat a | grep x | wc -l", "cd . && git status", "git diff"),
        *("sed -n 1,5p a 2>/dev/null", "rg x 2>&1 | head", "find . -name a", "timeout 5 cat a"),
        *("cat *.py", 'echo "$(pwd)"'),
    ],
)
def test_a_line_that_only_reads(project, homes, line):
    project.write("a.py")
    assert not may_write([Access("shell", line)], homes, {})


@pytest.mark.parametrize(
    "line",
    [
        *("echo hi > a", "cat a >> b", "> a", "ls; touch a", "sed -i s/a/b/ a", "sort -o a b"),
        *("find . -delete", "find . -exec rm {} +", "echo $(touch a)", "cat <(touch a)", "./ls"),
        *("ls | tee a", "ls | xargs rm", "git diff --output=a", "make", "uv run cat a", "sort *"),
        *("ls() { touch a; }; ls", "PATH=. ls", "PATH=.; ls", "sort $x", "sed -n 'w b' a", "'"),
        *("awk '{print > \"b\"}' a", "uniq a b", "env time -o a ls", "nohup make", "cat <>a"),
        *("trap 'touch a' EXIT", "eval 'touch a'", ". ./a", "exec >a", "{ ls; } >a"),
    ],
)
def test_a_line_that_may_write(project, homes, line):
    project.write("-oa")
    assert may_write([Access("shell", line)], homes, {})


def test_input_to_a_job_and_other_tools(homes):
    writing = [Access("shell", "ls", typed_into="shell"), Access("fs_write", "/a")]
    for access in (*writing, Access("mcp", "server/tool")):
        assert may_write([access], homes, {})
    assert not may_write([Access("fs_read", "/a"), Access("web_fetch", "a")], homes, {})
