"""The choices that a user makes for one conversation."""

from pathlib import Path

from msgspec import Struct

from hookline.core.buffers import Buffers
from hookline.core.tool import AnyTool
from hookline.kiro.hooks.reader import Dialect
from hookline.kiro.mcp.files import McpServer
from hookline.kiro.settings.models import EFFORTS, Effort

__all__ = ["EFFORTS", "Options"]


class Options(Struct, frozen=True, kw_only=True):
    """The flags of one run, in the form that every front end passes on."""

    agent: str | None = None
    model: str | None = None
    effort: Effort | None = None
    engine: Dialect | None = None
    trust_all_tools: bool = False
    trust_tools: tuple[str, ...] = ()
    trust_workspace: bool = False
    sandbox: bool = False
    """Whether to run commands in the sandbox, whatever the files say, or else not to start."""
    autonomous: bool = False
    resume: bool = False
    resume_id: str | None = None
    resume_picker: bool = False
    sessions: bool = False
    """Whether to start by picking among the sessions of all folders."""
    session_id: str | None = None
    """The id for a new session, if the front end has already had to announce one."""
    recap: bool = True
    require_mcp_startup: bool = False
    mcp_servers: dict[str, McpServer] = {}
    """Servers that count like those of `mcp.json`, and replace any of the same name."""
    tools: tuple[AnyTool, ...] = ()
    buffers: Buffers | None = None
    """The editor through which files are read and written, if there is one."""
    snapshots: bool = False
    """Whether to record what commands change, if `chat.enableCheckpoint` does not say."""
    has_fixed_id: bool = False
    """Whether the front end goes on using a session's id for the forks that a rewind makes."""
    keep_jobs: bool = False
    max_turns: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    trajectory: Path | None = None
    """The file to which the run is written as ATIF when it ends."""
