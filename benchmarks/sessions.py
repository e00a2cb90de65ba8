"""Resuming a long session, and listing many."""

import subprocess
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import PROGRAM, run
from hookline.core.messages import Prompt, Text, ToolResult, Usage
from hookline.core.secrets import Secrets
from hookline.sessions.log import SessionLog
from hookline.sessions.memory import Memory
from hookline.sessions.records import Checkpoint
from hookline.sessions.store import SessionStore

_AGENT = "kiro_default", "openai:instant"


def measure() -> Iterator[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        environ = {"HOME": str(home), "HOOKLINE_HOME": str(home)}
        store = SessionStore(home / "sessions", home, Secrets({}, ()))

        def listing() -> float:
            def once() -> None:
                command = [str(PROGRAM), "--list-sessions"]
                subprocess.run(command, cwd=home, env=environ, capture_output=True, check=True)

            return 1000 * median(timeit.repeat(once, number=1, repeat=9))

        none = listing()
        for number in range(2000):
            log = store.new(*_AGENT, f"Session {number}")
            log.append(Prompt((Text("word " * 4000),)))
            log.close()
        yield "Listing 2,000 sessions, beyond listing none", f"{listing() - none:.0f} ms"

        flags = "--resume-id", _long_session(store.new(*_AGENT))
        pairs = [(run(0, environ=environ), run(0, flags=flags, environ=environ)) for _ in range(9)]
        time = median(resumed.start_ms / new.start_ms for new, resumed in pairs)
        memory = median(resumed.peak_mib / new.peak_mib for new, resumed in pairs)
        yield (
            "Resuming a 100 MB log, against a new start",
            f"{time:.2f} in time, {memory:.2f} in memory",
        )


def _long_session(log: SessionLog) -> str:
    for number in range(5000):
        log.append(ToolResult(f"c{number}", "execute_bash", "ok", "word " * 4000))
    log.append(Checkpoint("threshold", *_AGENT, Usage(), Memory("word " * 2000)))
    for _ in range(20):
        log.append(Prompt((Text("word " * 400),)))
    log.close()
    return log.id
