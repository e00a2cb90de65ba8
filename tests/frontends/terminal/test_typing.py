import base64
import io
import random
import re
import shlex

import PIL.Image
import pytest

from hookline.frontends.terminal.fuzzy import best_paths
from hookline.frontends.terminal.image_paths import with_images_mentioned
from hookline.frontends.terminal.pastes import Pastes
from tests.support.emulator import CTRL_C, ENTER, ESC, TAB
from tests.support.project import KEY
from tests.support.script import Stream

BACKSPACE, CTRL_A, CTRL_O, CTRL_V, DELETE = "\x7f", "\x01", "\x0f", "\x16", "\x1b[3~"
LOG = "\n".join(f"行 {number}" for number in range(40))


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def png(colour):
    PIL.Image.new("RGB", (8, 8), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def copied(screen):
    return base64.b64decode(re.findall(r"\]52;c;(.*?)\a", screen.raw)[-1]).decode()


def test_a_long_paste_is_one_placeholder_and_the_model_gets_all_of_it(model, terminal):
    model.script("Seen.")
    screen = terminal()
    screen.idle()
    screen.send("見て ", pasted(LOG + "\n"), pasted("x" * 2000))
    screen.wait_for(r"> 見て \[Paste #1: 40 lines\]\[Paste #2: 2,?000 characters\]\n")
    screen.send(BACKSPACE, pasted("and\rthis"), " ", pasted(LOG + "!\n"), ENTER)
    screen.wait_for(r"> 見て \[Paste #1: 40 lines\]and\n  this \[Paste #3: 40 lines\].*Seen")
    assert model.last.prompts == [f"見て {LOG}\nand\nthis {LOG}!"]
    assert "行" not in screen.text
    screen.send(CTRL_O)
    screen.wait_for(r"\n\[Paste #3: 40 lines\]\n  行 0\n.*行 39!")


def test_a_folded_shell_command_is_shown_before_it_runs(project, terminal):
    screen = terminal()
    screen.idle()
    screen.send("x", pasted("!touch ran" + "\n# more" * 12), CTRL_A, DELETE, ENTER)
    screen.wait_for("> !touch ran\n.*Enter runs it")
    assert not project.path("ran").exists()


def test_folding_loses_nothing():
    chance, pastes = random.Random(1), Pastes()
    pieces = ["a", "界", "\n", " ", "b" * 600, "\n" * 11, '@"/x/y.png"', "[Paste #1: 11 lines]"]
    for _ in range(100):
        texts = ["".join(chance.choices(pieces, k=chance.randrange(8))) for _ in range(3)]
        assert pastes.opened("".join(map(pastes.fold, texts))) == "".join(texts)
        assert pastes.opened(pastes.with_marks("".join(texts))) == "".join(texts)


def test_images_come_from_the_clipboard_and_by_dragging(project, model, terminal):
    clipboard = project.path("~/clipboard")
    xclip = project.write("~/bin/xclip", f"#!/bin/sh\ncat {shlex.quote(str(clipboard))}")
    xclip.chmod(0o755)
    dragged = project.write("~/Desktop/画面 1.png", png("blue"))
    model.script("Seen.")
    screen = terminal(PATH=f"{xclip.parent}:{project.environ['PATH']}")
    screen.idle()
    screen.send(CTRL_V)
    screen.wait_for("no image on the clipboard")
    clipboard.write_bytes(png("red"))
    screen.send("/paste and", ENTER)
    screen.wait_for(r"> \[Image: clipboard-1.png\] and\n")
    clipboard.write_bytes(png("green"))
    screen.send(CTRL_V)
    screen.wait_for(r"and \[Image: clipboard-2.png\]")
    screen.send(pasted(f"'{dragged}' "), "why?", ENTER)
    screen.wait_for(r"\[Image: 画面 1.png\] why\?.*Seen")
    for colour in ("red", "green", "blue"):
        assert base64.b64encode(png(colour)).decode() in model.last.text


def test_each_terminals_way_to_write_a_dragged_path(tmp_path):
    (image := tmp_path / "it's (1)\u202fPM.PNG").touch()
    mention, escaped = f'@"{image}"', re.sub(r"([ '()])", r"\\\1", str(image))
    for written in (str(image), shlex.quote(str(image)), f'"{image}"', image.as_uri(), escaped):
        assert with_images_mentioned(written + " ") == mention + " "
    assert with_images_mentioned(f"{escaped} {escaped} why?") == f"{mention} {mention} why?"
    for text in (f'path = "{image}"', f"{tmp_path}/missing.png", "file:///%00.png", "/help"):
        assert with_images_mentioned(text) == text


@pytest.mark.parametrize(
    ("typed", "best"),
    [
        ("paygat", "src/billing/payment_gateway.py"),
        ("PayGat", "src/billing/payment_gateway.py"),
        ("testpay", "tests/test_payment_gateway.py"),
        ("bill/inv", "src/billing/invoice.py"),
        ("[id]", "app/[id]/page.tsx"),
        ("設書", "docs/設計書.md"),
    ],
)
def test_a_few_letters_find_a_path(typed, best):
    paths = [
        "app/[id]/page.tsx",
        "docs/設計書.md",
        "play/gate.py",
        "tests/test_payment_gateway.py",
        "src/billing/invoice.py",
        "src/billing/payment_gateway.py",
    ]
    assert best_paths(typed, paths)[0] == best


def test_a_path_matches_exactly_when_it_holds_the_letters_in_order():
    chance = random.Random(1)
    for _ in range(300):
        typed, path = ("".join(chance.choices("ab/]^\\-", k=length)) for length in (2, 8))
        letters = iter(path)
        assert bool(best_paths(typed, [path])) == all(letter in letters for letter in typed)


def test_two_marks_give_a_commands_output_to_the_model(project, model, terminal):
    project.write("src/payment_gateway.py", "RATE = 7")
    project.write("key", KEY)
    model.script("Seen.")
    screen = terminal()
    screen.say("!echo pri''vate")
    screen.wait_for("private")
    screen.say("!!echo sha''red >&2; cat key; seq 100000 | tail -1; exit 3")
    screen.wait_for("shared.*Exit code 3. The model gets")
    screen.say("!!echo wai''ting; sleep 600")
    screen.wait_for("waiting")
    screen.send(CTRL_C)
    screen.wait_for("waiting.*The model gets")
    screen.idle()
    assert not model.requests
    screen.send("@paygat")
    screen.wait_for("src/payment_gateway.py")
    screen.send(TAB)
    screen.wait_for("> @src/payment_gateway.py")
    screen.send(" why?", ENTER)
    screen.wait_for("Seen")
    assert re.search("shared.*100000.*Exit code 3.*waiting.*RATE = 7", model.last.text, re.DOTALL)
    assert KEY not in model.last.text
    assert "pri''vate" not in model.last.text


def test_a_choice_in_another_letter_case_is_saved_in_its_own(project):
    project.converse("/settings chat.editMode Vi")
    assert '"chat.editMode": "vi"' in project.read("~/.hookline/settings.json")


def test_vi_keys(project, model, terminal):
    project.write("~/.kiro/settings/cli.json", {"chat.editMode": "Vi"})
    model.script(Stream([{"choices": [{"delta": {"content": "So far"}}]}, 600]))
    screen = terminal()
    screen.idle()
    screen.send("one two three", ESC)
    screen.wait_for(": one two three")
    screen.send("0dwcwsix", ESC)
    screen.wait_for(": six three")
    screen.send(ENTER)
    screen.wait_for("> six three.*So far")
    screen.send("next", ESC)
    screen.wait_for("Esc stops.*: next")
    screen.send(ESC)
    screen.wait_for("Interrupted")
    screen.send("cc/agent", ENTER)
    screen.wait_for("to navigate")
    screen.send(ESC)
    screen.wait_for(r"\(none\)")
    screen.idle()


def test_reply_quotes_the_answer_and_copy_counts_back(project, model, terminal):
    project.write("edit", 'cat addition >>"$1"').chmod(0o755)
    project.write("addition")
    model.script("One.\n\nTwo.", "Three.")
    screen = terminal(EDITOR="./edit", SSH_TTY="x")
    screen.say("/reply")
    screen.wait_for("no answer to reply to")
    screen.say("go")
    screen.wait_for("Two")
    screen.say("/reply")
    screen.wait_for("nothing was sent")
    project.write("addition", "Why?")
    screen.say("/reply")
    screen.wait_for("Three")
    reply = "> One.\n> \n> Two.\n\nWhy?"
    assert model.last.prompts == ["go", reply]
    screen.say("/copy 2")
    screen.wait_for("answer 2 from the end")
    assert copied(screen) == "One.\n\nTwo."
    screen.say("/copy last 2")
    screen.wait_for("last 2 messages")
    assert copied(screen) == f"User:\n{reply}\n\nAssistant:\nThree."
    screen.say("/copy 3")
    screen.wait_for("only 2 answers")
    screen.say("/copy 0")
    screen.wait_for("Write /copy")


def test_a_prompt_that_a_command_hides_is_pointed_out_and_completed(project, model, terminal):
    project.write("~/.kiro/prompts/reply.md", "MY REPLY")
    model.script("Seen.")
    screen = terminal()
    screen.say("/reply")
    screen.wait_for(r"write\s/prompt:reply.*no answer to reply to")
    screen.idle()
    screen.send("/repl")
    screen.wait_for(r"/prompt:reply +\(prompt\)")
    screen.send(TAB, TAB)
    screen.wait_for("> /prompt:reply")
    screen.send(ENTER)
    screen.wait_for("Seen")
    assert "MY REPLY" in model.last.text
