"""Gathers the commands that a team really runs, so that an upgrade can keep them working.

They come from the folder's Markdown, its test cases and its stored sessions. None is ever run.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookline.core.diagnostics import Findings, Place
from hookline.core.errors import HooklineError
from hookline.core.files import absolute_path
from hookline.core.messages import Reply
from hookline.kiro import agents_md
from hookline.kiro.agents.agent import Agent
from hookline.kiro.agents.resources import resource_files, resource_uris
from hookline.kiro.cases import read_cases
from hookline.kiro.discovery import files_under
from hookline.kiro.documents import read_steering
from hookline.kiro.folder import KiroFolder
from hookline.kiro.references import reference_base, references_in
from hookline.kiro.syntax.nodes import read_source
from hookline.kiro.tool_names import granted_by
from hookline.sessions.reader import all_lines

Source = Literal["quoted", "test", "session"]

_LONGEST_COMMAND = 1000
_SHELLS = {"", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal", "text"}
_PREFIX = re.compile(r"^(?:[$%] +|\w+ = )")  # A shell's prompt, or a name for the result.
_PLACEHOLDER = re.compile(r"<([A-Za-z][\w .|/-]*)(?<! )>")
_PROGRAM = re.compile(r"""(?:\w+=\S* +)*["']?[a-z.~/$][\w./~${}+-]*["']?(?: |$)""")
_QUOTED_IN_PROSE = re.compile(r"""\b(?:run|use|execute|call)\w*:? +(['"])(.+?)\1""", re.I)


class Sample(Struct, frozen=True):
    """One command line of the evidence, and where it was first found."""

    command: str
    source: Source
    place: Place


def gather_evidence(
    folder: KiroFolder, sessions: Iterable[Path] = (), other_agents: Iterable[Agent] = ()
) -> list[Sample]:
    """Return each distinct command in the folder, the logs of `sessions` and `other_agents`.

    A file that cannot be read is passed over, since reporting it is the job of `check`.
    """
    agents = [each for agent in folder.agents.values() for each in agent.definitions]
    quoted = _quoted(folder, [*agents, *other_agents])
    samples: dict[str, Sample] = {}
    for sample in (*_tested(folder), *quoted, *_recorded(sessions)):
        if sample.command and len(sample.command) <= _LONGEST_COMMAND:
            samples.setdefault(sample.command, sample)
    return list(samples.values())


def quoted_commands(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield each text in code or in quotes that may be a command, after its line counted from 0.

    A placeholder such as `<file>` becomes `FILE`, or the shell would read it as redirections.
    """
    for line, text in _code_in(markdown):
        command = _PREFIX.sub("", text.strip())
        command = _PLACEHOLDER.sub(lambda name: re.sub(r"\W", "_", name[1]).upper(), command)
        if _PROGRAM.match(command):
            yield line, command


def _code_in(markdown: str) -> Iterator[tuple[int, str]]:
    from markdown_it import MarkdownIt

    # Prompts often put their instructions between XML tags, which must not hide them.
    for block in MarkdownIt("commonmark", {"html": False}).parse(markdown):
        first = block.map[0] if block.map else 0
        if block.type == "inline":
            spans = [span.content for span in block.children or () if span.type == "code_inline"]
            for text in (*spans, *(found[2] for found in _QUOTED_IN_PROSE.finditer(block.content))):
                yield first + block.content.count("\n", 0, max(block.content.find(text), 0)), text
        elif block.type == "code_block":
            yield from _logical_lines(block.content, first)
        elif block.type == "fence" and block.info.strip().partition(" ")[0].lower() in _SHELLS:
            yield from _logical_lines(block.content, first + 1)


def _logical_lines(code: str, line: int) -> Iterator[tuple[int, str]]:
    """Yield the lines of `code`, joining each that ends in a backslash to the next."""
    for text in re.split(r"(?<!\\)\n", code):
        yield line, re.sub(r"[ \t]*\\\n\s*", " ", text)
        line += text.count("\n") + 1


def _quoted(folder: KiroFolder, agents: Iterable[Agent]) -> Iterator[Sample]:
    files = [*_steering_files(folder), *(document.path for document in folder.prompts)]
    texts = [hook.prompt for hooks in folder.hooks.values() for hook in hooks]
    for skill in folder.skills:
        files += files_under(skill.path.parent, (".md",), Findings())
    for agent in agents:
        if agent.prompt_file:
            files.append(agent.prompt_file)
        elif agent.is_markdown:
            files.append(agent.place.file)
        else:
            texts.append(agent.prompt)
        texts += (hook.prompt for hook in agent.hooks)
        for uri in resource_uris(agent):
            files += (f for f in resource_files(uri, agent, folder.homes) if f.suffix == ".md")
    for text in filter(None, texts):
        yield from (Sample(command, "quoted", text.place) for _, command in quoted_commands(text))
    for path in dict.fromkeys(files):
        with suppress(HooklineError):
            for line, command in quoted_commands(read_source(path)):
                yield Sample(command, "quoted", Place(path, line + 1))


def _steering_files(folder: KiroFolder) -> Iterator[Path]:
    """Yield the steering and AGENTS.md files, and the Markdown files that they refer to."""
    documents = list(folder.steering)
    for path in agents_md.at_start(folder.homes.root):
        with suppress(HooklineError):
            documents.append(read_steering(path, "workspace", Findings()))
    for document in documents:
        yield document.path
        base = reference_base(document, folder.homes)
        named = (absolute_path(reference.path, base) for reference in references_in(document))
        yield from (path for path in named if path.suffix == ".md")


def _tested(folder: KiroFolder) -> Iterator[Sample]:
    for path in files_under(folder.homes.workspace_kiro / "tests", (".yaml", ".yml"), Findings()):
        with suppress(HooklineError):
            for case in read_cases(path).cases:
                yield Sample(_command_of(case.tool, case.input), "test", case.tool.place)


def _recorded(sessions: Iterable[Path]) -> Iterator[Sample]:
    for path in sessions:
        with suppress(OSError, HooklineError):
            for number, line in enumerate(all_lines(path)[0], 2):
                for call in line.entry.calls if isinstance(line.entry, Reply) else ():
                    with suppress(ValueError, RecursionError):
                        command = _command_of(call.name, json.loads(call.arguments))
                        yield Sample(command, "session", Place(path, number))


def _command_of(tool: str, arguments: object) -> str:
    """Return the command line of a call, or an empty string if it is not a call to the shell."""
    if not isinstance(arguments, dict) or "execute_bash" not in granted_by(tool):
        return ""
    command = arguments.get("command")
    return command.strip() if isinstance(command, str) and "\0" not in command else ""
