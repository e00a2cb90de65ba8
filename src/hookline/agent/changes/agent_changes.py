"""Connects the calls of one agent to its conversation's `ChangeRecorder`."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from hookline.agent.changes.recorder import ChangeRecorder, Write
from hookline.core.tool import Access
from hookline.policy.policy import Policy


class AgentChanges:
    """Decides, by an agent's rules, which of its calls may write and which files may be copied."""

    def __init__(
        self, recorder: ChangeRecorder | None, policy: Policy, parent_call: str | None
    ) -> None:
        """A subagent's changes count as those of `parent_call`, in the user's own session."""
        self._recorder = recorder
        self.was_asked = False
        """Whether the user was asked about the latest call, and may have edited files meanwhile."""
        self._policy = policy
        self._parent_call = parent_call
        self._call_id = ""

    def calling(
        self, call_id: str, accesses: Sequence[Access]
    ) -> AbstractAsyncContextManager[None]:
        """Return the context in which to run a call."""
        self._call_id = self._parent_call or call_id
        was_asked, self.was_asked = self.was_asked, False
        unseen = [access for access in accesses if access.capability != "fs_write"]
        if not self._recorder or not self._policy.may_write(unseen):
            return nullcontext()
        named = self._policy.written_paths(unseen) if self._recorder.is_scanning else ()
        return self._recorder.running(self._call_id, named, was_asked=was_asked)

    def editing(self, contents: Mapping[Path, bytes | None]) -> AbstractAsyncContextManager[None]:
        """Return the context in which a file tool gives files these contents, or deletes them."""
        if not self._recorder:
            return nullcontext()
        writes = [Write(path, data, self._is_denied(path)) for path, data in contents.items()]
        return self._recorder.editing(self._call_id, writes)

    def before_request(self) -> None:
        """Start the scan of the latest step, so that it runs while the model thinks."""
        if self._recorder:
            self._recorder.close_step()

    async def finish(self) -> None:
        """Wait until the log has every change of the turn."""
        if self._recorder:
            await self._recorder.finish()

    def _is_denied(self, path: Path) -> bool:
        access = Access("fs_read", str(path), needs_allow=False, follows_links=False)
        return self._policy.decide("read_file", [access]).effect == "deny"
