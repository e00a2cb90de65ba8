"""Reads the system's table of processes. Only Linux shows more of it than a process group."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LOOKS_AT_PROCESSES = 5
_SECONDS_FOR_AN_EXEC = 0.005
_MOST_IDS_TO_TRY = 64


class DaemonFinder:
    """Finds the descendants of a program that left its session, by a variable that they inherit.

    The program must be given `variable`.
    """

    def __init__(self) -> None:
        token = os.urandom(8).hex()
        self.variable = {"HOOKLINE_COMMAND_ID": token}
        self._entry = f"HOOKLINE_COMMAND_ID={token}".encode()
        self._older: set[int] = set()
        self._waited_for: set[int] = set()

    def ignore_older_than(self, program: int) -> None:
        """Note the processes that began before `program`, which has just been started."""
        listed, latest = _listed(), _latest_id()
        if program <= latest:
            self._older = {pid for pid in listed if not program <= pid <= latest}
        else:  # The ids have started again from the bottom, or the latest is not known.
            self._older = {pid for pid in listed if latest < pid < program}

    def outside(self, session: int) -> set[int]:
        """Return the ids of the live descendants that are not in `session`."""
        found = set()
        for pid in _process_ids():
            with suppress(OSError):  # It ended while we looked, or it is somebody else's.
                is_candidate = pid not in self._older and os.getsid(pid) not in (0, session)
                if is_candidate and self._entry in self._environment(pid):
                    found.add(pid)
        return found

    def _environment(self, pid: int) -> bytes:
        path = Path(f"/proc/{pid}/environ")
        if (environment := path.read_bytes()) or pid in self._waited_for:
            return environment
        self._waited_for.add(pid)
        time.sleep(_SECONDS_FOR_AN_EXEC)  # It reads as empty while a new program is loaded.
        return path.read_bytes()


def members(session: int) -> dict[int, int]:
    """Return the process group of each live process in a session, by the process's id."""
    groups = {}
    if not os.path.exists("/proc/self/stat"):  # macOS shows only the group that we made.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(session, 0)
            groups[session] = session
        return groups
    for pid in _process_ids():
        with suppress(OSError, ValueError):  # It ended while we looked.
            if os.getsid(pid) == session:
                fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
                state, _, group, *_ = fields.split()
                if state != b"Z":
                    groups[pid] = int(group)
    return groups


def left_nothing_running(session: int) -> bool:
    """Tell cheaply whether a session's leader and all its descendants have certainly ended.

    Linux gives out ids in order, so only those from the leader's to the latest need a look. The
    ids start again from the bottom in the end, so ask only about a leader that started just now.
    """
    latest = _latest_id()
    if not session <= latest < session + _MOST_IDS_TO_TRY:
        return False
    for pid in range(session, latest + 1):
        try:
            if os.getsid(pid) != os.getsid(0):  # Our own threads have ids too.
                return False
        except ProcessLookupError:
            continue
        except PermissionError:
            return False
    return _latest_id() == latest


def _latest_id() -> int:
    """Return the id of the newest process or thread, or 0 if the system does not tell."""
    try:
        with open("/proc/sys/kernel/ns_last_pid", "rb", buffering=0) as file:
            return int(file.read(32))
    except (OSError, ValueError):
        return 0


def command_line(pid: int) -> str:
    """Return a process's words, joined by spaces. It is empty if the system does not tell."""
    try:
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).replace("\0", " ")
    except OSError:
        return ""


def working_folder(pid: int) -> Path | None:
    """Return the folder that a process is in, or None if the system does not tell."""
    try:
        return Path(f"/proc/{pid}/cwd").resolve(strict=True)
    except OSError:
        return None


def _listed() -> set[int]:
    names = os.listdir("/proc") if os.path.isdir("/proc") else ()
    return set(map(int, filter(str.isdigit, names)))


def _process_ids() -> Iterator[int]:
    """Yield every process id. The list is read again, since a process may fork meanwhile."""
    seen: set[int] = set()
    for _ in range(_LOOKS_AT_PROCESSES):
        if not (new := _listed() - seen):
            return
        seen |= new
        yield from new
