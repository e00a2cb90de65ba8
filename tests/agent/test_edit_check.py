import json
import os
import random
import signal

import pytest

from hookline.agent.edit_check import checker, command_watch
from hookline.tools.lsp.new_errors import added, errors_in
from hookline.tools.lsp.protocol import Diagnostic, Position, Range
from tests.support.hooks import hook, install
from tests.support.project import KEY, PATIENCE, wait_until
from tests.support.script import bash, call

SAVED = "Your changes to files were saved. "
CART = "def total(prices: list[int]) -> int:\n    return sum(prices)\n"
SHOP = "from cart import total\n\nprint(total([1]))\n"
OLD = "print(old)\nx = 1\n"


def write(path, text):
    return call("fs_write", path=path, text=text)


def replace(path, old, new):
    return call("str_replace", path=path, oldStr=old, newStr=new)


def read(path):
    return call("read_file", path=path)


def patch(*lines):
    return call("apply_patch", patch="\n".join(("*** Begin Patch", *lines, "*** End Patch")))


def undefined(place, name):
    return f"{place}: Name `{name}` used when not defined [unresolved-reference]"


def errors(*lines):
    count = f"{len(lines)} new error{'s' * (len(lines) > 1)}"
    return "\n".join((f"{SAVED}The language server reports {count}:", *lines))


class Session:
    """A conversation with real ty, whose process id is kept in `~/pids`."""

    def __init__(self, project):
        self.project = project
        self.configure()
        project.write("a.py", OLD)

    def configure(self, before="", **fields):
        args = ["-c", f"echo $$ >> ~/pids; {before} exec ty server"]
        server = {"name": "ty", "command": "sh", "args": args, "file_extensions": ["py"]}
        self.project.write("~/.kiro/settings/lsp.json", {"languages": {"python": server | fields}})

    @property
    def servers(self):
        return self.conversation.services.language_pool.servers

    @property
    def pids(self):
        return [int(pid) for pid in self.project.read("~/pids").split()]

    def when_ready(self, step):
        def wait(_):
            wait_until(lambda: all(s.is_ready and not s.is_busy for s in self.servers))
            return step

        return wait

    def signalling(self, number, step):
        return lambda _: os.kill(self.pids[-1], number) or step

    def run(self, *steps, prompts=("go",)):
        """Return the messages about errors that the model has at the end."""
        self.project.model.script(*steps, "Done.")
        self.seen = self.project.converse(
            lambda conversation: setattr(self, "conversation", conversation),
            *prompts,
            trust_all_tools=True,
        )
        return told(self.project.model.last)

    def run_warm(self, first, *steps, **options):
        return self.run(read("a.py"), self.when_ready(first), *steps, **options)


def told(request):
    return [text[text.index(SAVED) :] for text in request.prompts if SAVED in text]


@pytest.fixture
def session(project, monkeypatch):
    monkeypatch.setattr(checker, "ANSWER_SECONDS", PATIENCE / 2)
    return Session(project)


def test_only_a_new_error_is_told_once_and_after_the_news_that_the_write_succeeded(session):
    messages = session.run_warm(
        write("a.py", f'import os\r\n{OLD}y = "🛒"; print(new)\n'),
        replace("a.py", "x = 1", "x = 2"),
    )
    assert messages == [errors(undefined("a.py:4:16", "new"))]
    assert {result.status for result in session.seen.results} == {"ok"}
    assert session.seen.notices == ["The agent is told of 1 new error in a.py."]


def test_an_error_is_not_shown_after_its_fix_and_is_new_when_it_comes_back(session):
    breaking, fixing = ("a.py", "= 1", "= new"), ("a.py", "= new", "= 1")
    messages = session.run_warm(replace(*breaking), replace(*fixing), replace(*breaking))
    assert messages == [errors(undefined("a.py:2:5", "new"))] * 2
    assert len(told(session.project.model.requests[-2])) == 1


def test_a_change_that_is_half_done_within_a_reply_is_no_error(session):
    calls = [replace("a.py", "= 1", "= y"), replace("a.py", "print(old)", "y = 0\nprint(old)")]
    assert session.run_warm(calls) == []


def test_at_most_twenty_are_listed_and_each_file_has_its_share(session):
    many = "".join(f"n{number}\n" for number in range(30))
    [message] = session.run_warm([write("many.py", many), write("one.py", "lone\n")])
    assert message.splitlines() == [
        f"{SAVED}The language server reports 31 new errors:",
        *(undefined(f"many.py:{number + 1}:1", f"n{number}") for number in range(19)),
        undefined("one.py:1:1", "lone"),
        "[Stopped at 20 of 31 errors.]",
    ]


@pytest.mark.parametrize(
    "edit",
    [
        replace("cart.py", "total", "cost"),
        call("delete_file", path="cart.py"),
        bash("mv cart.py basket.py"),
        patch(
            "*** Update File: cart.py",
            "@@",
            "-def total(prices: list[int]) -> int:",
            "+def f(prices):",
        ),
    ],
    ids=["replace", "delete", "mv", "patch"],
)
def test_an_edit_can_break_another_file_that_the_model_has_read(project, session, edit):
    project.write("cart.py", CART)
    project.write("shop.py", SHOP + "print(old)\n")
    [message] = session.run_warm(read("shop.py"), edit)
    [_, line] = message.splitlines()
    assert line.startswith("shop.py:1:")
    assert "`cart`" in line


@pytest.mark.parametrize(
    "move",
    [
        bash("mv a.py b.py"),
        patch("*** Update File: a.py", "*** Move to: b.py", "@@", "-x = 1", "+x = 2"),
    ],
    ids=["mv", "patch"],
)
def test_the_old_errors_of_a_moved_file_stay_old(project, session, move):
    assert session.run_warm(move) == []
    assert project.path("b.py").exists()


def test_a_rename_is_judged_as_a_whole(project, session):
    project.write("cart.py", CART)
    project.write("shop.py", SHOP + "cost = 1\ntotal([cost])\n")

    def rename(old, new):
        place = {"file_path": "cart.py", "row": 1, "symbol_name": old}
        return call("code", operation="rename_symbol", new_name=new, **place)

    [message] = session.run_warm(rename("total", "price"), rename("price", "cost"))
    assert "shop.py:5:1: " in message
    assert told(project.model.requests[-2]) == []


def test_a_command_is_checked_even_if_it_fails_and_names_no_file(project, session):
    project.write("unread.py", OLD)
    project.write("change.sh", "echo new >> unread.py; echo fresh > made.py; exit 1")
    assert session.run_warm(bash("sh change.sh"), bash("touch unread.py")) == [
        errors(undefined("made.py:1:1", "fresh"), undefined("unread.py:3:1", "new"))
    ]


def test_a_file_that_was_not_kept_before_a_command_is_not_checked(project, session, monkeypatch):
    monkeypatch.setattr(command_watch, "MOST_KEPT_FILES", 1)
    project.write("b.py", OLD)
    project.write("change.sh", "echo new >> b.py")
    assert session.run_warm(bash("echo new >> a.py; sh change.sh")) == [
        errors(undefined("a.py:3:1", "new"))
        + "\nNot checked for errors: b.py. The text from before the change is not known."
    ]


def test_the_files_past_the_limit_are_named_as_not_checked(session):
    assert session.run_warm(bash("for n in $(seq 10 36); do echo pass > f$n.py; done")) == [
        f"{SAVED}Not checked for errors: f30.py, f31.py, f32.py, f33.py, f34.py and 2 more. "
        "Only 20 files are checked at once."
    ]


def test_files_are_checked_as_the_hooks_leave_them(project, session):
    install(project, hook("PostFileSave", "echo 'new = 1' | cat - a.py > t; mv t a.py"))
    assert session.run_warm(replace("a.py", "x = 1", "x = new + other")) == [
        errors(undefined("a.py:3:11", "other"))
    ]


def test_an_edit_does_not_wait_for_a_start_and_is_checked_after_it(project, session):
    session.configure("until [ -e ~/go ]; do sleep 0.02; done;")

    def let_it_start(request):
        project.write("~/go")
        return session.when_ready(bash("true"))(request)

    assert session.run(replace("a.py", "= 1", "= new"), bash("true"), let_it_start) == [
        f"{SAVED}Not checked for errors: a.py. ty is still starting.",
        errors(undefined("a.py:2:5", "new")),
    ]


def test_a_server_that_has_started_and_reports_work_is_called_busy(project, session):
    work = {"token": "index", "value": {"kind": "begin", "title": "Indexing"}}
    body = json.dumps({"jsonrpc": "2.0", "method": "$/progress", "params": work})
    project.write("~/progress", f"Content-Length: {len(body)}\r\n\r\n{body}")
    session.configure("cat ~/progress;")

    def edit_once_started(_):
        wait_until(lambda: session.servers[0].is_ready)
        return replace("a.py", "= 1", "= new")

    assert session.run(read("a.py"), edit_once_started) == [
        f"{SAVED}Not checked for errors: a.py. ty is busy indexing or checking."
    ]


def test_a_late_answer_is_not_checked_and_never_old_or_clean(session, monkeypatch):
    def allowing(seconds, step):
        return lambda request: (
            monkeypatch.setattr(checker, "ANSWER_SECONDS", seconds) or step(request)
        )

    assert session.run_warm(
        replace("a.py", "= 1", "= first"),
        allowing(0.2, session.signalling(signal.SIGSTOP, replace("a.py", "first", "second"))),
        read("a.py"),
        allowing(PATIENCE / 2, session.signalling(signal.SIGCONT, write("b.py", "pass\n"))),
    ) == [
        errors(undefined("a.py:2:5", "first")),
        f"{SAVED}Not checked for errors: a.py. ty gave no answer in 0.2 s.",
        errors(undefined("a.py:2:5", "second")),
    ]


def test_after_a_crash_the_server_starts_again_and_nothing_is_lost(session):
    def crash(request):
        os.kill(session.pids[0], signal.SIGKILL)
        wait_until(lambda: session.servers[0].state == "failed")
        return replace("a.py", "= 1", "= new")

    messages = session.run_warm(bash("true"), crash, session.when_ready(bash("true")))
    assert messages[-1] == errors(undefined("a.py:2:5", "new"))
    assert len(session.pids) == 2


def test_a_missing_program_is_one_line_for_the_user_and_none_for_the_model(session):
    session.configure(command="no-such-server")
    assert session.run(write("b.py", "new\n"), write("c.py", "new\n")) == []
    [notice] = session.seen.notices
    assert notice.startswith("no-such-server is not installed.")


def test_hidden_excluded_and_outside_files_are_left_out(project, session):
    session.configure(exclude_patterns=["build/**"])
    project.rules(("deny", "fs_read", "secret.py"))
    project.write("secret.py", "")
    project.write("build/b.py", "")
    project.write("change.sh", "echo pin | tee secret.py build/b.py ../c.py; ln -s secret.py l.py")
    assert session.run_warm(bash("sh change.sh"), write("../d.py", "new\n")) == []
    assert project.read("secret.py") == "pin\n"


def test_a_key_in_a_message_is_masked(project, session):
    project.write("keys.py", f'KEY = "{KEY}"\n')
    [message] = session.run_warm(write("b.py", "from keys import KEY\nn: int = KEY\n"))
    assert "invalid-assignment" in message
    assert KEY not in project.model.last.text


def test_a_syntax_error_has_only_its_note_and_what_it_hid_is_told_after_the_fix(session):
    messages = session.run_warm(replace("a.py", "= 1", "= new\ny = (1"), replace("a.py", "(1", "1"))
    assert "a.py has a new syntax error" in session.seen.results[1].text
    assert messages == [errors(undefined("a.py:2:5", "new"))]


def test_a_syntax_error_from_a_command_has_no_note_so_the_server_tells_it(session):
    [message] = session.run_warm(bash("echo 'y = = 1' >> a.py"))
    assert "a.py:3:5: " in message


def test_after_an_undo_the_restored_errors_are_old(session):
    messages = session.run_warm(
        write("a.py", "x = new\n"),
        "Done.",
        read("a.py"),
        replace("a.py", "= 1", "= other"),
        prompts=("go", "/undo", "again"),
    )
    assert messages[-1] == errors(undefined("a.py:2:5", "other"))


def test_a_file_that_the_user_changed_while_it_was_unchecked_starts_afresh(project, session):
    messages = session.run_warm(
        replace("a.py", "= 1", "= (1"),
        "Done.",
        write("b.py", "pass\n"),
        prompts=("go", lambda _: project.write("a.py", "users_own\n"), "again"),
    )
    assert messages == []


def test_a_subagent_is_told_of_its_errors_by_the_same_server(project, session):
    project.write("~/.kiro/agents/coder.json", {"name": "coder", "tools": ["*"]})
    delegate = call("invoke_sub_agent", name="coder", prompt="Add b.py.")
    steps = [write("b.py", "new\n"), "Added.", replace("a.py", "= 1", "= 2")]
    assert session.run_warm(delegate, *steps) == []
    assert told(project.model.requests[-3]) == [errors(undefined("b.py:1:1", "new"))]
    assert len(session.pids) == 1


def test_an_agent_that_cannot_edit_starts_no_server_by_reading(project, session):
    project.agent(tools=["read"])
    assert session.run(read("a.py")) == []
    assert session.servers == []


def test_of_equal_errors_those_on_inserted_lines_are_the_new_ones():
    def errors_of(lines):
        places = [Position(row, 0) for row, line in enumerate(lines) if line.startswith("bad")]
        return errors_in("\n".join(lines), [Diagnostic(Range(at, at), "Bad.") for at in places])

    for seed in range(100):
        rng = random.Random(seed)
        before = [f"{rng.choice(['bad', 'good'])} {n}" for n in range(rng.randrange(12))]
        after = [rng.choice(["", "  "]).join([line, ""]) for line in before]
        rng.shuffle(after)
        for number in range(rng.randrange(4)):
            after.insert(rng.randint(0, len(after)), f"bad new {number}")
        rows = [error.row for error in added(errors_of(before), errors_of(after))]
        assert rows == [row for row, line in enumerate(after, 1) if "new" in line], seed


def test_installed_packages_are_looked_for_once_however_many_files_change(project, monkeypatch):
    def looks_for(count):
        looks.clear()
        names = [f"{count}_{number}.py" for number in range(count)]
        [message] = Session(project).run_warm([write(name, "print(new)\n") for name in names])
        assert message.count("`new`") == count
        return len(looks)

    looks = []
    monkeypatch.setattr(
        "hookline.tools.lsp.server.package_states", lambda *_: looks.append(1) or {}
    )
    assert looks_for(6) == looks_for(2)


def test_a_server_starts_anew_at_the_edit_after_a_package_is_installed(project):
    project.write(".gitignore", ".venv\n")
    project.path(".venv/lib/python3/site-packages").mkdir(parents=True)
    session = Session(project)
    install_and_edit = [bash("mkdir .venv/lib/python3/site-packages/new"), write("b.py", "x = y\n")]
    messages = session.run_warm(install_and_edit, session.when_ready(read("a.py")))
    assert len(session.pids) == 2
    assert messages[-1] == errors(undefined("b.py:1:5", "y"))
