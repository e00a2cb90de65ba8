"""Gets diagnostics that are true of the files as they are now, and never older ones.

A server is asked for them if it offers that. Otherwise it is made to push them anew.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hookline.tools.lsp.connection import Connection
from hookline.tools.lsp.protocol import Diagnostic, Position, Range, ServerError
from hookline.tools.lsp.transport import ResponseError

_SETTLE_SECONDS = 0.15
"""How long a server must be quiet after a push, since a first push may be incomplete."""
_SLOW_SETTLE_SECONDS = 0.6
"""How long it must be quiet after a push without a version, or after the results of cargo."""
_FIRST_SIGN_SECONDS = 2.0
"""How long a first look-up waits for a sign of loading, which some servers never give."""
_TSSERVER_REQUEST = "typescript.tsserverRequest"
_TSSERVER_SEVERITIES = {"error": 1, "warning": 2}


class _TsPlace(Struct):
    line: int
    offset: int


class _TsDiagnostic(Struct):
    """A diagnostic in the format of TypeScript's own server, tsserver."""

    start: _TsPlace
    end: _TsPlace
    text: str
    category: str
    code: int | None = None


class DiagnosticsReader:
    """Reads the diagnostics of the files that are open in one server."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settled: dict[Path, int] = {}
        """The version of each file whose pushes were waited for to the end."""
        self._was_awaited = False
        self._checked_generation: int | None = None
        """The generation of the workspace that cargo last checked."""

    async def read(self, paths: Sequence[Path], found: dict[Path, list[Diagnostic]]) -> None:
        """Put each file's diagnostics in `found`, where they stay if time runs out for the rest."""
        connection = self._connection
        if connection.is_rust_analyzer:
            await connection.wait_until(lambda: not connection.is_busy)
        if self._needs_cargo():
            await self._run_cargo_check(paths)
        elif not self._can_ask():
            await self._await_pushes(paths)
        if connection.failure:
            raise ServerError(f"The project could not be loaded: {connection.failure}")
        refusals = []
        for path in paths:
            try:
                found[path] = list(dict.fromkeys(await self._of(path)))
            except ResponseError as refusal:  # It may still take the other files.
                refusals.append(refusal)
            except (msgspec.ValidationError, LookupError, TypeError) as error:
                raise ServerError(f"The server's diagnostics cannot be read: {error}") from None
        if refusals:
            raise refusals[0]

    async def wait_for_project(self, path: Path) -> None:
        """Wait until the server has loaded the project of an open file, as far as it tells."""
        connection = self._connection
        if not (connection.pushed or self._was_awaited):
            self._was_awaited = True  # A server that never pushes is waited for only once.
            with suppress(TimeoutError):
                async with asyncio.timeout(_FIRST_SIGN_SECONDS):
                    await connection.wait_until(
                        lambda: self._can_ask() or path in connection.pushed
                    )
            if not self._can_ask():  # Indexing may begin only now.
                await self._settle(_SETTLE_SECONDS)
        await connection.wait_until(lambda: not connection.is_busy)

    async def _of(self, path: Path) -> list[Diagnostic]:
        connection = self._connection
        if self._offers_tsserver():
            return await self._from_tsserver(path)
        items: list[Any] = []
        if connection.offers_pull:
            params = {"textDocument": {"uri": path.as_uri()}}
            items += (await connection.request("textDocument/diagnostic", params))["items"]
        if not connection.offers_pull or self._needs_cargo():
            items += connection.pushed.get(path, {"diagnostics": []})["diagnostics"]
        return msgspec.convert(items, list[Diagnostic])

    def _needs_cargo(self) -> bool:
        """Tell whether to run cargo. It reads the disk, so it cannot judge an unsaved text."""
        return self._connection.runs_cargo and not self._connection.documents.unsaved

    def _can_ask(self) -> bool:
        return self._connection.offers_pull or self._offers_tsserver()

    def _offers_tsserver(self) -> bool:
        match self._connection.capabilities:
            case {"executeCommandProvider": {"commands": list(commands)}}:
                return _TSSERVER_REQUEST in commands
        return False

    async def _from_tsserver(self, path: Path) -> list[Diagnostic]:
        """Ask the compiler behind typescript-language-server, whose pushes cannot be dated."""
        found = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            params = {"command": _TSSERVER_REQUEST, "arguments": [command, {"file": path.as_uri()}]}
            answer = await self._connection.request("workspace/executeCommand", params)
            for each in msgspec.convert(answer["body"], list[_TsDiagnostic]):
                start, end = (Position(p.line - 1, p.offset - 1) for p in (each.start, each.end))
                severity = _TSSERVER_SEVERITIES.get(each.category, 4)
                found.append(Diagnostic(Range(start, end), each.text, severity, each.code, "ts"))
        return found

    async def _run_cargo_check(self, paths: Sequence[Path]) -> None:
        """Save the files and wait for `cargo check`, by which rust-analyzer finds most errors."""
        connection, generation = self._connection, self._connection.documents.generation
        if not paths or generation == self._checked_generation:
            return
        earlier = connection.cargo_checks
        for path in paths:
            connection.documents.save(path)
        await connection.wait_until(
            lambda: connection.cargo_checks > earlier or bool(connection.failure)
        )
        await self._settle(_SLOW_SETTLE_SECONDS, waits_for_work=True)
        self._checked_generation = generation

    async def _await_pushes(self, paths: Sequence[Path]) -> None:
        connection, documents = self._connection, self._connection.documents
        # Opening a file is the one thing after which every server pushes, even if nothing changed.
        stale = {path: documents.open[path].text for path in paths if not self._is_current(path)}
        for path in stale:
            documents.close(path)
        if stale:
            with suppress(ResponseError):  # Its refusal comes after the pushes that were under way.
                await connection.transport.request("$/ping", {})
        for path, text in stale.items():
            connection.pushed.pop(path, None)
            documents.show(path, text)
            documents.save(path)
        versions = {path: documents.open[path].version for path in paths}
        if any(self._settled.get(path) != version for path, version in versions.items()):
            await connection.wait_until(lambda: self._can_ask() or all(map(self._has_push, paths)))
            is_dated = all(connection.pushed.get(path, {}).get("version") for path in paths)
            await self._settle(_SETTLE_SECONDS if is_dated else _SLOW_SETTLE_SECONDS)
            self._settled |= versions

    def _is_current(self, path: Path) -> bool:
        """Tell whether the pushes for a file's version are known to follow every change."""
        documents = self._connection.documents
        document, push = documents.open[path], self._connection.pushed.get(path)
        if document.generation != documents.generation:
            return False
        is_dated = push is None or push.get("version") is not None
        return is_dated or self._settled.get(path) == document.version

    def _has_push(self, path: Path) -> bool:
        push, document = self._connection.pushed.get(path), self._connection.documents.open[path]
        return push is not None and push.get("version") in (None, document.version)

    async def _settle(self, seconds: float, *, waits_for_work: bool = False) -> None:
        """Wait until the server has had no news for `seconds`."""
        connection, clock = self._connection, asyncio.get_running_loop().time
        begun = clock()
        while True:
            await connection.wait_until(lambda: not (waits_for_work and connection.is_busy))
            if (left := max(connection.last_news, begun) + seconds - clock()) <= 0:
                return
            await asyncio.sleep(left)
