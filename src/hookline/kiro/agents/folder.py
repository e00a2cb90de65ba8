"""Reads one folder of agents, in which a Markdown file may be an agent or only an agent's text."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hookline.core.diagnostics import Findings
from hookline.core.files import real_path, short_path
from hookline.kiro.agents.agent import Agent, read_agent, report_not_an_agent
from hookline.kiro.agents.resources import is_glob, resource_files, resource_uris
from hookline.kiro.discovery import MAX_FOLDER_DEPTH, files_under
from hookline.kiro.homes import Homes, Scope


def read_agent_folder(
    folder: Path, scope: Scope, homes: Homes, findings: Findings, *, v2_order: bool = False
) -> dict[str, Agent]:
    """Return the folder's agents by name.

    Of several definitions with one name, V3 takes the last file in sorted order. With `v2_order`
    the first JSON file is taken, as in Kiro 2.x. The others' restrictions still apply.
    """
    paths = files_under(folder, (".json", ".md"), findings)
    read = {path: read_agent(path, _path_name(path, folder), scope) for path in paths}
    documents = _documents_among(read, homes)
    found = []
    for path, agent in read.items():
        if path in documents:
            continue
        if agent:
            found.append(agent)
        else:
            report_not_an_agent(path, findings)

    definitions: dict[str, list[Agent]] = {}
    for agent in found:
        definitions.setdefault(_name_of(agent, read), []).append(agent)
    agents = {
        name: _choose_definition(each, findings, v2_order) for name, each in definitions.items()
    }
    for agent in found:
        # A broken file's real name is in doubt, so no other agent may answer to its path.
        if agent.errors and not agent.file.name:
            agents.setdefault(_path_name(agent.place.file, folder), agent)
    return agents


def is_document_of_an_agent(path: Path, homes: Homes) -> bool:
    """Tell whether a Markdown file in an agents folder is the prompt or resource of an agent."""
    folder = next((above for above in path.parents if above.name == "agents"), None)
    depth = MAX_FOLDER_DEPTH if folder else 1
    paths = files_under(folder or path.parent, (".json", ".md"), Findings(), depth)
    read = {each: read_agent(each, each.stem, "workspace") for each in paths}
    return path in _documents_among(read, homes)


def report_hidden(
    hidden: Agent, winner: Agent, findings: Findings, *, in_same_folder: bool = False
) -> None:
    message = f"'{hidden.name}' is hidden by {short_path(winner.place.file)}, of the same name."
    if in_same_folder:
        message += " Only its denies and guards apply."
    fix = "Rename or remove one of them."
    findings.warning("shadowed", hidden.place, message, fix, is_loss=in_same_folder)


def _path_name(path: Path, folder: Path) -> str:
    return str(path.relative_to(folder).with_suffix(""))


def _documents_among(read: dict[Path, Agent | None], homes: Homes) -> set[Path]:
    """Find the Markdown files that agents use as a prompt or a resource.

    A file that a JSON agent names is a document, whatever its front matter. One that is only
    swept up by a glob, or named by another Markdown file, stays an agent if it lists tools.
    """
    markdown = {path: agent for path, agent in read.items() if path.suffix.lower() == ".md"}
    if not markdown:
        return set()
    agents = [agent for agent in read.values() if agent]
    named = {
        real_path(path)
        for agent in agents
        if not agent.is_markdown
        for path in _named(agent, homes)
    }
    documents = {path for path in markdown if real_path(path) in named}
    toolless = [
        path
        for path, agent in markdown.items()
        if path not in documents and (agent is None or _lists_no_tools(agent))
    ]
    if toolless:
        used = _used_by(agents, homes)
        documents.update(path for path in toolless if real_path(path) in used)
    return documents


def _named(agent: Agent, homes: Homes) -> Iterable[Path]:
    """Yield the files that an agent refers to one by one, and not by a glob or a folder."""
    if agent.prompt_file:
        yield agent.prompt_file
    for uri in resource_uris(agent):
        if not is_glob(uri) and uri.strip().lower().endswith(".md"):
            yield from resource_files(uri, agent, homes)


def _used_by(agents: Iterable[Agent], homes: Homes) -> set[Path]:
    """Return every file that an agent other than the file itself refers to in any way."""
    used = set()
    expanded: dict[tuple[str, Path], set[Path]] = {}  # Agents often share their globs.
    for agent in agents:
        files = {real_path(agent.prompt_file)} if agent.prompt_file else set()
        for uri in resource_uris(agent):
            key = uri, agent.place.file.parent
            if key not in expanded:
                expanded[key] = set(map(real_path, resource_files(uri, agent, homes)))
            files |= expanded[key]
        used |= files - {real_path(agent.place.file)}
    return used


def _lists_no_tools(agent: Agent) -> bool:
    """Tell whether this is sound Markdown without `tools`. A broken file may have had them."""
    return agent.is_markdown and "tools" not in agent.file.written and not agent.errors


def _name_of(agent: Agent, read: dict[Path, Agent | None]) -> str:
    """Return the name that this definition competes for.

    An `X.md` without tools belongs to `X.json`, even if its front matter gives it another name.
    """
    beside = read.get(agent.place.file.with_suffix(".json"))
    return beside.name if beside and _lists_no_tools(agent) else agent.name


def _choose_definition(definitions: Sequence[Agent], findings: Findings, v2_order: bool) -> Agent:
    """Choose among the definitions of one name, which are given in sorted order."""
    in_json = [agent for agent in definitions if not agent.is_markdown]
    real = [agent for agent in definitions if not (in_json and _lists_no_tools(agent))]
    winner = in_json[0] if v2_order and in_json else real[-1]
    losers = [agent for agent in definitions if agent is not winner]
    findings.extend(winner.findings)
    for loser in losers:
        if in_json and _lists_no_tools(loser):
            message = f"This has no 'tools', so {short_path(winner.place.file)} is the agent."
            fix = "Kiro V3 would take this file instead; move it out of agents/ to prevent that."
            findings.note("shadowed", loser.place, message, fix)
        else:
            findings.extend(loser.findings)
            report_hidden(loser, winner, findings, in_same_folder=True)
    return winner.with_restrictions_of(losers) if losers else winner
