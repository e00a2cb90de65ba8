"""Uses the three reference servers through Hookline, and checks what reaches the model."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from os import environ
from pathlib import Path

from benchmarks.mcp_conformance.session import Json, Model, run_turn

Step = tuple[str, Json, str]
"""A tool, its arguments, and a text that its result must hold."""

_EVERYTHING: list[Step] = [
    ("echo", {"message": "héllo"}, "Echo: héllo"),
    ("get_sum", {"a": 2, "b": 3}, "is 5"),
    ("get_structured_content", {"location": "Chicago"}, "humidity"),
    ("get_resource_links", {"count": 1}, "demo://resource/"),
    ("trigger_long_running_operation", {"duration": 1, "steps": 2}, "completed"),
    ("get_roots_list", {}, "/project"),
    ("trigger_elicitation_request", {}, "Name: sample"),
]


def everything(transport: str, peers: Path, home: Path) -> list[str]:
    program = str(peers / "node_modules/.bin/mcp-server-everything")
    document = "demo://resource/static/document/architecture.md"
    with _serving(program, transport) as server:
        model = run_turn(home, server, partial(_calls, _EVERYTHING), f"Read @s:{document}")
    problems = _wrong_results(_EVERYTHING, model)
    if "mcp_s_simulate_research_query" in model.tools:
        problems.append("A tool that needs tasks is offered.")
    for heading in ("Server Instructions", "Architecture"):
        if heading not in str(model.messages):
            problems.append(f"The model was not sent the document '{heading}'.")
    return problems


def filesystem(peers: Path, home: Path) -> list[str]:
    """Name no folder in the server's arguments, so that it has only the roots to go by."""
    note = str(home / "project/note.txt")
    steps: list[Step] = [
        ("list_allowed_directories", {}, str(home / "project")),
        ("write_file", {"path": note, "content": "first"}, "Successfully wrote"),
        ("edit_file", {"path": note, "edits": [{"oldText": "first", "newText": "last"}]}, "+last"),
        ("read_text_file", {"path": note}, "last"),
        ("read_text_file", {"path": str(home / "browser")}, "Access denied"),
    ]
    server = {"command": str(peers / "node_modules/.bin/mcp-server-filesystem")}
    return _wrong_results(steps, run_turn(home, server, partial(_calls, steps)))


def git(peers: Path, home: Path) -> list[str]:
    subprocess.run(["git", "init", "--quiet", home / "project"], check=True)
    (home / "project/note.txt").write_text("first\n")
    repository = {"repo_path": str(home / "project")}
    steps: list[Step] = [
        ("git_status", repository, "note.txt"),
        ("git_add", repository | {"files": ["note.txt"]}, "staged"),
        ("git_commit", repository | {"message": "Add a note"}, "committed"),
        ("git_log", repository, "Add a note"),
    ]
    server = {"command": str(peers / "git/bin/mcp-server-git")}
    return _wrong_results(steps, run_turn(home, server, partial(_calls, steps)))


CHECKS: dict[str, Callable[[Path, Path], list[str]]] = {
    "everything/stdio": partial(everything, "stdio"),
    "everything/http": partial(everything, "streamableHttp"),
    "everything/sse": partial(everything, "sse"),
    "filesystem": filesystem,
    "git": git,
}
"""Each takes the folder of the installed servers and an empty home, and returns its problems."""


def _calls(steps: list[Step], _tools: object) -> list[tuple[str, Json]]:
    return [(f"mcp_s_{tool}", arguments) for tool, arguments, _ in steps]


def _wrong_results(steps: list[Step], model: Model) -> list[str]:
    if not model.tools:
        return ["The server's tools are not offered.", *model.shown]
    return [
        f"{tool} should give '{expected}', and gave: {result[:300]}"
        for (tool, _, expected), result in zip(steps, model.results, strict=True)
        if expected not in result
    ]


@contextmanager
def _serving(program: str, transport: str) -> Iterator[Json]:
    """Yield the entry for the everything server, which is started first if it has an address."""
    if transport == "stdio":
        yield {"command": program}
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {"PATH": environ["PATH"], "PORT": str(port)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen([program, transport], env=variables, stdout=quiet, stderr=quiet) as child:
        try:
            while child.poll() is None and not _is_listening(port):
                time.sleep(0.1)
            yield {"url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"}
        finally:
            child.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
