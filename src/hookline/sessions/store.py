"""Creates, lists, opens and deletes the sessions in the sessions folder."""

import os
import re
import shutil
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookline.core.errors import HooklineError, did_you_mean
from hookline.core.files import short_path
from hookline.core.secrets import Secrets
from hookline.core.text import caseless, encode_json, one_line
from hookline.sessions.labels import Label, Labels
from hookline.sessions.log import SessionLog, open_locked
from hookline.sessions.reader import LONGEST_HEADER, Reloaded, reload
from hookline.sessions.records import FORMAT_VERSION, Header, Origin

_HEADER_BYTES_BESIDE_MARKER = 2048
_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
SHORT_ID = 8
_LONGEST_NAME = 60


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
    name: str = ""
    """The name that the user gave it."""


class Located(Listed):
    """An entry in the list of every workspace's sessions."""

    cwd: str = ""


_decode_listed = msgspec.json.Decoder(Listed).decode


class SessionStore:
    """The stored sessions, as seen from the workspace at `root`."""

    def __init__(self, folder: Path, root: Path, secrets: Secrets) -> None:
        self._folder = folder
        self.root = root
        self._secrets = secrets
        self._labels = Labels(folder.with_name("session-labels.json"))

    def new(
        self,
        agent: str,
        model: str,
        title: str = "",
        origin: Origin | None = None,
        id: str | None = None,
    ) -> SessionLog:
        identity = FORMAT_VERSION, id or str(uuid.uuid4()), str(self.root)
        return SessionLog(
            self._folder, Header(*identity, agent, model, title, origin), self._secrets
        )

    def fork(self, parent: SessionLog, origin: Origin, agent: str, model: str) -> SessionLog:
        """Return the log of a new session that shares the title and saved output of `parent`."""
        header = self.new(agent, model, parent.header.title, origin).header
        header = replace(header, parent=parent.id, outputs=parent.outputs_folder.name)
        header = replace(header, tangent=parent.header.tangent, tangent_of=parent.header.tangent_of)
        if origin in ("compaction", "rewind") and (name := self.name_of(parent.id)):
            with suppress(HooklineError):  # The work goes on even if the name cannot follow it.
                self._labels.change([header.id], name=name)
        return SessionLog(self._folder, header, self._secrets)

    def listing(self) -> list[Listed]:
        """Return the workspace's sessions, the newest first, without those of subagents."""
        sessions = []
        marker = b'"cwd":%s' % encode_json(str(self.root))
        labels = self._labels.read()
        moved_here = {id for id, label in labels.items() if label.cwd == str(self.root)}
        for name, data, updated in self._headers_with(marker, or_damaged=True, or_ids=moved_here):
            try:
                session = _decode_listed(data[data.find(b"{") :])
            except ValueError:
                session = Listed(
                    title="(damaged; it may belong to another folder)", origin="unknown"
                )
            session.id = name
            session.name = labels[name].name if name in labels else ""
            session.updated = updated
            if session.origin != "subagent":
                sessions.append(session)
        return sorted(sessions, key=lambda session: (session.updated, session.time), reverse=True)

    def listing_everywhere(self) -> list[Located]:
        """Return the sessions of all workspaces, in the same order. Damaged ones are left out."""
        sessions, labels = [], self._labels.read()
        for name, data, updated in self._headers_with(b'"cwd":"/', room=LONGEST_HEADER):
            with suppress(ValueError):
                session = msgspec.json.decode(data[data.find(b"{") :], type=Located)
                if session.origin != "subagent":
                    label = labels.get(name, Label())
                    session.name, session.cwd = label.name, self._folder_now(session.cwd, label)
                    sessions.append(replace(session, id=name, updated=updated))
        return sorted(sessions, key=lambda session: (session.updated, session.time), reverse=True)

    def is_ours(self, session: Located) -> bool:
        return session.cwd == str(self.root)

    def file_of(self, session: Listed) -> Path:
        return self._folder / f"{session.id}.jsonl"

    def name_of(self, session_id: str) -> str:
        return self._labels.read().get(session_id, Label()).name

    def rename(self, session_id: str, name: str) -> str:
        """Name a session, or remove its name if `name` is empty. Return the name as stored."""
        name = one_line(self._secrets.mask(name))
        if len(name) > _LONGEST_NAME or not name.isprintable():
            raise HooklineError(f"A name has at most {_LONGEST_NAME} printable characters.")
        is_new = caseless(name) != caseless(self.name_of(session_id))
        if is_new and (taken := self._named(name, any_folder=False)):
            raise HooklineError(f"The session {taken.id} is named '{name}'. Choose another name.")
        self._labels.change([session_id], name=name)
        return name

    def folder_of(self, header: Header) -> str:
        """Return the folder that a session belongs to now."""
        return self._folder_now(header.cwd, self._labels.read().get(header.id, Label()))

    def adopt(self, folder: str) -> int:
        """Make the sessions of `folder` this workspace's, and return how many they are."""
        ids = [session.id for session in self.listing_everywhere() if session.cwd == folder]
        self._labels.change(ids, cwd=str(self.root))
        return len(ids)

    def newest_logs(self, count: int) -> list[Path]:
        """Return the files of the workspace's latest sessions, including those of subagents."""
        found = self._headers_with(b'"cwd":%s' % encode_json(str(self.root)))
        newest = sorted(found, key=lambda header: header[2], reverse=True)[:count]
        return [self._folder / f"{name}.jsonl" for name, _, _ in newest]

    def has(self, given: str) -> bool:
        try:
            return bool(self.path_of(given))
        except HooklineError:
            return False

    def path_of(self, given: str, *, any_folder: bool = True) -> Path:
        """Return the log file of a session. Raises `HooklineError` if there is none.

        `given` is the session's id, its name, or the start of its id as a picker shows it.
        """
        name = given.strip().lower().removeprefix("sess_")
        if _ID.fullmatch(name) and os.path.lexists(path := self._folder / f"{name}.jsonl"):
            return path
        if session := self._named(given, any_folder=any_folder):
            return self.file_of(session)
        is_short_id = len(name) >= SHORT_ID and _ID.fullmatch(name)
        if is_short_id and len(paths := list(self._folder.glob(f"{name}*.jsonl"))) == 1:
            return paths[0]
        known = (text for each in self.listing()[:100] for text in (each.id, each.name) if text)
        damage = self._labels.damage()
        hint = f" {damage}" if damage else did_you_mean(name, known)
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
        header = found.header or Header(FORMAT_VERSION, path.stem, str(self.root), "", "")
        outputs = header.outputs if _ID.fullmatch(header.outputs or "") else None
        header = replace(header, id=path.stem, outputs=outputs)
        log = SessionLog(self._folder, header, self._secrets)
        log.take_over(descriptor)
        return log, found

    def delete(self, given: str) -> str:
        """Delete a session and the logs of its subagents, and return its id.

        Its saved output is deleted too, unless a fork still shares that.
        """
        path = self.path_of(given, any_folder=False)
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
        if path.stem in self._labels.read():
            self._labels.change([path.stem], name="", cwd="")
        return path.stem

    def _folder_now(self, began_in: str, label: Label) -> str:
        """Return a session's folder. One that comes back has its sessions, whoever adopted them."""
        return began_in if began_in == str(self.root) else label.cwd or began_in

    def _named(self, name: str, *, any_folder: bool) -> Listed | None:
        """Return the latest session of this name, preferring the workspace's own."""
        if not (wanted := caseless(one_line(name))):
            return None
        ours = next((each for each in self.listing() if caseless(each.name) == wanted), None)
        if ours or not any_folder:
            return ours
        others = [each for each in self.listing_everywhere() if caseless(each.name) == wanted]
        if len({each.cwd for each in others}) > 1:
            choices = "".join(f"\n  {each.id}  {each.cwd}" for each in others)
            raise HooklineError(f"Several folders have a session '{name}'. Give its id:{choices}")
        return others[0] if others else None

    def _headers_with(
        self,
        marker: bytes,
        or_damaged: bool = False,
        room: int = _HEADER_BYTES_BESIDE_MARKER,
        or_ids: Container[str] = (),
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
                        id = entry.name.removesuffix(".jsonl")
                        is_damaged = or_damaged and b'"cwd":"/' not in data
                        if marker in data or id in or_ids or is_damaged:
                            yield id, data, os.fstat(descriptor).st_mtime
                    finally:
                        os.close(descriptor)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HooklineError(f"Cannot open {short_path(path)}: {error.strerror}.") from None
