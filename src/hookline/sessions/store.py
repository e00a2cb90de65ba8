"""The folder of sessions: starting, finding, opening and deleting them."""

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
from hookline.sessions.log import SessionLog, locked
from hookline.sessions.reader import LONGEST_HEADER, Reloaded, reload
from hookline.sessions.records import FORMAT_VERSION, Header, Origin

_BESIDE_THE_MARK = 2048
_ID = re.compile(r"[\w-]{1,100}", re.ASCII)


class Listed(Struct, rename="camel"):
    """A session, from its first line and its file's time."""

    id: str = ""
    title: str = ""
    origin: str | None = None
    parent: str | None = None
    time: str = ""
    """When it began."""
    updated: float = 0


_listed = msgspec.json.Decoder(Listed).decode


class SessionStore:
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
        header = self.new(agent, model, parent.header.title, origin).header
        header = replace(header, parent=parent.id, outputs=parent.outputs_folder.name)
        return SessionLog(self._folder, header, self._secrets)

    def listing(self) -> list[Listed]:
        """The workspace's sessions, the newest first."""
        sessions = []
        mark = b'"cwd":%s' % encode_json(str(self._root))
        for name, data, updated in self._headers_with(mark, or_damaged=True):
            try:
                session = _listed(data[data.find(b"{") :])
            except ValueError:
                session = Listed(
                    title="(damaged; it may belong to another folder)", origin="unknown"
                )
            session.id = name
            session.updated = updated
            if session.origin != "subagent":
                sessions.append(session)
        return sorted(sessions, key=lambda session: (session.updated, session.time), reverse=True)

    def path_of(self, given: str) -> Path:
        """Raises `HooklineError` if there is no such session."""
        name = given.strip().lower().removeprefix("sess_")
        if _ID.fullmatch(name) and os.path.lexists(path := self._folder / f"{name}.jsonl"):
            return path
        hint = did_you_mean(name, (session.id for session in self.listing()[:100]))
        raise HooklineError(
            f"There is no session '{given}'.{hint or ' See hookline chat --list-sessions.'}"
        )

    def open(self, given: str) -> tuple[SessionLog, Reloaded]:
        path = self.path_of(given)
        with _reading(path):
            descriptor = locked(path)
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
        """Its subagents' logs go with it, and its saved output unless a fork still names that."""
        path = self.path_of(given)
        with _reading(path):
            descriptor = locked(path)
            shared = re.search(rb'"outputs":"([\w-]+)"', os.read(descriptor, LONGEST_HEADER))
            try:
                path.unlink()
            finally:
                os.close(descriptor)
        children = b'"origin":"subagent","parent":%s' % encode_json(path.stem)
        for child, _, _ in list(self._headers_with(children)):
            self.delete(child)
        folder = shared[1].decode() if shared else path.stem
        marks = (f'"id":"{folder}"', f'"outputs":"{folder}"')
        if not any(any(self._headers_with(mark.encode())) for mark in marks):
            shutil.rmtree(self._folder / folder, ignore_errors=True)
        return path.stem

    def _headers_with(
        self, mark: bytes, or_damaged: bool = False
    ) -> Iterator[tuple[str, bytes, float]]:
        """Looking for bytes is far quicker than parsing each."""
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._folder) as entries:
            for entry in entries:
                if not entry.name.endswith(".jsonl"):
                    continue
                with suppress(OSError):
                    descriptor = os.open(entry.path, os.O_RDONLY | os.O_NONBLOCK)
                    try:
                        data = os.read(descriptor, _BESIDE_THE_MARK + len(mark)).partition(b"\n")[0]
                        if mark in data or (or_damaged and b'"cwd":"/' not in data):
                            yield entry.name[: -len(".jsonl")], data, os.fstat(descriptor).st_mtime
                    finally:
                        os.close(descriptor)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HooklineError(f"Cannot open {short_path(path)}: {error.strerror}.") from None
