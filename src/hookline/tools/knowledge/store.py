"""Lists an agent's knowledge bases: those in its `resources`, and those that were added to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from hookline.core.diagnostics import ConfigError, Findings
from hookline.core.files import (
    absolute_path,
    locked_folder,
    make_private_folder,
    open_regular,
    real_path,
    short_path,
    write_atomically,
)
from hookline.core.text import caseless
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import (
    declared_bases,
    kiro_knowledge_files,
    knowledge_source,
    knowledge_store_file,
)
from hookline.kiro.homes import Homes
from hookline.kiro.settings.files import Settings
from hookline.kiro.syntax.json_reader import parse_json
from hookline.kiro.syntax.nodes import read_source
from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import KnowledgeError, Source

IndexType = Literal["best", "fast"]


class Base(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A named file or folder that an agent can search. What it leaves unset, the settings give."""

    name: str
    path: str
    """The absolute path of its source."""
    description: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    index_type: IndexType | None = None

    @property
    def id(self) -> str:
        """A hash of the choice of files. It also names the index."""
        return sha256(ascii((self.path, self.include, self.exclude)).encode()).hexdigest()[:8]


class _Saved(Struct):
    """The content of `bases.json`."""

    bases: list[Base] = []
    taken_from_kiro: list[str] = []
    """Kiro's ids of the bases that were copied, so that one which is removed stays removed."""


class _KiroBase(Struct, frozen=True):
    """An entry of Kiro's `contexts.json`."""

    name: str
    description: str | None = None
    source_path: str | None = None
    include_patterns: tuple[str, ...] = ()
    exclude_patterns: tuple[str, ...] = ()
    embedding_type: str = "Best"


class Store:
    """The bases of one agent, and their indexes. Methods raise `KnowledgeError`.

    The list is read from the disk at each use, since other runs share it.
    """

    def __init__(self, agent: Agent, homes: Homes, settings: Settings) -> None:
        self.agent = agent
        self.homes = homes
        self._settings = settings
        self._file = knowledge_store_file(agent, homes)
        self.declared = list(self._from_resources())

    def bases(self) -> list[Base]:
        """Return the declared bases and then the added ones, each choice of files once."""
        by_id: dict[str, Base] = {}
        for base in (*self.declared, *self._read().bases):
            by_id.setdefault(base.id, base)
        return list(by_id.values())

    def index_of(self, base: Base) -> Index:
        settings = self._settings
        source = Source(
            path=Path(base.path),
            include=base.include or settings.knowledge_include,
            exclude=base.exclude or settings.knowledge_exclude,
            max_files=settings.knowledge_max_files,
            chunk_words=settings.knowledge_chunk_size,
            overlap_words=settings.knowledge_chunk_overlap,
        )
        return Index(self._file.with_name(f"{base.id}.sqlite"), source)

    def index_type_of(self, base: Base) -> IndexType:
        return base.index_type or _index_type(self._settings.knowledge_index_type)

    def add(self, base: Base) -> None:
        with self._changing() as saved:
            for other in (*self.declared, *saved.bases):
                if other.id == base.id:
                    raise KnowledgeError(f"The knowledge base '{other.name}' has those files.")
                if other.name.casefold() == base.name.casefold():
                    raise KnowledgeError(f"The name '{other.name}' is taken. Choose another.")
            saved.bases.append(base)

    def remove(self, bases: Sequence[Base]) -> None:
        """Delete the indexes of these bases, and take the added ones off the list."""
        with self._changing() as saved:
            saved.bases = [base for base in saved.bases if base not in bases]
        for base in bases:
            self.index_of(base).delete()

    def take_over_from_kiro(self) -> None:
        """Copy the bases that Kiro lists for this agent, each once. Kiro's files are only read."""
        for file in kiro_knowledge_files(self.agent, self.homes):
            bases = dict(self._from_kiro(file))
            if bases.keys() <= set(self._read().taken_from_kiro):
                continue
            with self._changing() as saved:
                for kiro_id, base in bases.items():
                    if kiro_id in saved.taken_from_kiro:
                        continue
                    saved.taken_from_kiro.append(kiro_id)
                    # Kiro lists the bases of `resources` there too.
                    sources = {real_path(Path(other.path)) for other in self.declared}
                    if real_path(Path(base.path)) not in sources:
                        saved.bases.append(base)

    def _from_resources(self) -> Iterator[Base]:
        for entry in declared_bases(self.agent):
            if path := knowledge_source(entry, self.agent, self.homes):
                yield Base(
                    name=entry.name or path.name,
                    path=str(path),
                    description=entry.description or "",
                    include=tuple(map(str, entry.include)),
                    exclude=tuple(map(str, entry.exclude)),
                    index_type=entry.index_type,
                )

    def _from_kiro(self, file: Path) -> Iterator[tuple[str, Base]]:
        try:
            written = parse_json(read_source(file), file, Findings()).plain()
            entries = msgspec.convert(written, dict[str, _KiroBase])
        except (ConfigError, msgspec.ValidationError) as error:
            raise KnowledgeError(
                f"Kiro's knowledge bases in {short_path(file)} were not taken over: {error}"
            ) from None
        for kiro_id, entry in entries.items():
            if not entry.source_path or "\0" in entry.source_path:
                continue
            path = absolute_path(entry.source_path, self.homes.root)
            # Kiro's folder does not say which project's agent of this name it belongs to.
            if self.agent.scope == "workspace" and not path.is_relative_to(self.homes.root):
                continue
            base = Base(
                name=entry.name,
                path=str(path),
                description=entry.description or "",
                include=entry.include_patterns,
                exclude=entry.exclude_patterns,
                index_type=_index_type(entry.embedding_type),
            )
            yield kiro_id, base

    def _read(self) -> _Saved:
        try:
            with open_regular(self._file) as file:
                return msgspec.json.decode(file.read().decode("utf-8-sig"), type=_Saved)
        except FileNotFoundError:
            return _Saved()
        except (OSError, ValueError) as error:
            raise KnowledgeError(
                f"Cannot read the list of knowledge bases, {short_path(self._file)}: "
                f"{getattr(error, 'strerror', error)}. Correct the file, or delete it."
            ) from None

    @contextmanager
    def _changing(self) -> Iterator[_Saved]:
        """Yield the list under a lock, and then save it."""
        try:
            make_private_folder(self._file.parent)
            with locked_folder(self._file.parent, wait=True):
                yield (saved := self._read())
                data = msgspec.json.format(msgspec.json.encode(saved))
                write_atomically(self._file, data + b"\n", new_mode=0o600)
        except UnicodeEncodeError:
            raise KnowledgeError("A knowledge base's name and path must be valid UTF-8.") from None
        except OSError as error:
            shown = short_path(self._file)
            raise KnowledgeError(f"Cannot save {shown}: {error.strerror}.") from None


def _index_type(written: str) -> IndexType:
    """Read a type as Kiro's settings and its store spell it, which is with a capital."""
    return "fast" if caseless(written).strip() == "fast" else "best"
