"""One session that is killed again and again, with the checks that follow each kill."""

import json
import os
import random
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from statistics import median_high

from hookline.agent.changes.recorder import CUT_SHORT
from hookline.agent.compaction.summariser import SYSTEM
from tests.stress.kills.launcher import Moment
from tests.stress.kills.work import (
    HARD_LINKED,
    HOOKED,
    USERS_FILE,
    after,
    files_in,
    hooks,
    some_step,
    some_text,
)
from tests.support.hooks import install
from tests.support.project import Project
from tests.support.script import call
from tests.support.server import APIS

TURNS = 4
STEPS_IN_A_TURN = 3
WINDOW = 5000
LEFTOVERS = ("*.tmp", "*.pending", "*.old", "*.lock", "shadow-*/*")
PHASES = ("start", "request", "edit", "command", "snapshot", "compaction", "undo", "redo", "exit")
EXTENDED_PHASES = (*PHASES, "subagent", "rewind")


class Session:
    """`lengths` has the effects in runs of each kind. If it is empty, a rehearsal fills it.

    An `extended` session also has hooks, subagents and rewinds.
    """

    def __init__(self, seed, folder, model, launcher, lengths, *, extended=False):
        self.kills = Counter()
        """The number of kills in each phase."""
        self.story = []
        """What has been run, for the report of a failure."""
        self._rng, self._launcher, self._lengths = random.Random(seed), launcher, lengths
        self._is_rehearsal, self._is_extended = not lengths, extended
        self._project, self._model = Project(folder, model), model
        self._replies, self._notes = iter(()), ""
        self._set_up()

    def play(self):
        """Kill some turns, undos, redos and compactions, and at last undo all that is left."""
        states = [self._files()]
        for number in range(TURNS):
            before = states[-1]
            if (now := self._kill_a_turn(f"turn {number}", before)) == before:
                continue
            states.append(now)
            if self._is_extended and (self._is_rehearsal or self._rng.random() < 0.5):
                self._kill_a_rewind(now, before)
            if self._is_rehearsal or self._rng.random() < 0.5:
                self._kill_a_reversal("undo", now, before)
                self._kill_a_reversal("redo", before, now)
            if self._is_rehearsal or self._rng.random() < 0.15:
                self._kill("compact", "/compact")
                self._resume(self._expect(now), "/undo", self._expect(before), "/redo")
        self._undo_everything(states)

    def _set_up(self):
        project, rng = self._project, self._rng
        project.environ["TMPDIR"] = str(project.write("~/tmp/.keep").parent)
        project.configure({"compaction.mode": rng.choice(["checkpoint", "fork"])})
        for name in ("a.txt", "b.txt", "c.txt", "src/d.txt", "src/e.txt", "src/f.txt", HARD_LINKED):
            project.write(name, some_text(rng)).chmod(rng.choice([0o644, 0o664, 0o755]))
        os.link(project.path(HARD_LINKED), project.path("~/second-name"))
        if self._is_extended:
            project.write(HOOKED, some_text(rng))
            project.write("~/.kiro/agents/worker.json", {"name": "worker", "tools": ["*"]})
            project.rules(("allow", "subagent", "worker"))
            install(project, *hooks())
        if rng.random() < 0.5:
            commit = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a"
            subprocess.run(["sh", "-ec", commit], cwd=project.root, env=project.environ, check=True)

    def _kill_a_turn(self, prompt, before):
        """Return the files as they are once the session has been resumed."""
        self._notes += f"before {prompt}\n"
        self._project.write(USERS_FILE, self._notes)
        steps, states = [], [before]
        for _ in range(STEPS_IN_A_TURN):
            steps.append(some_step(self._rng, states[-1]))
            states.append(after(states[-1], steps[-1]))
        self.story += [f"  {step.call.name} {step.call.arguments:.150}" for step in steps]
        replies = []
        for step in steps:
            if not replies or self._rng.random() < 0.6:
                replies.append([])
            replies[-1] += [*(call("read_file", path=path) for path in step.reads), step.call]
        if self._is_extended and self._rng.random() < 0.5:
            replies.insert(0, call("invoke_sub_agent", name="worker", prompt=prompt))
        self._replies = iter(replies)
        records = self._kill("turn", "--autonomous", prompt)

        results = {r["callId"]: r for r in records if r["type"] == "result"}
        assert all(r.get("status", "ok") == "ok" for r in results.values()), results
        started = {r["callId"] for r in records if r["type"] == "started"}
        done = sum(step.call.id in results for step in steps)
        begun = sum(step.call.id in started for step in steps)
        self._check_between(states[done], states[begun], is_recovered=False)
        if self._is_rehearsal or self._rng.random() < 0.2:
            self._kill("recovery", "/session-id", is_counted=False)
        found = {}

        def check(_):
            found.update(self._check_between(states[done], states[begun]))
            assert not any(s.move and found.keys().isdisjoint(s.move) for s in steps[done:begun])

        def if_changed(command):
            return lambda _: command if found != before else None

        self._resume(
            check,
            *(if_changed("/undo"), self._expect(before)),
            *(if_changed("/redo"), self._expect(found)),
        )
        return found

    def _kill_a_reversal(self, kind, now, wanted):
        records = self._kill(kind, f"/{kind}")
        self._check_between(now, wanted, is_recovered=False)
        is_finished = any(record["type"] == "prompt" for record in records)  # The model's note.
        self._resume(None if is_finished else f"/{kind}", self._expect(wanted))

    def _kill_a_rewind(self, now, wanted):
        """The last two prompts are the turn that was killed and the one that followed it."""
        records = self._kill("rewind", command := "/rewind 2 --files")
        self._check_between(now, wanted, is_recovered=False)
        if not any(record.get("origin") == "rewind" for record in records):
            self._converse(command)
        self._resume(self._expect(wanted), "/redo", self._expect(now))

    def _undo_everything(self, states):
        """A turn that was killed before it changed a file may take an undo of its own."""
        seen = [states[-1]]

        def look(_):
            if (files := self._files()) != seen[-1]:
                seen.append(files)

        self._converse(*["/undo", look] * TURNS)
        for found, wanted in zip(seen, reversed(states), strict=False):
            _assert_same(found, wanted)
        assert len(seen) == len(states)

    def _kill(self, kind, *arguments, is_counted=True):
        """Run Hookline until a random moment, and return the records that it added."""
        self._prepare_model()
        earlier, moment = self._log_lines(), self._some_moment(kind)
        command = ["chat", "--no-interactive", *(["--resume"] if earlier else []), *arguments]
        ending = self._launcher.run(self._project, command, moment)
        self._replies = iter(())
        records = _records(line for line in self._log_lines() if line not in earlier)
        is_killed = ending.code == -signal.SIGKILL
        phase = self._phase(kind, records) if is_killed else "not killed"
        self.story.append(f"{' '.join(arguments)}: {moment}, {phase}")
        assert is_killed or not ending.code or "nothing to compact" in ending.output, ending
        assert "Traceback" not in ending.output, ending.output
        assert not ending.survivors, ending.survivors
        if self._is_rehearsal:
            self._lengths.setdefault(kind, []).append(ending.effects)
        elif is_killed:
            self.kills[phase if is_counted else "again"] += 1
        return records

    def _some_moment(self, kind):
        if self._is_rehearsal:
            return None
        effects = self._rng.randrange(median_high(self._lengths[kind]))
        if self._rng.random() < 0.5:
            return Moment(effects, seconds=10 ** self._rng.uniform(-4, -1.5))
        return Moment(effects, calls=int(10 ** self._rng.uniform(0, 3)))

    def _phase(self, kind, records):
        """Tell from the log and the model's last request what the run was doing."""
        types, requests = [record["type"] for record in records], self._model.requests
        if kind in ("undo", "redo"):
            return "exit" if "prompt" in types else kind if records else "start"
        if kind == "rewind" and records:
            return kind
        if any(r.get("origin") == "subagent" for r in records) and "ended" not in types:
            return "subagent"
        if requests and requests[-1].system == SYSTEM:
            return "compaction"
        if not records:
            return "start"
        tools = {p["id"]: p["name"] for r in records for p in r.get("parts", ()) if "id" in p}
        last = next((r for r in reversed(records) if r["type"] in ("started", "result")), {})
        tool = tools[last["callId"]] if last.get("type") == "started" else None
        if tool == "execute_bash":
            return "command"
        gaps = {r["id"]: r.get("gap") for r in records if r["type"] == "snapshot"}
        if CUT_SHORT in gaps.values():
            return "snapshot"
        if tool and tool != "read_file":
            return "edit"
        return "exit" if "ended" in types else "request"

    def _resume(self, *prompts):
        """Go on in the session with these prompts and checks, and have the model answer one."""
        self._prepare_model()
        prompts = (*prompts, "go on") if self._rng.random() < 0.5 else ("go on", *prompts)
        seen = self._converse(*prompts)
        assert "go on" in self._model.last.text
        assert not self._model.rejections, self._model.rejections
        assert not [notice for notice in seen.notices if "damaged" in notice], seen.notices
        records = _records(self._log_lines(with_subagents=False))  # Those are never resumed.
        calls = {part["id"] for r in records for part in r.get("parts", ()) if "id" in part}
        assert calls == {record["callId"] for record in records if record["type"] == "result"}
        home = self._project.home
        left = [path for path in home.rglob("*") if any(map(path.match, LEFTOVERS))]
        left += [path for path in (home / "tmp").iterdir() if path.name != ".keep"]
        assert not left, f"left behind: {[str(path.relative_to(home)) for path in left]}"

    def _converse(self, *prompts):
        is_stored = bool(self._log_lines())
        return self._project.converse(*prompts, resume=is_stored, snapshots=not is_stored)

    def _prepare_model(self):
        self._project.use_api(self._rng.choice(list(APIS)), contextWindow=WINDOW)
        self._model.requests.clear()
        self._model.standing_step = self._answer

    def _answer(self, request):
        return "A summary." if request.system == SYSTEM else next(self._replies, "Done.")

    def _log_lines(self, *, with_subagents=True):
        """Return the lines of the session and its forks, as the keys of a dictionary."""
        logs = self._project.path("~/.hookline/sessions").glob("*.jsonl")
        logs = sorted(logs, key=lambda path: path.stat().st_mtime_ns)
        texts = [log.read_bytes() for log in logs]
        texts = [text for text in texts if with_subagents or b'"origin":"subagent"' not in text]
        return dict.fromkeys(line for text in texts for line in text.splitlines())

    def _files(self):
        assert not self._notes or self._project.read(USERS_FILE) == self._notes
        return files_in(self._project.root)

    def _expect(self, files):
        return lambda _: _assert_same(self._files(), files)

    def _check_between(self, old, new, *, is_recovered=True):
        """Check that each file is as in `old` or as in `new`, and return the files.

        Until the next start there may be temporary files, and a write in place may be unfinished.
        """
        files = self._files()
        for name in old.keys() | new.keys() | (files.keys() if is_recovered else set()):
            found, allowed = files.get(name), (old.get(name), new.get(name))
            if name == HOOKED:  # Only the undo and the redo show whether its record is right.
                assert found.text.startswith(min((file.text for file in allowed), key=len))
            elif is_recovered:
                assert found in allowed, f"{name} is {found}, and not one of {allowed}"
            elif name != HARD_LINKED and None not in allowed:
                texts = [file.text for file in allowed]
                assert found, f"{name} is missing"
                assert found.text in texts, f"{name} is {found}, and not one of {allowed}"
        return files


def _records(lines):
    """A kill may cut the last line short."""
    records = []
    for line in lines:
        with suppress(ValueError):
            records.append(json.loads(line))
    return records


def _assert_same(found, wanted):
    names = (name for name in found.keys() | wanted.keys() if found.get(name) != wanted.get(name))
    wrong = [f"{name} is {found.get(name)}, and not {wanted.get(name)}" for name in names]
    assert not wrong, "\n".join(wrong)
