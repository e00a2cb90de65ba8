"""Chooses the files in an agent's context, at the start and as the session goes on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from hookline.agent.context.budget import Entry, Priority
from hookline.agent.context.library import Adjustments, Library
from hookline.agent.context.rendering import render
from hookline.agent.context.sources import Sources, UnavailableError, framed_files
from hookline.core.diagnostics import ConfigError, Findings
from hookline.core.errors import ToolError, did_you_mean
from hookline.core.files import absolute_path, real_path
from hookline.core.globs import glob_covers
from hookline.core.messages import Message
from hookline.kiro import agents_md
from hookline.kiro.agents.agent import Agent
from hookline.kiro.documents import Document, read_steering
from hookline.kiro.references import reference_base, references_in

MAX_RESOURCE_FILES = 200


class Context:
    """Chooses the files that one agent is given, and keeps track so that each is given once."""

    def __init__(
        self, agent: Agent, library: Library, sources: Sources, adjustments: Adjustments
    ) -> None:
        self.library = library
        self.sources = sources
        self.entries: list[Entry] = []
        self._warnings: list[str] = []
        self._considered: set[Path] = set()
        self._from_workspace = agent.scope == "workspace"
        self._room = sources.limit
        self.agent_prompt = self._prompt_of(agent)
        self._room = max(sources.limit - len(self.agent_prompt), 0)
        sources.included |= adjustments.removed  # A file counted as included is never added.
        added = (self.file(p, "you added it", named_by_workspace=False) for p in adjustments.added)
        entries = [*self._at_start(), *chain.from_iterable(added)]
        self.standing = self.include(entries)
        """The text of the files that are part of the system prompt."""
        # An AGENTS.md that found no room gets another chance when a file beneath it is used.
        self._considered = {p for p in self._considered if real_path(p) in sources.included}
        self.standing_files = {real_path(entry.path) for entry in entries}
        self._initial_state = set(sources.included), set(self._considered), list(self.entries)
        self.mentioned: set[tuple[Path, int]] = set()
        """The versions of files that the user's messages have brought in."""
        self._room = max(sources.limit - len(self.standing), sources.limit // 2)
        self.offered = self._offered()
        """The skills and steering that the model can load by name."""

    @property
    def skill_folders(self) -> list[Path]:
        """The real path of each available skill's folder. A loose skill file has none."""
        return [
            skill.real_path.parent
            for skill in self.library.skills.values()
            if skill.name in self.offered or skill.real_path in self.sources.included
            if skill.path.name.lower() == "skill.md"
        ]

    def warn(self, text: str) -> None:
        self._warnings.append(text)

    def take_warnings(self) -> list[str]:
        """Return the warnings that have gathered since the last call."""
        warnings, self._warnings = self._warnings, []
        return warnings

    def recall(self, messages: Sequence[Message]) -> None:
        """Forget the files that a replaced history no longer holds, so they can be given again."""
        included, considered, entries = self._initial_state
        reasons = {entry.path: entry.reason for entry in self.entries}
        held = dict(self._instructions_held(messages))
        self.sources.included = included | set(map(real_path, held))
        self._considered = set(considered)
        self.mentioned = set()
        self.entries = entries + [
            Entry(path, reasons.get(path, "from earlier in this session"), text)
            for path, text in held.items()
        ]

    def instructions_in(self, messages: Sequence[Message]) -> list[str]:
        """Return the steering, skills and AGENTS.md files in `messages`, as the model read them."""
        return [text for _, text in self._instructions_held(messages)]

    def _instructions_held(self, messages: Sequence[Message]) -> Iterator[tuple[Path, str]]:
        documents = {d.path for d in (*self.library.steering, *self.library.skills.values())}
        for name, text in framed_files(messages):
            path = absolute_path(name, self.sources.homes.root)
            if path in documents or path.name == agents_md.NAME:
                yield path, text

    def for_files(self, paths: Iterable[Path]) -> str:
        """Add the instructions that apply to `paths` and are new, and return their text."""
        return self.include([entry for path in paths for entry in self._instructions_for(path)])

    def disclose(self, name: str) -> str:
        """Add the offered document `name` and return its text. Raises `ToolError` if it cannot."""
        if not (document := self.offered.get(name)):
            hint = did_you_mean(name, self.offered) or f" There are: {', '.join(self.offered)}."
            raise ToolError(f"There is nothing named '{name}'.{hint}")
        entries = self.document(document, "the model loaded it")
        if entries and entries[0].problem:
            raise ToolError(f"{name} cannot be loaded: {entries[0].problem}.")
        return self.include(entries) or f"{name} is already in your context."

    def document(self, document: Document, reason: str) -> list[Entry]:
        """Return entries for `document` and the files it refers to, or none if it is included."""
        if (real := document.real_path) in self.sources.included:
            return []
        try:
            self.sources.admit_document(document)
        except UnavailableError as why:
            return [Entry(document.path, reason, problem=str(why))]
        self.sources.included.add(real)
        priority = self._priority_of(document.path) or Priority.INSTRUCTIONS
        entries = [Entry(document.path, reason, document.body, priority=priority)]
        return entries + (self._references(document) if document.kind == "steering" else [])

    def file(
        self, path: Path, reason: str, priority: Priority = Priority.NAMED_FILE, **origin: bool
    ) -> list[Entry]:
        """Return a list with the file's entry, or an empty one if the file is already included.

        `origin` is passed on to `Sources.admit`.
        """
        if (real := real_path(path)) in self.sources.included:
            return []
        try:
            self.sources.admit(path, **origin)
            text = self.sources.read(path)
        except UnavailableError as why:
            return [Entry(path, reason, problem=str(why))]
        self.sources.included.add(real)
        priority = min(priority, self._priority_of(path) or priority)
        return [Entry(path, reason, text, priority=priority)]

    def _priority_of(self, path: Path) -> Priority | None:
        """Return the priority of an AGENTS.md or a steering file, or None for any other file."""
        homes, path = self.sources.homes, Path(os.path.normpath(path))
        if path.name == agents_md.NAME and homes.root.is_relative_to(path.parent):
            return Priority.PROJECT_INSTRUCTIONS
        if path.suffix.lower() == ".md" and path.is_relative_to(homes.workspace_kiro / "steering"):
            return Priority.INSTRUCTIONS
        if path.name == agents_md.NAME or path.is_relative_to(homes.kiro / "steering"):
            return Priority.OTHER_INSTRUCTIONS
        return None

    def _references(self, document: Document) -> list[Entry]:
        """Return an entry for each file that `document` refers to.

        They are separate entries, so that the document stays when a long file is left out.
        """
        sources, entries = self.sources, []
        base, reason = reference_base(document, sources.homes), f"named in {document.path.name}"
        priority = Priority.NAMED_FILE
        whole_files_first = sorted(references_in(document), key=lambda found: bool(found.lines))
        for reference in whole_files_first[:MAX_RESOURCE_FILES]:
            path = absolute_path(reference.path, base)
            is_own = sources.is_repositorys_own(document.path, path)
            from_workspace = document.scope == "workspace" and not is_own
            try:
                if not os.path.exists(path):
                    raise UnavailableError("there is no such file")
                sources.admit(path, named_by_workspace=from_workspace)
                if reference.is_folder:
                    listing = "\n".join(sources.listing(path))
                    entries.append(Entry(path, reason, listing, priority=priority))
                elif not reference.lines:
                    entries += self.file(path, reason, named_by_workspace=from_workspace)
                elif real_path(path) not in sources.included:
                    text = sources.lines(path, *reference.lines)
                    lines = "{}-{}".format(*reference.lines)
                    entries.append(Entry(path, reason, text, lines=lines, priority=priority))
            except UnavailableError as why:
                entries.append(Entry(path, reason, problem=str(why)))
        return entries

    def include(self, entries: list[Entry]) -> str:
        """Add as many of `entries` as fit to the context, and return what the model reads."""
        text, warnings = render(entries, self._room, self.sources)
        self._warnings += warnings
        self.entries += entries
        return text

    def _offered(self) -> dict[str, Document]:
        automatic = {d.name: d for d in self.library.steering if d.inclusion == "auto"}
        offered = {}
        for name, document in (automatic | self.library.skills).items():
            try:
                self.sources.admit_document(document)
                if document.real_path not in self.sources.included:
                    offered[name] = document
            except UnavailableError as why:
                self._warnings.append(f"{self.sources.shown(document.path)} is left out: {why}.")
        return offered

    def _prompt_of(self, agent: Agent) -> str:
        if not (path := agent.prompt_file):
            return str(agent.prompt or "").strip()
        if not os.path.isfile(path):
            return ""  # The missing file is reported when the agent is read.
        origin = {"named_by_workspace": self._from_workspace, "is_instructions": True}
        entries = self.file(path, "the agent's prompt", Priority.PROJECT_INSTRUCTIONS, **origin)
        self.include(entries)
        return entries[0].text.strip()

    def _at_start(self) -> list[Entry]:
        """Return the entries that the agent has from the start: steering, AGENTS.md, resources."""
        entries: list[Entry] = []
        for document in self.library.steering:
            if document.inclusion == "always":
                entries += self.document(document, f"{document.scope} steering, always")
        for path in agents_md.at_start(self.sources.homes.root) if self.library.inherits else ():
            entries += self._agents_md_entries(path)
        resources = sorted(self.library.resources, key=lambda item: not self._priority_of(item[0]))
        for path, uri in resources[:MAX_RESOURCE_FILES]:
            priority = Priority.NAMED_FILE if uri.endswith(path.name) else Priority.BULK
            reason = f"resource {uri}"
            entries += self.file(path, reason, priority, named_by_workspace=self._from_workspace)
        if left_out := resources[MAX_RESOURCE_FILES:]:
            self._warnings.append(
                f"Only {MAX_RESOURCE_FILES} resource files are read. {len(left_out):,} are left "
                f"out, starting at {self.sources.shown(left_out[0][0])}, of {left_out[0][1]}."
            )
        return entries

    def _agents_md_entries(self, path: Path) -> list[Entry]:
        """Return the entries for the AGENTS.md at `path`, unless it was considered before."""
        if path in self._considered:
            return []
        self._considered.add(path)
        reason = "instructions for its folder"
        try:
            return self.document(read_steering(path, "workspace", Findings()), reason)
        except ConfigError:  # It needs no front matter, so its plain text is still worth having.
            is_own = self.sources.is_repositorys_own(path, path)
            return self.file(path, reason, named_by_workspace=not is_own)

    def _instructions_for(self, path: Path) -> Iterator[Entry]:
        """Yield the AGENTS.md files and fileMatch steering that newly apply to `path`."""
        root, real = self.sources.homes.root, real_path(path)
        top = root if real.is_relative_to(root) else self.sources.project_root
        if not real.is_relative_to(top):
            return
        if path.name == agents_md.NAME:
            self._considered.add(real)  # The model has just seen it.
        for instructions in agents_md.above(real, top) if self.library.inherits else ():
            yield from self._agents_md_entries(instructions)
        if top != root:
            return  # Steering patterns are relative to the workspace.
        relative = str(real.relative_to(root))
        for document in self.library.steering:
            waiting = document.inclusion == "fileMatch" and document.path not in self._considered
            if waiting and any(glob_covers(pattern, relative) for pattern in document.patterns):
                self._considered.add(document.path)
                yield from self.document(document, f"fileMatch steering, for {relative}")
