"""Collects the documents and files that one agent may be given, before any is chosen."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookline.core.diagnostics import Findings
from hookline.core.files import real_path
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import is_glob, resource_files, resource_uris
from hookline.kiro.documents import Document, read_skill
from hookline.kiro.folder import KiroFolder
from hookline.kiro.settings.files import Settings


class Library(Struct):
    """The steering, skills, saved prompts and resource files that are available to one agent."""

    inherits: bool
    """Whether the agent gets the default steering, skills and AGENTS.md files."""
    steering: list[Document]
    skills: dict[str, Document]
    prompts: list[Document]
    resources: list[tuple[Path, str]]
    """Each resource file, with the entry of `resources` that names it."""

    def invocable(self) -> dict[str, Document]:
        """Return what `/NAME` can bring in. Prompts win over skills, and skills over steering."""
        return {d.name.lower(): d for d in self._on_request()}

    def named(self, name: str) -> Document | None:
        """Return the document that `NAME` or `KIND:NAME` stands for, given in lower case."""
        by_kind = {f"{d.kind}:{d.name.lower()}": d for d in self._on_request()}
        return by_kind.get(name) or self.invocable().get(name)

    def _on_request(self) -> tuple[Document, ...]:
        steering = [document for document in self.steering if document.inclusion != "always"]
        return *steering, *self.skills.values(), *self.prompts


class Adjustments(Struct, frozen=True):
    """The files that `/context` has added or removed for this session."""

    added: tuple[Path, ...] = ()
    removed: frozenset[Path] = frozenset()
    """The removed files, with symbolic links resolved."""


def library_of(agent: Agent, folder: KiroFolder, settings: Settings) -> Library:
    """Return the library of `agent`, from its `resources` and what it inherits from `folder`."""
    inherits = agent.scope == "built-in" or not settings.disable_inheriting
    # Where two conflict, a model tends to follow the later, so the workspace's come last.
    steering = sorted(folder.steering, key=lambda document: document.scope == "workspace")
    library = Library(inherits, [], {}, folder.prompts, [])
    chosen = {d.real_path: d for d in steering} if inherits else {}
    if inherits:
        library.skills = {skill.name: skill for skill in folder.skills}
    known = {document.real_path: document for document in steering}
    for uri in resource_uris(agent):
        if uri.strip().lower().startswith("skill://"):
            library.skills |= {s.name: s for s in _skills(uri, agent, folder)}
            continue
        for path in resource_files(uri, agent, folder.homes):
            real = real_path(path)
            document = known.get(real)
            if not document:
                library.resources.append((path, uri))
            elif is_glob(uri) or not uri.endswith(path.name):
                # A glob or a folder leaves the document's own inclusion mode as it is.
                chosen.setdefault(real, document)
            else:
                chosen[real] = replace(document, inclusion="always")
    library.steering = list(chosen.values())
    return library


def _skills(uri: str, agent: Agent, folder: KiroFolder) -> list[Document]:
    """Return the skills that a `skill://` resource names, by path or else by name."""
    paths = resource_files(uri, agent, folder.homes)
    if not paths:
        return [skill for skill in folder.skills if skill.name == uri.partition("://")[2]]
    loaded = {skill.real_path: skill for skill in folder.skills}
    skills, findings = [], Findings()
    skill_files = [path for path in paths if path.name.lower() == "skill.md"]
    for path in skill_files or paths:
        with findings.catching():
            skills.append(loaded.get(real_path(path)) or read_skill(path, agent.scope, findings))
    return skills
