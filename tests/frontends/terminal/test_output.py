import random
import re

from hookline.frontends.terminal.markdown import MarkdownStream
from tests.support.hooks import hook, install
from tests.support.script import Failure, Say, Stream, bash, call

SAMPLE = '''# Plan

Use **bold**, `a  b` and [docs](http://x.test), in __init__.py.

- one
  1. two

```python
text = """a
if b"""
if text: pass
```

| a | b |
|---|---|
| 日本語 | 2 |
'''


def delta(text, **choice):
    return {"choices": [{"delta": {"content": text}, **choice}]}


def rendered(pieces, width=80):
    shown = []
    stream = MarkdownStream(shown.append, lambda: width)
    for piece in pieces:
        stream.feed(piece)
    stream.close()
    return [(line.plain, line.spans) for line in shown if hasattr(line, "plain")]


def test_markdown_is_the_same_however_it_is_cut_and_never_fails():
    rng = random.Random(8)
    for _ in range(200):
        text = "".join(
            rng.choices(
                [*SAMPLE.splitlines(True), *"*_`[]()<>|\\&#~\r\x1b", "&#27;", "![a](b)"], k=30
            )
        )
        cuts = sorted(rng.choices(range(len(text)), k=8))
        pieces = [text[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert rendered(pieces, 30) == (whole := rendered([text], 30))
        assert not any("\x1b" in plain for plain, _ in whole)


def test_markdown_code_and_reasoning_are_styled(project, model, terminal):
    model.extensions.add("reasoning_content")
    model.script(Say(SAMPLE, reasoning="Let me see."))
    screen = terminal("chat", "go")
    screen.wait_for("日本語 +2")
    screen.idle()
    assert (
        "Use bold, a  b and docs (http://x.test), in __init__.py.\n\n• one\n  1. two" in screen.text
    )
    for styled in ("[2;3mLet me see.", "[1mPlan", "[32mif b", "[35mif\x1b"):
        assert styled in screen.raw


def test_400_lines_print_once_through_a_resize_and_a_command_stays_whole(model, terminal):
    command = "echo " + " ".join(f"w{number:03}" for number in range(39))
    lines = [delta(f"line {number}\n") for number in range(400)]
    end = delta(f"```sh\n{command}\n```\nRun `{command}` now.\nEnd", finish_reason="stop")
    model.script(Stream([*lines[:200], 1.0, *lines[200:], end, b"data: [DONE]\n\n"]))
    screen = terminal("chat", "go")
    screen.wait_for("line 199")
    screen.resize(24, 60)
    screen.wait_for("End")
    screen.idle()
    assert re.findall(r"\bline (\d+)", screen.text) == list(map(str, range(400)))
    assert not re.search(r"\x1b\[[23]J|\x1b\[\?1049h", screen.raw)
    assert re.sub(r"\x1b\[[\d;]*m", "", screen.raw).count(command) == 2


def test_calls_hooks_refusals_and_retries_each_say_what_happened(project, model, terminal):
    project.write("a.py", "old\n")
    project.rules(("deny", "shell", "rm *"))
    install(project, hook("PostFileSave", "true"))
    project.use_api("chat", contextWindow=10_000)
    edit = call("str_replace", path="a.py", oldStr="old", newStr="new")
    model.script(
        Failure(503, "", {"retry-after": 0}),
        [edit, bash("rm a.py"), bash("echo bad; false")],
        "Done.",
    )
    screen = terminal("chat", "-a", "go", size=(40, 120))
    screen.wait_for("Done")
    screen.idle()
    for shown in (
        r"Retry 1 of 3",
        r"✓ Edit a.py\n  1 -old\n  1 \+new\n· PostFileSave hook mine \(~/.kiro/hooks/h",
        r"✗ Run rm a.py\n  Refused: .* `rm \*` at\s+~/.kiro/settings/permissions.yaml:\d+",
        r"✗ Run echo bad; false\n  bad\n  \[Exit code 1.\]",
        r"kiro_default · mock:m · \S+ · \d+% context · cost unknown$",
    ):
        assert re.search(shown, screen.text), screen.text
    assert "\x1b[32m1 +new" in screen.raw


def test_a_silent_command_shows_no_output_but_one_that_imitates_it_does(model, terminal):
    model.script([bash("true"), bash("printf '[Exit code %d.]' 0")], "Done.")
    screen = terminal("chat", "-a", "go")
    screen.wait_for("Done")
    screen.idle()
    assert re.search(r"✓ Run true\n✓ Run printf .*\n  \[Exit code 0.\]", screen.text), screen.text


def test_escape_codes_are_shown_and_never_obeyed(model, terminal):
    code = "\x1b]0;owned\x07\x1b[2J"
    model.script(
        Say(f"a{code}\n```\n{code}\n```", [bash(f"echo '{code}'; sleep 0.3")]), f"|{code}|\n|-|"
    )
    screen = terminal("chat", "go")
    screen.wait_for(r"Allow\?")
    screen.send("y")
    screen.wait_for("─")
    screen.idle()
    assert screen.screen.title == ""
    assert "\x1b[2J" not in screen.raw
    assert screen.text.count(r"\x1b]0;owned") >= 5


def test_40_columns_wide_characters_and_no_colour(model, terminal):
    model.script(
        bash("touch " + "日本語" * 12), "A sentence that is far too long for one row, so it wraps."
    )
    screen = terminal("chat", "go", size=(20, 40), NO_COLOR="1")
    screen.wait_for(r"Allow\?")
    screen.send("t")
    screen.wait_for("> Full command +→ touch 日本語.*…\n")
    screen.send("\r")
    screen.wait_for("too long for one\nrow")
    screen.idle()
    assert re.search(r"mock:m · \S+ · [\d.]+k context$", screen.text)
    assert not re.search(r"\x1b\[(\d+;)*[349]\d(;\d+)*m", screen.raw)


def test_stars_in_globs_and_commands_survive():
    lines = [
        "    rm a/*.o \\* b/*.o",
        "See src/*.py and *.md, 2*3*4",
        'git commit -m "a: b. C" --amend',
    ]
    assert [plain for plain, _ in rendered(["\n".join(lines)], 45)] == lines


def test_a_broken_hook_is_explained_once_in_each_turn(project, model, terminal):
    install(project, hook("PreToolUse", "echo 'bun is missing' >&2; exit 127"))
    model.script(bash("echo 1"), bash("echo 2"), "First.", bash("echo 3"), "Second.")
    screen = terminal("chat", "-a", "--trust-workspace", "go")
    screen.wait_for("First.")
    screen.idle()
    screen.send("again\r")
    screen.wait_for("Second.")
    text = " ".join(screen.text.split())
    assert text.count("· PreToolUse hook") == 3
    assert text.count("127: bun is missing") == 2
