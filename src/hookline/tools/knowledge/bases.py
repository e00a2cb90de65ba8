"""Carries out the commands that the `knowledge` tool and `/knowledge` share."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from hookline.core.errors import did_you_mean
from hookline.core.events import Emit, Notice
from hookline.core.files import absolute_path, short_path
from hookline.core.text import one_line, plural
from hookline.tools.knowledge.index import Hit, Update
from hookline.tools.knowledge.indexer import Indexer, Job
from hookline.tools.knowledge.sources import HiddenIn, KnowledgeError, Selection
from hookline.tools.knowledge.store import Base, Store

Report = Callable[[str], None]
"""Is given a line that says how far an index has come."""


class Query(Struct, frozen=True):
    """What to search for, and which page of the hits to give."""

    text: str
    limit: int = 5
    offset: int = 0
    suffixes: Sequence[str] = ()


class KnowledgeBases:
    """One agent's bases. Each command returns text to show, or raises `KnowledgeError`."""

    def __init__(self, store: Store, indexer: Indexer, hidden_in: HiddenIn, emit: Emit) -> None:
        self.store = store
        self._indexer = indexer
        self._hidden_in = hidden_in
        self._emit = emit

    def select(self, key: str | None) -> list[Base]:
        """Return the bases that have this id, name or path, or all of them without a key."""
        bases = self.store.bases()
        if not key:
            return bases
        named = [base for base in bases if key.casefold() in (base.id, base.name.casefold())]
        path = str(absolute_path(key, self.store.homes.root))
        if found := named or [base for base in bases if base.path == path]:
            return found
        names = [base.name for base in bases]
        hint = did_you_mean(key, names) or f" The agent has: {', '.join(names) or 'none'}."
        raise KnowledgeError(f"There is no knowledge base '{key}'.{hint}")

    async def search(self, bases: Sequence[Base], query: Query, report: Report) -> str:
        """Update the bases, and give their best hits in one list. One that fails gets a note."""
        if not bases:
            raise KnowledgeError(self._no_bases_message())
        hits: list[Hit] = []
        notes, failures = [], []
        for base in bases:
            try:
                found, remarks = await self._search_one(base, query, report)
            except KnowledgeError as error:
                failures.append(f"'{base.name}' was not searched. {error}")
            else:
                hits += found
                notes += remarks
        if len(failures) == len(bases):
            raise KnowledgeError("\n".join(failures))

        ranked = sorted(hits, key=lambda hit: hit.score, reverse=True)
        passages = list(dict.fromkeys(map(self._passage, ranked)))  # Two bases may share a file.
        page = passages[query.offset : query.offset + query.limit]
        footer = "\n".join(f"[{note}]" for note in dict.fromkeys((*failures, *notes)))
        nothing = "There are no more hits." if passages else "Nothing was found."
        return "\n\n".join([*(page or [nothing]), footer]).rstrip()

    async def show(self) -> str:
        entries = [await self._entry(base) for base in self.store.bases()]
        return "\n".join(entries) or self._no_bases_message()

    def add(self, base: Base) -> None:
        """Save a new base. It is not indexed yet."""
        if not base.name.strip():
            raise KnowledgeError("A knowledge base needs a name.")
        # The first step of a walk reports a missing source or a bad pattern.
        next(Selection(self.store.index_of(base).source, self._hidden_in).files(), None)
        self.store.add(base)

    def start_update(self, bases: Sequence[Base]) -> str:
        """Index the bases in the background, and tell the user as each ends."""
        lines = []
        for base in bases:
            index = self.store.index_of(base)
            if not (job := self._indexer.running(index)):
                job = self._indexer.start(base.name, index, self._hidden_in)
                job.outcome.add_done_callback(partial(self._announce, base, job))
            lines.append(f"Indexing '{base.name}' in the background, as operation {job.id}.")
        return "\n".join(lines) or self._no_bases_message()

    async def update(self, bases: Sequence[Base]) -> str:
        """Index the bases, and wait for that."""
        lines = []
        for base in bases:
            index = self.store.index_of(base)
            update = await self._indexer.update(base.name, index, self._hidden_in, lambda _: None)
            lines.append(self._update_report(base, update))
        return "\n".join(lines) or self._no_bases_message()

    async def remove(self, bases: Sequence[Base]) -> str:
        added = [base for base in bases if base not in self.store.declared]
        if not added:
            raise KnowledgeError(
                f"'{bases[0].name}' is among the agent's resources. "
                f"Remove it from {self._shown(self.store.agent.place.file)}."
            )
        await self._delete(added)
        return "\n".join(f"Removed '{base.name}'." for base in added)

    async def clear(self) -> str:
        """Remove every added base, and the index of every declared one."""
        bases = self.store.bases()
        await self._delete(bases)
        added = [base for base in bases if base not in self.store.declared]
        text = f"Removed {plural(len(added), 'knowledge base')}."
        if self.store.declared:
            text += " Those among the agent's resources are indexed again at the next search."
        return text

    async def cancel(self, operation_id: str | None) -> str:
        """Stop the job with this id, or every job of this agent."""
        indexes = [self.store.index_of(base) for base in self.store.bases()]
        jobs = {job: index for index in indexes if (job := self._indexer.running(index))}
        if operation_id and operation_id.lower() != "all":
            jobs = {job: index for job, index in jobs.items() if job.id == operation_id.lower()}
            if not jobs:
                raise KnowledgeError(f"No operation '{operation_id}' is running.")
            indexes = list(jobs.values())
        await self._indexer.stop(indexes)
        stopped = [job.name for job in jobs if job.was_stopped]
        lines = [f"Stopped indexing '{name}'. Its next search goes on." for name in stopped]
        return "\n".join(lines) or "No files are being indexed."

    async def _search_one(
        self, base: Base, query: Query, report: Report
    ) -> tuple[list[Hit], list[str]]:
        """Return the hits in one base, and the notes that the reader needs to judge them."""
        index = self.store.index_of(base)
        update = await self._indexer.update(base.name, index, self._hidden_in, report)
        notes = [] if update.is_complete else [f"Only a part of '{base.name}' is indexed."]
        fusion = None
        if self.store.index_type_of(base) == "best":
            ranking = await self._indexer.embedder.rank(index, query.text)
            fusion = ranking.fusion
            notes += [ranking.note] if ranking.note else []
        hits = await asyncio.to_thread(
            index.search,
            query.text,
            self._hidden_in,
            limit=query.offset + query.limit,
            suffixes=query.suffixes,
            fusion=fusion,
        )
        if not hits and not (await asyncio.to_thread(index.summary)).files:
            notes.append(f"'{base.name}' has no file with text that may be read.")
        return hits, notes

    def _passage(self, hit: Hit) -> str:
        page = f" (page {hit.page})" if hit.page else ""
        return f"{self._shown(hit.path)}:{hit.first_line}-{hit.last_line}{page}\n{hit.text}"

    async def _entry(self, base: Base) -> str:
        index = self.store.index_of(base)
        source = [self._shown(index.source.path), self.store.index_type_of(base)]
        for label in ("include", "exclude"):
            if patterns := getattr(index.source, label):
                source.append(f"{label} {' '.join(patterns)}")
        lines = [f"{base.name} ({base.id}): {', '.join(source)}", one_line(base.description)]
        lines.append(await self._state(base))
        return "\n  ".join(filter(None, lines))

    async def _state(self, base: Base) -> str:
        index = self.store.index_of(base)
        if job := self._indexer.running(index):
            return f"Indexing, as operation {job.id}: {job.progress}."
        if not os.path.exists(base.path):
            return "Its source does not exist."
        summary = await asyncio.to_thread(index.summary)
        if not summary.updated_at:
            if summary.files:
                return f"{plural(summary.files, 'file')} so far. Its next search indexes the rest."
            return "It will be indexed at its first search."
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated_at))
        return f"{plural(summary.files, 'file')}, {plural(summary.chunks, 'chunk')}, as of {when}."

    def _announce(self, base: Base, job: Job, _: object) -> None:
        outcome = job.outcome.result()
        if isinstance(outcome, KnowledgeError):
            self._emit(Notice(f"'{base.name}' was not indexed. {outcome}"))
        elif outcome.is_complete:
            text = self._update_report(base, outcome)
            self._emit(Notice(text, "warning" if outcome.skipped else "info"))
            if self.store.index_type_of(base) == "best":
                self._indexer.embedder.embed(self.store.index_of(base))

    def _update_report(self, base: Base, update: Update) -> str:
        """Say what an update did."""
        changes = [f"{plural(update.indexed, 'file')} indexed"] if update.indexed else []
        changes += [f"{plural(update.removed, 'file')} dropped"] if update.removed else []
        text = f"'{base.name}' is up to date: {', '.join(changes) or 'nothing new to index'}."
        for reason, count in Counter(update.skipped.values()).most_common(3):
            path = next(path for path, why in update.skipped.items() if why == reason)
            others = f" and {plural(count - 1, 'more file')} like it" if count > 1 else ""
            text += f"\n  Skipped {self._shown(Path(path))}{others}: {reason}."
        return text

    async def _delete(self, bases: Sequence[Base]) -> None:
        await self._indexer.stop([self.store.index_of(base) for base in bases])
        self.store.remove(bases)

    def _shown(self, path: Path) -> str:
        return short_path(path, self.store.homes.root)

    def _no_bases_message(self) -> str:
        return f"The agent {self.store.agent.name} has no knowledge bases."
