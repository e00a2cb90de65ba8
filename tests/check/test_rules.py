import pytest


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ({"allowedCommands": ["git *"]}, [("warning", "glob-as-regex")]),
        ({"deniedCommands": ["^rm -rf"]}, [("warning", "v2-reads-differently")]),
        ({"allowedCommands": ["rm (?!-rf).*"]}, [("warning", "v2-reads-differently")]),
        ({"allowedCommands": ["*"]}, [("warning", "dead-rule")]),
        ({"allowedCommands": ["python3 .*"]}, [("warning", "broad-allow")]),
        (
            {"allowedCommands": ["git push .*"], "deniedCommands": ["git .*"]},
            [("warning", "dead-rule")],
        ),
        ({"allowedCommands": ["("]}, [("warning", "bad-pattern")]),
        ({"deniedCommands": ["("]}, [("error", "bad-pattern")]),
        ({"allowedCommands": ["git .*"], "deniedCommands": ["git push( .*)?"]}, []),
    ],
)
def test_2x_patterns(project, settings, found):
    project.agent(toolsSettings={"shell": settings})
    assert [f[:2] for f in project.findings() if f[1] != "v3-skips"] == found


@pytest.mark.parametrize(
    ("rules", "codes"),
    [
        ([("allow", "shell", "bash *")], ["broad-allow"]),
        ([("allow", "shell", "git * main")], ["broad-allow"]),
        ([("allow", "shell", "git log *"), ("deny", "shell")], ["dead-rule"]),
        ([("allow", "fs_write", "README.md"), ("deny", "fs_write", "README.md")], ["dead-rule"]),
        ([("deny", "fs_read", "{a,b}" * 14)], ["bad-pattern"]),
        ([("deny", "fs_read", "a\0b")], ["bad-pattern"]),
        ([("deny", "shell", "^rm")], ["dead-rule"]),
        ([("allow", "shell", "git log | head")], ["dead-rule"]),
        ([("allow", "web_fetch", "https://docs.test/*")], ["dead-rule"]),
        ([("allow", "mcp", "@git/*")], ["dead-rule"]),
        ([("deny", "mcp", "git")], ["dead-rule"]),
        ([("allow", "all"), ("deny", "shell")], []),
        ([("allow", "filesystem", "src/**"), ("deny", "fs_write")], []),
        ([("allow", "filesystem", "src/**"), ("deny", "all")], ["dead-rule"]),
        ([("deny", "all", "secrets/**", ".env")], []),
        ([("allow", "shell", "git *", "python -m pytest *"), ("deny", "shell", "git push *")], []),
    ],
)
def test_v3_rules(project, rules, codes):
    project.rules(*rules)
    assert [code for _, code, _ in project.findings()] == codes
