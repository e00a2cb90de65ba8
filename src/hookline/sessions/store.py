"""Creates, lists, opens and deletes the sessions in the sessions folder."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.files import short_path
from hookline.core.secrets import Secrets
from hookline.core.text import encode_json
from hookline.sessions.log import SessionLog, open_locked
from hookline.sessions.reader import LONGEST_HEADER, Reloaded, reload
from hookline.sessions.records import FORMAT_VERSION, Header, Origin

_HEADER_BYTES_BESIDE_MARKER = 2048
_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


class Listed(Struct, rename="camel"):
    """One entry in a list of sessions, made from a log's header and its modification time."""

    id: str = ""
    title: str = ""
    origin: str | None = None
    parent: str | None = None
    replaces_parent: bool = False
    outputs: str | None = None
    tangent: str = ""
    tangent_of: str = ""
    time: str = ""
    """The time at which the session began."""
    updated: float = 0


class Located(Listed):
    """An entry in the list of every workspace's sessions."""

    cwd: str = ""


_decode_listed = msgspec.json.Decoder(Listed).decode


class SessionStore:
    """The stored sessions, as seen from the workspace at `root`."""

    def __init__(self, folder: Path, root: Path, secrets: Secrets) -> None:
        self._folder = folder
        self._root = root
        self._secrets = secrets

    def new(
        self,
        agent: str,
        model: str,
        title: str = "",
        origin: Origin | None = None,
        id: str | None = None,
    ) -> SessionLog:
        identity = FORMAT_VERSION, id or str(uuid.uuid4()), str(self._root)
        return SessionLog(
            self._folder, Header(*identity, agent, model, title, origin), self._secrets
        )

    def fork(self, parent: SessionLog, origin: Origin, agent: str, model: str) -> SessionLog:
        """Return the log of a new session that shares the title and saved output of `parent`."""
        header = self.new(agent, model, parent.header.title, origin).header
        header = replace(header, parent=parent.id, outputs=parent.outputs_folder.name)
        header = replace(header, tangent=parent.header.tangent, tangent_of=parent.header.tangent_of)
        return SessionLog(self._folder, header, self._secrets)

    def listing(self) -> list[Listed]:
        """Return the workspace's sessions, the newest first, without those of subagents."""
        sessions = []
        marker = b'"cwd":%s' % encode_json(str(self._root))
        for name, data, updated in self._headers_with(marker, or_damaged=True):
            try:
                session = _decode_listed(data[data.find(b"{") :])
            except ValueError:
                session = Listed(
                    title="(damaged; it may belong to another folder)", origin="unknown"
                )
            session.id = name
            session.updated = updated
            if session.origin != "subagent":
                sessions.append(session)
        return sorted(sessions, key=lambda session: (session.updated, session.time), reverse=True)

    def listing_everywhere(self) -> list[Located]:
        """Return the sessions of all workspaces, in the same order. Damaged ones are left out."""
        sessions = []
        for name, data, updated in self._headers_with(b'"cwd":"/', room=LONGEST_HEADER):
            with suppress(ValueError):
                session = msgspec.json.decode(data[data.find(b"{") :], type=Located)
                if session.origin != "subagent":
                    sessions.append(replace(session, id=name, updated=updated))
        return sorted(sessions, key=lambda session: (session.updated, session.time), reverse=True)

    def newest_logs(self, count: int) -> list[Path]:
        """Return the files of the workspace's latest sessions, including those of subagents."""
        found = self._headers_with(b'"cwd":%s' % encode_json(str(self._root)))
        newest = sorted(found, key=lambda header: header[2], reverse=True)[:count]
        return [self._folder / f"{name}.jsonl" for name, _, _ in newest]

    def has(self, given: str) -> bool:
        try:
            return bool(self.path_of(given))
        except HooklineError:
            return False

    def path_of(self, given: str) -> Path:
        """Return the log file of the session `given`. Raises `HooklineError` if there is none."""
        name = given.strip().lower().removeprefix("sess_")
        if _ID.fullmatch(name) and os.path.lexists(path := self._folder / f"{name}.jsonl"):
            return path
        hint = did_you_mean(name, (session.id for session in self.listing()[:100]))
        raise HooklineError(
            f"There is no session '{given}'.{hint or ' See hookline chat --list-sessions.'}"
        )

    def open(self, given: str) -> tuple[SessionLog, Reloaded]:
        """Lock and read the session `given`, and return its log and its contents."""
        path = self.path_of(given)
        with _reading(path):
            descriptor = open_locked(path)
            try:
                found = reload(path)
            except BaseException:
                os.close(descriptor)
                raise
        header = found.header or Header(FORMAT_VERSION, path.stem, str(self._root), "", "")
        outputs = header.outputs if _ID.fullmatch(header.outputs or "") else None
        header = replace(header, id=path.stem, outputs=outputs)
        log = SessionLog(self._folder, header, self._secrets)
        log.take_over(descriptor)
        return log, found

    def delete(self, given: str) -> str:
        """Delete a session and the logs of its subagents, and return its id.

        Its saved output is deleted too, unless a fork still shares that.
        """
        path = self.path_of(given)
        with _reading(path):
            descriptor = open_locked(path)
            shared = re.search(rb'"outputs":"([\w-]+)"', os.read(descriptor, LONGEST_HEADER))
            try:
                path.unlink()
            finally:
                os.close(descriptor)
        children = b'"origin":"subagent","parent":%s' % encode_json(path.stem)
        for child, _, _ in list(self._headers_with(children)):
            self.delete(child)
        folder = shared[1].decode() if shared else path.stem
        markers = (f'"id":"{folder}"', f'"outputs":"{folder}"')
        if not any(any(self._headers_with(marker.encode())) for marker in markers):
            shutil.rmtree(self._folder / folder, ignore_errors=True)
        return path.stem

    def _headers_with(
        self, marker: bytes, or_damaged: bool = False, room: int = _HEADER_BYTES_BESIDE_MARKER
    ) -> Iterator[tuple[str, bytes, float]]:
        """Yield the id, header line and modification time of each log whose header has `marker`.

        Searching the bytes is far quicker than parsing each header.
        """
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._folder) as entries:
            for entry in entries:
                if not entry.name.endswith(".jsonl"):
                    continue
                with suppress(OSError):
                    descriptor = os.open(entry.path, os.O_RDONLY | os.O_NONBLOCK)
                    try:
                        start = os.read(descriptor, room + len(marker))
                        data = start.partition(b"\n")[0]
                        if marker in data or (or_damaged and b'"cwd":"/' not in data):
                            yield entry.name[: -len(".jsonl")], data, os.fstat(descriptor).st_mtime
                    finally:
                        os.close(descriptor)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HooklineError(f"Cannot open {short_path(path)}: {error.strerror}.") from None
