"""The conversation with one process of a language server, from `initialize` to `exit`."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from hookline import __version__
from hookline.core.file_states import FileStates
from hookline.core.text import Json
from hookline.kiro.settings.lsp import LanguageServer
from hookline.tools.lsp.documents import Documents
from hookline.tools.lsp.launch import TYPESCRIPT_LANGUAGE_SERVER
from hookline.tools.lsp.log import Level, Record
from hookline.tools.lsp.protocol import ServerError, path_of
from hookline.tools.lsp.transport import ResponseError, Transport

_RETRY_CODES = (-32801, -32802)
"""The content was modified, or the server cancelled the request itself."""
_RETRY_SECONDS = 0.1
_SHUTDOWN_SECONDS = 0.5
_LOG_LEVELS: dict[int, Level] = {1: "ERROR", 2: "WARN", 3: "INFO"}
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "diagnostics": {"refreshSupport": True},
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["rename"]},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "definition": {"linkSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "references": {},
        "rename": {},
    },
}


class Connection:
    """Answers what a server asks, and keeps what it says of itself and of the files."""

    def __init__(self, definition: LanguageServer, file_states: FileStates, record: Record) -> None:
        self.transport = Transport(definition.name, record)
        self.documents = Documents(self.transport, definition.language, file_states)
        self.capabilities: Json = {}
        self.pushed: dict[Path | None, Json] = {}
        """The parameters of the latest `publishDiagnostics` for each file."""
        self.last_news = 0.0
        """When the server last pushed diagnostics, or began or ended some work."""
        self.cargo_checks = 0
        """How many times rust-analyzer has begun to run `cargo check`."""
        self.failure = ""
        """Why the server says that it cannot analyse the project."""
        self._definition = definition
        self._record = record
        self._own_name = ""
        self._folders: list[Path] = []
        self._registered: dict[str, str] = {}
        self._work: set[object] = set()
        self._news = asyncio.Event()
        self.transport.closed.add_done_callback(lambda _: self._news.set())
        self.transport.handlers = {
            "client/registerCapability": self._register,
            "client/unregisterCapability": self._unregister,
            "experimental/serverStatus": self._on_status,
            "textDocument/publishDiagnostics": self._on_push,
            "window/logMessage": self._log,
            "window/showMessage": self._log,
            "window/showMessageRequest": self._log,
            "window/workDoneProgress/create": lambda _: None,
            "workspace/applyEdit": lambda _: {"applied": False},
            "workspace/configuration": lambda asked: list(map(self._setting, asked["items"])),
            "workspace/diagnostic/refresh": lambda _: None,
            "workspace/workspaceFolders": lambda _: list(map(_folder, self._folders)),
            "$/progress": self._on_progress,
        }

    @property
    def is_busy(self) -> bool:
        """Whether the server reports work in progress, such as loading or indexing."""
        return bool(self._work)

    @property
    def offers_pull(self) -> bool:
        is_registered = "textDocument/diagnostic" in self._registered.values()
        return is_registered or self.capabilities.get("diagnosticProvider") not in (None, False)

    @property
    def is_rust_analyzer(self) -> bool:
        return self._own_name == "rust-analyzer"

    @property
    def runs_cargo(self) -> bool:
        is_on = self._definition.initialization_options.get("checkOnSave") is not False
        return self.is_rust_analyzer and is_on

    async def initialize(self, root: Path, program: str, *, is_sandboxed: bool) -> None:
        self._folders = [root]
        options = self._definition.initialization_options
        if Path(program).name == TYPESCRIPT_LANGUAGE_SERVER:
            # Its second process would answer from one file alone while the project loads.
            options = {"tsserver": {"useSyntaxServer": "never"}} | options
        params = {
            # A server exits if it cannot find this process, which the sandbox hides.
            "processId": None if is_sandboxed else os.getpid(),
            "clientInfo": {"name": "hookline", "version": __version__},
            "rootUri": root.as_uri(),
            "rootPath": str(root),
            "workspaceFolders": [_folder(root)],
            "initializationOptions": options,
            "capabilities": _CAPABILITIES,
        }
        match await self.transport.request("initialize", params):
            case {"capabilities": dict(capabilities), **rest}:
                self.capabilities = capabilities
            case _:
                raise ServerError(f"{self._definition.name} did not say what it can do.")
        if isinstance(info := rest.get("serverInfo"), dict):
            self._own_name = str(info.get("name"))
        if self.is_rust_analyzer:  # It answers with nothing until it has loaded.
            self._work.add("status")
        self.transport.notify("initialized", {})
        # Pyright analyses nothing until it is told this.
        self.transport.notify("workspace/didChangeConfiguration", {"settings": self._setting({})})

    def add_folder(self, root: Path) -> None:
        """Have a server with `multi_workspace` take on another project."""
        if root not in self._folders:
            self._folders.append(root)
            event = {"added": [_folder(root)], "removed": []}
            self.transport.notify("workspace/didChangeWorkspaceFolders", {"event": event})

    async def request(self, method: str, params: Json) -> Any:
        """Return the server's result. It is asked again for as long as it says to."""
        while True:
            try:
                return await self.transport.request(method, params)
            except ResponseError as error:
                if error.code not in _RETRY_CODES:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def wait_until(self, is_true: Callable[[], bool]) -> None:
        """Wait for news that makes the condition true. Raises `ServerError` if the server ends."""
        while not is_true():
            if self.transport.closed.done():
                raise ServerError(self.transport.closed.result())
            self._news.clear()
            await self._news.wait()

    async def shut_down(self) -> None:
        with suppress(ServerError, TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await self.transport.request("shutdown")
            self.transport.notify("exit")

    def _setting(self, item: Json) -> object:
        """Return a section of the options, or of their `settings` if they have that key."""
        options = self._definition.initialization_options
        if not item.get("section"):
            return options.get("settings", {})
        value = options.get("settings", options)
        for key in item["section"].split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _register(self, params: Json) -> None:
        self._registered |= {each["id"]: each["method"] for each in params["registrations"]}
        self._note_news()

    def _unregister(self, params: Json) -> None:
        for each in params["unregisterations"]:  # The protocol has this misspelling.
            self._registered.pop(each["id"], None)

    def _log(self, params: Json) -> None:
        self._record(_LOG_LEVELS.get(params["type"], "DEBUG"), str(params["message"]))

    def _on_push(self, params: Json) -> None:
        self.pushed[path_of(params["uri"])] = params
        self._note_news()

    def _on_progress(self, params: Json) -> None:
        token, kind = params["token"], params["value"]["kind"]
        if kind == "begin" and "flycheck" in str(token):
            self.cargo_checks += 1
        if kind != "report":
            self._note_work(token, is_running=kind == "begin")

    def _on_status(self, params: Json) -> None:
        message = str(params.get("message", "")).strip()
        self.failure = message if params["health"] == "error" else ""
        if message:
            self._record("ERROR" if self.failure else "WARN", message)
        self._note_work("status", is_running=not params["quiescent"])

    def _note_work(self, token: object, *, is_running: bool) -> None:
        (self._work.add if is_running else self._work.discard)(token)
        self._note_news()

    def _note_news(self) -> None:
        self.last_news = asyncio.get_running_loop().time()
        self._news.set()


def _folder(root: Path) -> Json:
    return {"uri": root.as_uri(), "name": root.name}
