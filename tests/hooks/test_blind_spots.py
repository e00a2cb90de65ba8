import pytest

from hookline.hooks.blind_spots import blind_spots
from hookline.workspace.workspace import Workspace


def found(project, name, code, matcher="write", trigger="preToolUse"):
    project.write(name, code)
    project.agent(hooks={trigger: [{"command": f"run {name}", "matcher": matcher}]})
    [hook] = Workspace(project.root, project.environ).agent().hooks
    spots = blind_spots(hook, project.root)
    return {old: new for spot in spots for old, new in spot.replacements.items()}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("g.py", "event['tool_input']['content']"),
        ("g.py", 'text = event.get("tool_input", {}).get("content", "")'),
        ("g.py", 'body = (event.get("tool_input") or {}).get("content")'),
        ("g.py", 'ti = event.get("tool_input") or {}\nprint(ti.get("content"))'),
        ("g.py", 'def scan(args):\n  return args["content"]\nscan(event["tool_input"])'),
        ("g.py", 'ti = e["tool_input"]\nfor key in ("path", "content"):\n  ti.get(key)'),
        ("g.sh", "C=$(jq -r '.tool_input.content // empty')"),
        ("g.sh", "jq -r '.tool_input | .content'"),
        ("g.sh", """TI=$(jq -c .tool_input)\necho "$TI" | jq -r '.content'"""),
        ("g.sh", """python3 -c "print(d[\\"tool_input\\"][\\"content\\"])" """),
        ("g.js", "const body = event.tool_input?.content ?? ''"),
        ("g.ts", "const { path, content } = event.tool_input;"),
        ("g.py", 'args = (\n  event.get("tool_input")\n  or {}\n)\nargs.get("content")'),
        ("g.py", 'if args := event.get("tool_input"):\n  scan(args["content"])'),
        ("g.py", 'def f(name, args):\n  args["content"]\nf(e["tool_name"], e["tool_input"])'),
        ("g.sh", "jq '.tool_input | {path, content}'"),
        ("g.sh", "jq '\n  .tool_input\n  | .content\n'"),
        ("g.sh", 'field() { echo "$IN" | jq -r ".tool_input.$1"; }\nC=$(field content)'),
        ("g.sh", """grep -o '"content":"[^"]*"' | grep AKIA"""),
        ("g.js", "const { tool_input: input } = JSON.parse(text);\nscan(input.content)"),
        ("g.js", "const scan = (input) => input.content;\nscan(event.tool_input)"),
        ("g.ts", "scan((event.tool_input as any).content)"),
        ("g.ts", "scan(event.tool_input!.content)"),
        ("g.rb", 'event.dig("tool_input", "content")'),
    ],
)
def test_a_key_that_v3_lacks_is_found_however_it_is_read(project, name, code):
    assert found(project, name, code) == {"content": "tool_input.text"}


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("g.sh", "# A preToolUse hook: .tool_input.content, file_text\njq .tool_input.path"),
        ("g.py", '"""Reads file_text."""\nprint("preToolUse: no file_text here")'),
        ("g.js", "// tool_input.content\nconst content = read(event.tool_input.path)"),
        ("g.py", 'path = e["tool_input"]["path"]\nprint(message["content"])'),
        ("g.sh", "jq '.tool_input.content // .tool_input.file_text // .tool_input.text'"),
        ("g.sh", "jq .tool_input.working_dir"),
        ("g.sh", """jq -r .tool_input.path | grep -q "content" """),
        ("g.sh", """grep -o -e '"content":"[^"]*"' -e '"text":"[^"]*"'"""),
        ("g.py", 'def f(page, args):\n  page["content"]\nf(fetch(), e["tool_input"])'),
        ("g.py", 'def f(page, args):\n  page["content"]\nf(page, e["tool_input"])'),
        ("g.py", 'e["tool_name"] in ("write", "fs_write", "str_replace", "fs_append")'),
    ],
)
def test_comments_other_objects_and_code_for_both_forms_are_not_reported(project, name, code):
    assert found(project, name, code) == {}


def test_values_are_named_with_their_replacements(project):
    code = 'e["hook_event_name"] == "preToolUse" and e["tool_name"] in ("shell", "fs_write")'
    assert found(project, "g.py", code, "*") == {
        "the event name preToolUse": "PreToolUse",
        "the tool name shell": "execute_bash",
        "the tool name fs_write on an edit": "str_replace and fs_append",
    }
    assert found(project, "g.sh", "jq .tool_response.success", "*", "postToolUse") == {
        "tool_response.success": "tool_response as a string"
    }


@pytest.mark.parametrize(
    "code",
    [
        'case "$(jq -r .tool_name)" in\n  @git/*) exit 2;;\nesac',
        'event["tool_name"].startswith("@git/")',
    ],
)
def test_a_test_for_every_tool_of_a_server_is_named(project, code):
    assert found(project, "g.sh", code, "*") == {"the tool name @git/*": "mcp_git_*"}
    assert found(project, "g.sh", f"{code}\n[[ $name == mcp_git_* ]]", "*") == {}


@pytest.mark.parametrize("call", ['"$HERE/scan.sh"', 'out=$("$(dirname "$0")/scan.sh")'])
def test_a_script_that_the_guard_runs_is_read_too(project, call):
    project.write("hooks/scan.sh", "jq .tool_input.content")
    assert found(project, "hooks/g.sh", call) == {"content": "tool_input.text"}
