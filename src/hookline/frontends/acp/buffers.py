"""Reads and writes an editor's buffers with `fs/read_text_file` and `fs/write_text_file`."""

from pathlib import Path

from acp import Client, RequestError, schema

from hookline.core.errors import ToolError
from hookline.core.files import real_path
from hookline.core.text import one_line, well_formed
from hookline.frontends.acp.paths import EditorPaths

_FAILURES = (RequestError, ValueError, ConnectionError)


class EditorBuffers:
    """The `Buffers` of one session. It uses only the methods that the editor has offered."""

    def __init__(
        self,
        client: Client,
        session_id: str,
        paths: EditorPaths,
        offered: schema.FileSystemCapabilities,
    ) -> None:
        self.saved: dict[Path, int] = {}
        self._client = client
        self._id = session_id
        self._paths = paths
        self._offered = offered

    async def read(self, path: Path) -> str | None:
        if not self._offered.read_text_file:
            return None
        try:
            answer = await self._client.read_text_file(
                session_id=self._id, path=self._paths.of(path)
            )
        except _FAILURES:
            return None
        return well_formed(answer.content)

    async def write(self, path: Path, text: str) -> None:
        if not self._offered.write_text_file:
            # The buffer stays behind the file, and must not pass for newer work of the user's.
            if (left_behind := await self.read(path)) is not None:
                self._note_saved(path, left_behind)
            return
        try:
            await self._client.write_text_file(
                session_id=self._id, path=self._paths.of(path), content=text
            )
        except _FAILURES as error:
            # Editors serve only their own project, so a file elsewhere is left to the disk.
            if real_path(path).is_relative_to(self._paths.root):
                why = one_line(str(error)).rstrip(".")
                raise ToolError(f"The editor did not write {path.name}: {why}.") from None
        else:
            self._note_saved(path, text)

    def _note_saved(self, path: Path, text: str) -> None:
        self.saved[real_path(path)] = hash(text.replace("\r\n", "\n"))
