"""Reads steering files, skills and saved prompts: the Markdown that can enter the context."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

from msgspec import Struct

from hookline.core.diagnostics import Findings, Place
from hookline.core.files import real_path, short_path
from hookline.core.globs import glob_covers
from hookline.core.text import caseless, one_line
from hookline.kiro.discovery import MAX_FOLDER_DEPTH, files_under
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.syntax.nodes import Node
from hookline.kiro.syntax.shape_reader import read_shape
from hookline.kiro.syntax.shapes import Shape, Sourced

Inclusion = Literal["always", "fileMatch", "manual", "auto"]
LONGEST_DESCRIPTION = 1024

_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")


class Document(Struct, frozen=True, kw_only=True, dict=True):
    """A steering file, skill or saved prompt, with the condition for adding it to the context."""

    kind: Literal["steering", "skill", "prompt"]
    name: str
    scope: Scope
    place: Place
    """The file, and the line on which the body starts."""
    body: str
    inclusion: Inclusion
    description: str = ""
    patterns: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return self.place.file

    @cached_property
    def real_path(self) -> Path:
        return real_path(self.path)


class SteeringFields(Shape, kw_only=True):
    """The front matter of a steering file."""

    extensible: ClassVar[bool] = True
    advice: ClassVar[dict[str, str]] = dict.fromkeys(
        ("globs", "applyTo", "paths", "pattern", "patterns", "fileMatch"),
        "Write 'inclusion: fileMatch' and 'fileMatchPattern'.",
    )

    inclusion: Inclusion = "always"
    file_match_pattern: tuple[Sourced, ...] | str = ()
    name: Sourced | None = None
    description: Sourced | None = None


class SkillFields(Shape, kw_only=True):
    """The front matter of a skill's `SKILL.md`."""

    extensible: ClassVar[bool] = True

    name: Sourced | None = None
    description: Sourced | None = None


def read_steering(path: Path, scope: Scope, findings: Findings) -> Document:
    """Read one steering file. Raises `ConfigError` if it cannot be read."""
    from hookline.kiro.syntax.markdown import read_markdown

    markdown = read_markdown(path, findings, SteeringFields)
    node = markdown.front_matter or Node({}, Place(path))
    fields = read_shape(SteeringFields, node, findings) or SteeringFields()
    inclusion, patterns = fields.inclusion, _patterns(fields, findings)
    if "inclusion" not in fields.written and any(caseless(k) == "inclusion" for k in node.members):
        inclusion = "manual"  # It was reported as a bad value, and "always" is the least likely.
    if path.name == "AGENTS.md":
        inclusion = "always"
    if inclusion == "fileMatch" and not patterns:
        message = "No file can bring this in, since it has no 'fileMatchPattern'."
        findings.warning("missing-key", node.place, message, "Add a glob, in quotes.")
    elif patterns and inclusion != "fileMatch":
        message = f"'fileMatchPattern' has no effect, since the inclusion is '{inclusion}'."
        place = fields.written["file_match_pattern"].place
        findings.warning("unused-key", place, message, "Write 'inclusion: fileMatch'.")
    if inclusion == "auto" and not (fields.name and fields.description):
        message = "The model picks an 'auto' file by its 'name' and 'description'."
        findings.warning("missing-key", node.place, message, "Add both.")
    return Document(
        kind="steering",
        name=str(fields.name) if inclusion == "auto" and fields.name else path.stem,
        scope=scope,
        place=markdown.body_place,
        body=markdown.body,
        inclusion=inclusion,
        description=one_line(fields.description or "", LONGEST_DESCRIPTION),
        patterns=patterns,
    )


def _patterns(fields: SteeringFields, findings: Findings) -> tuple[str, ...]:
    """Return the valid globs of `fileMatchPattern`, and report the others."""
    if not (node := fields.written.get("file_match_pattern")):
        return ()
    given = fields.file_match_pattern
    patterns = _COMMA_OUTSIDE_BRACES.split(given) if isinstance(given, str) else given
    if isinstance(given, str) and len(patterns) > 1:
        message = "This is read as a list, but Kiro takes it as one pattern with commas in it."
        findings.warning("comma-pattern", node.place, message, 'Write ["one", "two"].')
    valid = []
    for pattern in filter(None, map(str.strip, patterns)):
        try:
            if re.search(r"[@+!?*]\(|\|", pattern):
                raise ValueError("alternatives are written {a,b} here")
            glob_covers(pattern, "any")
            valid.append(pattern)
        except ValueError as error:
            message = f"'{pattern}' is not a valid glob: {error}."
            findings.warning("bad-pattern", node.place, message, "Correct it.")
    return tuple(valid)


def read_skill(path: Path, scope: Scope, findings: Findings) -> Document:
    """Read one `SKILL.md`. Raises `ConfigError` if it cannot be read."""
    from hookline.kiro.syntax.markdown import read_markdown

    markdown, folder = read_markdown(path, findings), path.parent.name
    node = markdown.front_matter or Node({}, Place(path))
    fields = read_shape(SkillFields, node, findings) or SkillFields()
    name, description = fields.name, fields.description or ""
    if not name or not description:
        message = "A skill needs a 'name' and a 'description', by which the model picks it."
        findings.warning("missing-key", node.place, message, "Add both as front matter.")
    if name and (name != folder or not re.fullmatch("[a-z0-9-]{1,64}", name)):
        message = f"Kiro may skip the skill '{name}': its name must be its folder's."
        fix = "Give both one name, of at most 64 lower-case letters, digits and hyphens."
        findings.warning("skill-name", name.place, message, fix)
    if len(description) > LONGEST_DESCRIPTION:
        message = f"The description is cut at {LONGEST_DESCRIPTION:,} characters."
        findings.warning("too-long", fields.written["description"].place, message, "Shorten it.")
    return Document(
        kind="skill",
        name=one_line(name or folder, 64),
        scope=scope,
        place=markdown.body_place,
        body=markdown.body,
        inclusion="auto",
        description=one_line(description, LONGEST_DESCRIPTION),
    )


def read_prompt(path: Path, scope: Scope, findings: Findings) -> Document:
    """Read one saved prompt. Raises `ConfigError` if it cannot be read."""
    from hookline.kiro.syntax.markdown import read_markdown

    markdown = read_markdown(path, findings)
    described = markdown.front_matter and markdown.front_matter.members.get("description")
    first_line = markdown.body.partition("\n")[0].lstrip("# ")
    summary = str(described.value) if described and described.value else first_line
    return Document(
        kind="prompt",
        name=path.stem,
        scope=scope,
        place=markdown.body_place,
        body=markdown.body,
        inclusion="manual",
        description=one_line(summary, 80),
    )


def load_steering(homes: Homes, findings: Findings) -> list[Document]:
    return _load(homes, "steering", ".md", read_steering, findings)


def load_skills(homes: Homes, findings: Findings) -> list[Document]:
    return _unshadowed(_load(homes, "skills", "skill.md", read_skill, findings, 3), findings)


def load_prompts(homes: Homes, findings: Findings) -> list[Document]:
    return _unshadowed(_load(homes, "prompts", ".md", read_prompt, findings), findings)


def _load(
    homes: Homes,
    name: str,
    suffix: str,
    read: Callable[[Path, Scope, Findings], Document],
    findings: Findings,
    depth: int = MAX_FOLDER_DEPTH,
) -> list[Document]:
    documents = []
    for scope, folder in homes.folders(name):
        for path in files_under(folder, (suffix,), findings, depth):
            if suffix.startswith(".") or path.name.lower() == suffix:
                with findings.catching():
                    documents.append(read(path, scope, findings))
    return documents


def _unshadowed(documents: Iterable[Document], findings: Findings) -> list[Document]:
    """Keep the first document of each name, and report those that it hides."""
    winners: dict[str, Document] = {}
    for document in documents:
        if (winner := winners.setdefault(document.name, document)) is not document:
            message = f"'{document.name}' is hidden by {short_path(winner.path)}, of the same name."
            findings.note("shadowed", Place(document.path), message, "Rename one to use both.")
    return list(winners.values())
