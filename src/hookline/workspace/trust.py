"""Folder trust: a workspace runs nothing, and grants nothing, until the user agrees.

Trust is given to what the folder held when the user agreed, and not to its path. Kiro's saved flag
names only the path, so Hookline keeps the fingerprints of the grants in a file of its own.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from hookline.core.diagnostics import ConfigError
from hookline.core.errors import HooklineError
from hookline.core.events import Notice
from hookline.core.files import make_private_folder, short_path, write_atomically
from hookline.core.frontend import Frontend, Option, Question
from hookline.core.text import one_line, well_formed
from hookline.workspace.grants import Grant, described
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

_LISTED_HEADLESS = 10
_HOW_TO_TRUST = "If you trust it, add --trust-workspace or set HOOKLINE_TRUST_WORKSPACE=1."
_REMEMBER, _THIS_SESSION, _DECLINE = range(3)
_ANSWERS = (
    Option("Trust it, and remember that", "accept_always"),
    Option("Trust it for this session"),
    Option("Do not trust it", "decline"),
)


class _Record(msgspec.Struct):
    """The file that holds what the user has trusted in one folder."""

    version: int
    folder: str
    grants: list[str]


class FolderTrust:
    """The grants of one folder that the user has agreed to, in any reading of it."""

    def __init__(self, workspace: Workspace, options: Options, frontend: Frontend) -> None:
        self._homes = homes = workspace.homes
        self._secrets = workspace.secrets
        self._frontend = frontend
        name = sha256(os.fsencode(homes.root)).hexdigest()[:16]
        self._record = homes.hookline / "trust" / f"{name}.json"
        self._by_flag = (
            options.trust_workspace
            or options.trust_all_tools
            or workspace.environ.get("HOOKLINE_TRUST_WORKSPACE") == "1"
        )
        saved = workspace.folder.permissions.get("workspace")
        self._is_saved = bool(saved and saved.workspace_trusted)
        self._approved: set[str] | None = None
        """The fingerprints of the grants, or None until the folder is first trusted."""
        self._declined: set[str] = set()
        """The fingerprints of the optional grants that the session goes without."""
        self._skipped_hooks: set[tuple[str, str]] = set()
        self.is_mid_session = False
        """Whether work has started. A question then comes unexpected, and defaults to no."""

    @property
    def is_granted(self) -> bool:
        return self._by_flag or self._is_saved or self._approved is not None

    def reconsider(self) -> None:
        """Ask again about the optional grants that were declined, if there is someone to ask."""
        if self._frontend.can_ask:
            self._declined.clear()

    def covers(self, grant: Grant) -> bool:
        return self._by_flag or grant.fingerprint in (self._approved or ())

    async def require(
        self,
        needed: Callable[[], Sequence[Grant]],
        of_whole_folder: Callable[[], Iterable[Grant]] | None = None,
        optional: Sequence[Grant] = (),
    ) -> None:
        """Make sure that the user trusts all of `needed`, or raise `HooklineError`.

        The first yes also covers `of_whole_folder`, so that each subagent does not ask again.
        Both are functions because they are costly, and a trust flag needs neither.
        Work goes on without `optional` grants that are not trusted; `covers` tells which are.
        """
        if self._by_flag:
            return
        if self._is_saved and self._approved is None:
            self._approved = self._read_record()
        if self._is_saved and self._approved is None:
            # It was trusted in Kiro or in an earlier release, so its content now is the baseline.
            if of_whole_folder:
                self._approved = _fingerprints((*needed(), *of_whole_folder(), *optional))
                with suppress(OSError):
                    self._write_record(self._approved)
            return
        known = self._approved or set()
        required = [grant for grant in needed() if grant.fingerprint not in known]
        settled = known | self._declined
        new = [*required, *(grant for grant in optional if grant.fingerprint not in settled)]
        if not new:
            return
        if self._frontend.can_ask:
            is_first = self._approved is None
            others = list(of_whole_folder()) if of_whole_folder and is_first else []
            if await self._ask(new, others):
                return
            if required:
                raise HooklineError("The folder is not trusted, so nothing of it was started.")
            self._go_without(new)
        elif required or self._is_saved:
            self._pass_unasked(new)
            self._approved = known | _fingerprints(new)
        else:
            self._go_without(new)

    async def require_readable_hooks(self, workspace: Workspace) -> None:
        """Raise `HooklineError` if a hook file is broken, unless the user goes on without it."""
        errors = workspace.hook_errors
        problems = {(str(error.place.file), error.message) for error in errors}
        if problems <= self._skipped_hooks:
            return
        if not self._frontend.can_ask:
            raise HooklineError(
                f"A hook cannot be read, and it may be a guard.\n{ConfigError(*errors)}"
            )
        text = "These hooks cannot be read, and one may be a guard:"
        answers = (Option("Stop here", "decline"), Option("Go on without them"))
        if await self._frontend.choose(Question(text, answers, tuple(map(str, errors)))) != 1:
            raise HooklineError("Stopped, since a hook cannot be read.")
        self._skipped_hooks |= problems

    def _pass_unasked(self, new: Sequence[Grant]) -> None:
        """Warn of new grants if the folder's trust is saved, and else raise `HooklineError`."""
        lines = [self._secrets.mask(line) for line in described(new)]
        listed = "".join(f"\n  {one_line(line)}" for line in lines[:_LISTED_HEADLESS])
        listed += "\n  and more" if len(lines) > _LISTED_HEADLESS else ""
        if not self._is_saved:
            raise HooklineError(
                f"This folder is not trusted, and its configuration would:{listed}\n{_HOW_TO_TRUST}"
            )
        text = f"Since you trusted this folder, it has changed. It will also:{listed}"
        self._frontend.show(Notice(text))

    def _go_without(self, optional: Sequence[Grant]) -> None:
        self._declined |= _fingerprints(optional)
        actions = " or ".join(dict.fromkeys(grant.action for grant in optional))
        advice = "" if self._frontend.can_ask else f" {_HOW_TO_TRUST}"
        self._frontend.show(Notice(f"This folder is not trusted to {actions}.{advice}"))

    async def _ask(self, new: Sequence[Grant], of_whole_folder: Sequence[Grant]) -> bool:
        """Ask the user, and tell whether they agreed."""
        from hookline.workspace.trust_summary import summary

        root, shown = self._homes.root, _fingerprints(new)
        folder = short_path(root, Path(os.devnull))
        unshown = [grant for grant in of_whole_folder if grant.fingerprint not in shown]
        details = summary(new, unshown)
        text = f"Do you trust {folder}? Its configuration would:"
        if self._approved is not None:
            text = f"Do you trust {folder} as it is now? Since you trusted it, it has come to:"
        default = _DECLINE if self.is_mid_session else _THIS_SESSION
        answer = await self._frontend.choose(Question(text, _ANSWERS, tuple(details), default))
        if answer not in (_REMEMBER, _THIS_SESSION):
            return False
        self._approved = (self._approved or set()) | shown | _fingerprints(unshown)
        if answer == _REMEMBER and root != self._homes.user:
            self._remember(shown, self._approved)
        return True

    def _remember(self, shown: set[str], approved: set[str]) -> None:
        from hookline.kiro.permissions.saving import save_folder_trust

        # What was earlier trusted for this session only stays out of an existing record.
        lasting = (self._read_record() or set()) | shown if self._is_saved else approved
        try:
            self._write_record(lasting)
        except OSError as error:
            raise HooklineError(
                f"Cannot save {short_path(self._record)}: {error.strerror}."
            ) from None
        if not self._is_saved:
            path = short_path(save_folder_trust(self._homes))
            self._is_saved = True
            self._frontend.show(Notice(f"Saved as workspaceTrusted in {path}.", "info"))

    def _read_record(self) -> set[str] | None:
        """Return None if there is no record. A damaged one approves nothing."""
        try:
            return set(msgspec.json.decode(self._record.read_bytes(), type=_Record).grants)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, msgspec.MsgspecError):
            return set()

    def _write_record(self, fingerprints: set[str]) -> None:
        record = _Record(1, well_formed(str(self._homes.root)), sorted(fingerprints))
        make_private_folder(self._record.parent)
        write_atomically(self._record, msgspec.json.encode(record), new_mode=0o600)


def _fingerprints(grants: Iterable[Grant]) -> set[str]:
    return {grant.fingerprint for grant in grants}
