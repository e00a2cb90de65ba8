"""Implements the methods of the Agent Client Protocol for `hookline acp`."""

import asyncio
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema
from msgspec.structs import replace

from hookline import __version__
from hookline.conversation.models import needs_authentication
from hookline.conversation.replay import replay_of
from hookline.conversation.stored_sessions import sessions_of
from hookline.core.errors import HooklineError
from hookline.frontends.acp.authentication import AUTH_METHOD, AUTH_REQUIRED, require_key
from hookline.frontends.acp.buffers import EditorBuffers
from hookline.frontends.acp.editor import EditorFrontend
from hookline.frontends.acp.forms import draws_forms
from hookline.frontends.acp.paths import EditorPaths
from hookline.frontends.acp.session import Session
from hookline.frontends.acp.status import title_update
from hookline.frontends.signals import exit_code_of
from hookline.workspace.mcp_entries import servers_from
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "close": {}, "resume": {}, "delete": {}},
}


def serve(options: Options) -> int:
    """Serve an editor on stdin and stdout until it disconnects, and return the exit code."""
    return exit_code_of(Server(options).run())


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except HooklineError as error:
        if needs_authentication(error):
            data = {"authMethods": [AUTH_METHOD]}
            raise RequestError(AUTH_REQUIRED, f"Authentication required. {error}", data) from None
        raise RequestError(-32603, str(error)) from None


class Server:
    """Answers an editor's requests, and owns the sessions that it has opened."""

    _client: acp.Client
    _draws_forms = False

    def __init__(self, options: Options) -> None:
        self._options = options
        self._sessions: dict[str, Session] = {}
        self._file_methods: schema.FileSystemCapabilities | None = None
        self._latest_folder = Path.cwd()

    async def run(self) -> None:
        try:
            await acp.run_agent(cast(acp.Agent, self))  # The methods that it lacks are optional.
        finally:
            await asyncio.gather(*(session.close() for session in self._sessions.values()))

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._file_methods = client_capabilities.fs if client_capabilities else None
        self._draws_forms = draws_forms(client_capabilities)
        info = {"name": "hookline", "title": "Hookline", "version": __version__}
        fields = {"protocolVersion": 1, "agentCapabilities": _CAPABILITIES, "agentInfo": info}
        return schema.InitializeResponse.model_validate(fields | {"authMethods": [AUTH_METHOD]})

    async def authenticate(self, method_id: str, **_: Any) -> schema.AuthenticateResponse:
        """Look for the key again, since the user may have changed the settings meanwhile."""
        if method_id != AUTH_METHOD["id"]:
            raise RequestError(-32602, f"The only authentication method is {AUTH_METHOD['id']}.")
        with _as_protocol_errors():
            for session in self._sessions.values():
                session.reread_workspace()
            require_key(Workspace(self._latest_folder), self._options)
        return schema.AuthenticateResponse()

    async def new_session(
        self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with _as_protocol_errors():
            workspace, session_id = _workspace(cwd), str(uuid.uuid4())
            options = replace(self._options, session_id=session_id)
            session = self._open(
                session_id,
                cwd,
                workspace,
                options,
                mcp_servers,
                workspace.agent(options.agent).name,
            )
        # The editor knows the session only once it has this answer.
        asyncio.get_running_loop().call_later(0.05, session.announce_commands)
        return schema.NewSessionResponse.model_validate({"sessionId": session_id} | session.choices)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        session = await self._reopen(cwd, session_id, mcp_servers, shows_past=True)
        return schema.LoadSessionResponse.model_validate(session.choices)

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        session = await self._reopen(cwd, session_id, mcp_servers, shows_past=False)
        return schema.ResumeSessionResponse.model_validate(session.choices)

    async def delete_session(self, session_id: str, **_: Any) -> schema.DeleteSessionResponse:
        await self.close_session(session_id)
        with _as_protocol_errors():
            store = sessions_of(Workspace(Path.cwd()))
            if store.has(session_id):  # The protocol asks that deleting twice should succeed.
                store.delete(session_id)
        return schema.DeleteSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _as_protocol_errors():
            store = sessions_of(_workspace(cwd or str(Path.cwd())))
        if cwd:
            found = [(cwd, listed) for listed in store.listing()]
        else:
            found = [(listed.cwd, listed) for listed in store.listing_everywhere()]
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=listed.id,
                    cwd=folder,
                    title=listed.name or listed.title,
                    updated_at=datetime.fromtimestamp(listed.updated, UTC).isoformat(),
                )
                for folder, listed in found
            ]
        )

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _as_protocol_errors():
            reason = await self._session(session_id).prompt(prompt)
        return schema.PromptResponse.model_validate({"stopReason": reason})

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        with _as_protocol_errors():
            await self._session(session_id).set_option("mode", mode_id)
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with _as_protocol_errors():
            session = self._session(session_id)
            await session.set_option(config_id, str(value))
        options = session.choices["configOptions"]
        return schema.SetSessionConfigOptionResponse.model_validate({"configOptions": options})

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        if session := self._sessions.pop(session_id, None):
            await session.close()
        return schema.CloseSessionResponse()

    async def _reopen(
        self, cwd: str, session_id: str, servers: list[Any] | None, *, shows_past: bool
    ) -> Session:
        """Open a stored session. With `shows_past`, the editor is sent all that happened in it."""
        if (session := self._sessions.get(session_id)) and not session.is_stored:
            return session
        await self.close_session(session_id)
        with _as_protocol_errors():
            past = replay_of(workspace := _workspace(cwd), session_id, with_events=shows_past)
            options = replace(self._options, resume_id=past.id, agent=None, recap=False)
            session = self._open(
                session_id, cwd, workspace, options, servers, past.agent, past.model
            )
        for event in past.events:
            session.editor.show(event)
        if past.title:
            session.editor.report(title_update(past.title))
        session.announce_commands()
        await session.editor.flush()
        return session

    def _open(
        self,
        session_id: str,
        cwd: str,
        workspace: Workspace,
        options: Options,
        servers: list[Any] | None,
        mode: str,
        stored_model: str = "",
    ) -> Session:
        options = replace(
            options, mcp_servers=servers_from({s.name: _entry_of(s) for s in servers or ()})
        )
        paths = EditorPaths(Path(cwd))
        if (offered := self._file_methods) and (offered.read_text_file or offered.write_text_file):
            buffers = EditorBuffers(self._client, session_id, paths, offered)
            options = replace(options, buffers=buffers)
        self._latest_folder = workspace.homes.root
        frontend = EditorFrontend(self._client, session_id, paths)
        frontend.draws_forms = self._draws_forms
        self._sessions[session_id] = Session(workspace, options, frontend, mode, stored_model)
        return self._sessions[session_id]

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise HooklineError(f"The session {session_id} is not open. Load it first.")
        return self._sessions[session_id]


def _workspace(cwd: str) -> Workspace:
    if not Path(cwd).is_absolute() or not Path(cwd).is_dir():
        raise HooklineError(f"cwd must be the absolute path of a folder, and {cwd} is not.")
    return Workspace(Path(cwd))


def _entry_of(server: Any) -> Mapping[str, object]:
    """Return an MCP server that the editor supplied, in the form of an `mcp.json` entry."""
    if isinstance(server, schema.McpServerStdio):
        return {
            "command": server.command,
            "args": server.args,
            "env": {e.name: e.value for e in server.env},
        }
    headers = {header.name: header.value for header in getattr(server, "headers", ())}
    return {"type": server.type, "url": getattr(server, "url", None), "headers": headers}
